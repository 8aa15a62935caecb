"""Relationships that are fetched, from a real HTTP service or a function."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from sayso import Denied
from sayso.base.errors import InputError
from tests.data.support import explained, load_error, of_customer
from tests.server.serving import eventually, serving

HITS = {"hits": [{"id": 7}, {"id": 8}, {"id": 404}]}


def look_up(shop, tickets, **settings):
    entry = {"url": f"{tickets.url}/relations/{{id}}", "timeout": "10s", **settings}
    shop.extend_policy(f"lookups:\n  ticket: {json.dumps(entry)}\n")


def read(run, id):
    return run.authorize("ticket.read", {"id": id})


def test_the_answer_decides_and_is_kept_as_evidence(shop, tickets):
    shop.relate("user:dana watcher ticket:8")  # what is stored for such a type does not count
    look_up(shop, tickets)
    run = shop.run()
    own, other, missing = (read(run, id) for id in (7, 8, 404))
    assert [own.reason, other.reason, missing.reason] == ["allowed", "not_related", "not_related"]
    assert other.message == missing.message
    assert "ticket:7 was looked up.\ncustomer:1 customer ticket:7" in explained(
        shop.records("decision")[0]
    )
    tickets.answers["/relations/7"] = of_customer(9)
    assert read(run, 7).reason == "not_related"


def test_nothing_is_fetched_for_a_run_that_may_not_use_the_tool(shop, tickets):
    look_up(shop, tickets)
    run = shop.run()
    run.end()
    assert (run.check("ticket.read", {"id": 7}).reason, tickets.asked) == ("run_ended", [])


def test_the_id_is_escaped(shop, tickets):
    look_up(shop, tickets)
    run = shop.run()
    assert {read(run, id).reason for id in ("x/../7", "7?a=b c", "é%37", "..")} == {"not_related"}
    escaped = ["x%2F..%2F7", "7%3Fa%3Db%20c", "%C3%A9%2537"]
    assert tickets.asked == [f"/relations/{id}" for id in escaped]


def drip(handler):
    handler.reply(200, "[")
    while not handler.server.over.wait(0.05):
        handler.wfile.write(b" ")


FAILURES = {
    "answered 500": lambda h: h.reply(500, json.dumps(of_customer(1))),
    "redirect is not followed": lambda h: h.reply(302, Location="/relations/7"),
    "larger than 256,000": lambda h: h.reply(200, json.dumps(of_customer(1)) + " " * 300_000),
    "more than 1,000": of_customer(1) * 1001,
    "JSON": lambda h: h.reply(200, "<html>"),
    "not a list": {"user": "customer:1", "relation": "customer"},
    "an entry is not like": [*of_customer(1), "x"],
    "owner": [*of_customer(1), {"user": "user:dana", "relation": "owner"}],
    "another object": [{"user": "user:dana", "relation": "watcher", "object": "ticket:7"}],
    "`expires` looks as if": [{"user": "user:dana", "relation": "watcher", "expires": "2001"}],
}


def test_any_failure_denies_and_says_why_to_people_only(shop, tickets):
    look_up(shop, tickets, keep="1h")
    run = shop.run()
    for cause, answer in FAILURES.items():
        tickets.answers["/relations/5"] = answer
        refused = read(run, 5)
        assert (refused.reason, cause in refused.checks[-1]["detail"]) == ("error", True), refused
        assert "lookup" not in refused.message
    assert "/relations/7" not in tickets.asked
    tickets.answers["/relations/5"] = of_customer(1)
    assert read(run, 5)


@pytest.mark.parametrize("answer", [drip, lambda handler: handler.server.over.wait()])
def test_the_deadline_holds_however_the_service_stalls(shop, tickets, answer):
    look_up(shop, tickets, timeout="0.2s")
    tickets.answers["/relations/7"] = answer
    assert "the lookup of `ticket:7` failed" in read(shop.run(), 7).checks[-1]["detail"]


def test_an_answer_is_kept_for_as_long_as_the_policy_says(shop, tickets, monkeypatch):
    look_up(shop, tickets, keep="10m")
    run, monotonic = shop.run(), time.monotonic
    assert read(run, 7)
    tickets.answers["/relations/7"] = of_customer(9)
    assert read(run, 7) and len(tickets.asked) == 1
    monkeypatch.setattr("sayso.gate.lookups.answers.time", _Later(monotonic, 601))
    assert read(run, 7).reason == "not_related"


class _Later:
    def __init__(self, clock, by):
        self.monotonic = lambda: clock() + by


def test_the_token_comes_from_its_variable(shop, tickets, monkeypatch):
    look_up(shop, tickets, token="SAYSO_LOOKUP_TICKETS")
    tickets.answers["/relations/7"] = lambda h: h.reply(
        200 if h.headers["Authorization"] == "Bearer abc" else 401, json.dumps(of_customer(1))
    )
    assert "SAYSO_LOOKUP_TICKETS holds no token" in read(shop.run(), 7).checks[-1]["detail"]
    monkeypatch.setenv("SAYSO_LOOKUP_TICKETS", "abc")
    assert read(shop.run(), 7)


def test_each_item_of_a_result_is_looked_up(shop, tickets):
    look_up(shop, tickets)
    run = shop.run()
    assert run.filter(run.authorize("ticket.search"), HITS) == {"hits": [{"id": 7}]}
    assert len(shop.records("result_filtered")[0]["lookups"]) == 3
    tickets.answers["/relations/8"] = FAILURES["answered 500"]
    with pytest.raises(Denied, match="withheld"):
        run.filter(run.authorize("ticket.search"), HITS)


def test_a_function_answers_outside_the_write_lock(shop):
    other = shop.run("omar")

    def rows(id):
        assert other.authorize("refund", {"customer": 9})  # it would wait for a held lock
        return {"7": of_customer(1), "8": of_customer(9)}.get(id)

    run = shop.run(lookups={"ticket": rows})
    assert [read(run, id).reason for id in (7, 8, 9)] == ["allowed", "not_related", "not_related"]
    assert run.filter(run.authorize("ticket.search"), HITS) == {"hits": [{"id": 7}]}


def test_a_function_that_raises_or_hangs_denies(shop):
    shop.extend_policy("lookups: {ticket: {timeout: 0.2s}}\n")
    over = threading.Event()
    assert "no function" in read(shop.run(), 7).checks[-1]["detail"]
    raising = shop.run(lookups={"ticket": lambda id: {}["private"]})
    assert read(raising, 7).checks[-1]["detail"].endswith("it raised KeyError")
    hanging = shop.run(lookups={"ticket": lambda id: over.wait()})
    assert "no answer came in 0.2s" in read(hanging, 7).checks[-1]["detail"]
    over.set()
    with pytest.raises(InputError, match="did you mean `ticket`"):
        shop.gate(lookups={"tickets": of_customer})


def test_an_object_that_could_bar_the_user_must_be_found(shop):
    holds = {"1": [], "2": [{"user": "user:dana", "relation": "barred"}]}
    on_hold = lambda id: [*of_customer(1), {"user": f"hold:{id}", "relation": "hold"}]  # noqa: E731
    run = shop.run(lookups={"ticket": on_hold, "hold": holds.get})
    assert [read(run, id).reason for id in (1, 2, 3)] == ["allowed", "not_related", "error"]


def test_a_slow_service_holds_nobody_else_up_on_a_server(shop, tickets):
    look_up(shop, tickets)
    answering = threading.Event()
    tickets.answers["/relations/5"] = lambda h: answering.wait() and h.reply(200, "[]")
    with serving(shop) as server, ThreadPoolExecutor(70) as pool:
        gate = server.gate()
        dana, *others = (gate.start(user, "assistant") for user in ("dana", *map(str, range(70))))
        assert read(dana, 7)
        stuck = [pool.submit(read, run, 5) for run in others]  # more than its usual threads
        eventually(lambda: tickets.asked.count("/relations/5") == 70)
        assert read(dana, 7) and dana.authorize("refund", {"customer": 1})
        assert dana.filter(dana.authorize("ticket.search"), HITS) == {"hits": [{"id": 7}]}
        assert not any(each.done() for each in stuck)
        answering.set()
        assert {each.result().reason for each in stuck} == {"not_related"}


SLIPS = {
    "tiket: {}": "did you mean `ticket`",
    "user: {}": "no relation that a lookup could give",
    "ticket: {url: 'http://tickets.test/relations'}": "takes `{id}`",
    "ticket: {url: 'http://{id}.tickets.test/{id}'}": "takes `{id}`",
    "ticket: {url: 'http://tickets.test/{type}/{id}'}": "takes `{id}`",
    "ticket: {url: 'tickets.test/{id}'}": "not a web address",
    "ticket: {url: 'http://a:b@tickets.test/{id}'}": "cannot hold a password",
    "ticket: {keep: soon}": "not a duration",
    "ticket: {timeout: 1m}": "at most 10s",
    "ticket: {token: HOME}": "starts with SAYSO_LOOKUP_",
}


@pytest.mark.parametrize("entry", SLIPS)
def test_a_slip_stops_the_load(shop, entry):
    shop.extend_policy(f"lookups:\n  {entry}\n")
    assert SLIPS[entry] in load_error(shop)


def test_approvers_cannot_depend_on_a_lookup(shop):
    shop.extend_policy("lookups: {customer: {}}\n")
    shop.edit_policy("[read_ticket]\n", "[read_ticket]\n    approvers: {relation: viewer}\n")
    assert "cannot depend on the lookup of `customer`" in load_error(shop)
