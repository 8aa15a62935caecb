"""Limits, on each store and through each way in."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest

from sayso.store import expiry
from tests.data.support import explained, load_error
from tests.server.serving import serving
from tests.store.support import count, processes, verification

OK, NO, ASK = "allowed", "limit_reached", "needs_approval"


def limit(shop, text):
    shop.extend_policy(f"limits:\n  cap: {{operations: [refund], {text}}}\n")


def refund(run, amount=1, customer=1):
    return run.authorize("refund", {"customer": customer, "amount": amount})


def reasons(run, *amounts):
    return [refund(run, amount).reason for amount in amounts]


def at(run, seconds):
    """Sets the gate's clock, counted from one whole second."""
    project = run._backend.project
    start = project.__dict__.setdefault("test_start", int(time.time()) + 1)
    project.clock = lambda: start + seconds


def test_a_sum_is_spent_only_by_calls_that_are_allowed(engine, shop):
    limit(shop, "per: user, window: 1d, sum: args.amount, max: 500")
    run = shop.run()
    assert refund(run, 400, customer=9).reason == "not_related"
    assert run.check("refund", {"customer": 1, "amount": 500})
    assert reasons(run, 501, 300, 201, 199.9, "0.05", Decimal("0.05"), 0.01, 0) == (
        [NO, OK, NO, OK, OK, OK, NO, OK]
    )
    assert reasons(shop.run(), 1) + reasons(shop.run("omar"), 500) == [NO, OK]
    first, refused, second = map(explained, shop.records("decision")[2:5])
    assert "within the limit cap (500 of `amount` for each user in 1d)" in first
    assert "used before this call: 300; this call: 201" in refused
    assert "used before this call: 300; this call: 199.9" in second
    assert verification(shop.project()).ok


def test_what_is_summed_must_be_a_number_that_is_not_negative(shop):
    limit(shop, "per: run, sum: args.amount, max: 500")
    run = shop.run()
    odd = (-1, -0.5, "-1", "1e3", "1,000", "", True, None, [], {}, [1, -1], 1e300)
    assert set(reasons(run, *odd)) == {"invalid_arguments"}
    assert reasons(run, [250, 250], 1) == [OK, NO]


def test_the_window_slides(engine, shop):
    limit(shop, "per: user, window: 1h, max: 2")
    run, seen = shop.run(), []
    for seconds in (0, 1800, 3599, 3600, 3601, 5400, 20_000, 20_000, 20_000):
        at(run, seconds)
        seen += reasons(run, 1)
    assert seen == [OK, OK, NO, OK, NO, OK, OK, OK, NO]
    project = run._backend.project
    with project.store.write(project.name):
        expiry.sweep(project.store.database, project.name, project.clock())
    assert (count(project.store, "limit_sums"), reasons(run, 1)) == (1, [NO])


@pytest.mark.parametrize(
    ("kind", "table"), [("", "limit_sums"), (", distinct: targets", "limit_targets")]
)
def test_sweeps_reach_every_lapsed_use_and_no_other(engine, shop, monkeypatch, kind, table):
    monkeypatch.setattr(expiry, "STRETCH", 4)
    limit(shop, f"per: user, window: 1h, max: 100{kind}")
    run = shop.run()
    shop.relate(*(f"user:dana manager customer:{customer}" for customer in range(100, 130)))
    for customer in range(100, 130):
        at(run, customer - 100 + 1800 * (customer >= 110))
        assert refund(run, 1, customer).allowed
    at(run, 3700)
    project = run._backend.project
    for _ in range(7):
        with project.store.write(project.name):
            expiry.sweep(project.store.database, project.name, project.clock())
    assert count(project.store, table) == 20


def test_a_clock_that_is_set_back_neither_frees_nor_blocks_for_good(shop):
    limit(shop, "per: user, window: 1h, max: 1")
    gate = shop.gate()
    run, seen = gate.start("dana", "assistant"), []
    for seconds in (86_400, 0, 3500, 3700):
        at(run, seconds)
        seen += reasons(run, 1)
    assert seen == [OK, NO, NO, OK]


def test_a_target_that_has_been_counted_is_free(engine, shop):
    limit(shop, "per: run, distinct: targets, max: 2")
    run = shop.run()
    asked = (1, 1, [2, 3], 2, 3, [1, 2])
    assert [refund(run, 1, each).reason for each in asked] == [OK, OK, NO, OK, NO, OK]
    assert refund(shop.run(), 1, 3)


def test_a_target_counts_for_a_window_from_its_last_use(engine, shop):
    limit(shop, "per: user, window: 1h, distinct: targets, max: 2")
    run, seen = shop.run(), []
    for seconds, customer in (
        (0, 1),
        (0, 2),
        (1800, 1),
        (3599, 3),
        (3600, 3),
        (3600, 2),
        (5400, 2),
    ):
        at(run, seconds)
        seen.append(refund(run, 1, customer).reason)
    assert seen == [OK, OK, OK, NO, OK, NO, OK]


def test_each_target_has_its_own(shop):
    limit(shop, "per: target, window: 1d, max: 1")
    dana, omar = shop.run(), shop.run("omar")
    tried = ((dana, 1), (omar, 1), (dana, [2, 1]), (dana, 2), (omar, 9))
    assert [refund(run, 1, each).reason for run, each in tried] == [OK, NO, NO, OK, OK]


@pytest.mark.parametrize("per", ["run", "agent, window: 1d"])
def test_a_child_shares_its_parent_s(shop, per):
    limit(shop, f"per: {per}, max: 2")
    run = shop.run()
    child = run.child("helper", lifetime="1m")
    assert reasons(child, 1) + reasons(child.child(), 1) + reasons(run.child(), 1) == [OK, OK, NO]
    at(run, 120)
    project = run._backend.project
    with project.store.write(project.name):
        expiry.sweep(project.store.database, project.name, project.clock())
    assert reasons(run, 1) + reasons(shop.run(agent="helper"), 1) == [NO, OK]


def test_past_it_a_person_is_asked_each_time_and_no_rule_covers_it(shop):
    limit(shop, "per: user, window: 1d, max: 1, then: ask")
    shop.remember('{"amount":1,"customer":1}', operation="refund")
    run = shop.run(wait=0)
    assert refund(run)
    asked = refund(run)
    assert (asked.reason, asked.rememberable) == (ASK, False)
    assert "past the limit `cap` (1 call for each user in 1d)" in asked.questions[0].why[0]
    shop.approve(asked.request)
    assert reasons(run, 1, 1) == [OK, ASK]
    assert "used before this call: 2" in explained(shop.records("decision")[-1])


@pytest.mark.parametrize(("then", "reason"), [("deny", NO), ("ask", ASK)])
def test_a_yes_from_before_the_limit_was_reached_does_not_pass_it(shop, then, reason):
    limit(shop, f"per: user, window: 1d, sum: args.amount, max: 10, then: {then}")
    shop.edit_policy("mode: auto", "mode: ask")
    run = shop.run(wait=0)
    for amount in (6, 7):
        shop.approve(refund(run, amount).request)
    assert reasons(run, 6, 7) == [OK, reason]


def test_a_redacted_amount_shows_in_no_total(shop):
    limit(shop, "per: run, sum: args.amount, max: 9999999")
    shop.edit_policy("risk: write\n", "risk: write\n    redact: [amount]\n")
    assert reasons(shop.run(), 7654321, 7654321) == [OK, NO]
    assert "7654321" not in str(shop.records())


RACERS = """
import os
from sayso import Gate
run = Gate.open().start("dana", "assistant")
for _ in range(6):
    if os.fork() == 0:
        for _ in range(20):
            reason = run.authorize("refund", {"customer": 1, "amount": 3}).reason
            os.write(1, f"{reason}\\n".encode())
        os._exit(0)
for _ in range(6):
    os.wait()
"""


def totals(shop):
    allowed = [each for each in shop.records("decision") if each["verdict"] == "allow"]
    return [check["used"] for each in allowed for check in each["checks"] if "used" in check]


def test_many_processes_racing_never_pass_it(engine, shop):
    limit(shop, "per: user, window: 1d, sum: args.amount, max: 200")
    with processes(RACERS, 1) as [parent]:
        assert Counter(parent.stdout.read().split()) == {OK: 66, NO: 54}
    assert totals(shop) == list(range(0, 198, 3))


def test_two_replicas_racing_never_pass_it(on_postgres, shop):
    limit(shop, "per: user, window: 1d, max: 50")
    with serving(shop) as one, serving(shop) as other, ThreadPoolExecutor(12) as pool:
        runs = [each.gate().start("dana", "assistant") for each in (one, other)]
        assert Counter(each.reason for each in pool.map(refund, runs * 50)) == {OK: 50, NO: 50}
    assert totals(shop) == list(range(50))


SLIPS = {
    "[refnd], per: run, max: 1": "did you mean `refund`",
    "['order.*'], per: run, max: 1": "fits no operation",
    "[filesystem.read], per: run, max: 1": "fits no operation",
    "[refund], per: user, max: 1": "would never start again",
    "[refund], per: usr, max: 1": "user",
    "[refund], per: run, max: -1": "max",
    "[refund], per: run, max: 1.5": "whole number",
    "[refund], per: run, max: 1, window: daily": "not a duration",
    "[refund], per: run, max: 1, sum: amount": "write it like args.amount",
    "[refund], per: run, max: 1, sum: args.amont": "did you mean `amount`",
    "[refund], per: run, max: 1, sum: args.amount, distinct: targets": "not both",
    "[ticket.search], per: run, max: 1, distinct: targets": "has a target",
}


@pytest.mark.parametrize("entry", SLIPS)
def test_a_slip_stops_the_load(shop, entry):
    shop.edit_policy("write\n", "write\n    input: {properties: {customer: {}, amount: {}}}\n")
    shop.extend_policy(f"limits:\n  cap: {{operations: {entry}}}\n")
    assert SLIPS[entry] in load_error(shop)
