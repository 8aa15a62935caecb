"""A change that lands between deciding and committing is never missed, whatever its kind."""

import itertools
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from sayso import Denied
from sayso.approval.approver import Answer
from sayso.base.terms import Mode
from sayso.gate.admin import grants, relationships
from sayso.gate.admin.mode import set_mode
from sayso.gate.engine.commit import MOST_TRIES
from sayso.gate.engine.facts import StoredFacts
from sayso.relations.relationship import Relationship
from tests.store.support import OLD_READ, READ, WRITE, verification
from tests.workspace import PERSON, shell

SEARCH = "evaluation.search", {}
HITS = {"hits": [{"employeeId": 100}, {"employeeId": 200}]}
DANA_HEADS = Relationship("user:dana", "head", "org:eng")


@pytest.fixture
def in_between(monkeypatch):
    """Runs a change after each of the next decisions, from another thread that needs the lock."""
    ready = StoredFacts.ready

    def arrange(change, times=1):
        left, busy = [times], []

        def then_change(facts, rules):
            ready(facts, rules)
            if left[0] and not busy:
                left[0] -= 1
                busy.append(True)
                with ThreadPoolExecutor(1) as other:
                    other.submit(change).result()
                busy.clear()

        monkeypatch.setattr(StoredFacts, "ready", then_change)
        return left

    return arrange


def later(run, seconds):
    return lambda: setattr(run._backend.project, "clock", lambda: time.time() + seconds)


def policy_edited(hr, run):
    return READ, lambda: hr.edit_policy("2026-H1, ", ""), "condition_failed"


def relationship_removed(hr, run):
    return READ, lambda: relationships.remove_rows(hr.project(), [DANA_HEADS], "pat"), "not_related"


def run_ended(hr, run):
    return READ, hr.gate().attach(run.token).end, "run_ended"


def run_expired(hr, run):
    later(run, run.expires - time.time() - 5)()
    return READ, later(run, run.expires - time.time() + 1), "run_ended"


def mode_tightened(hr, run):
    set_mode(hr.project(), PERSON, Mode.AUTO)
    return WRITE, lambda: set_mode(hr.project(), PERSON, Mode.READ_ONLY), "mode_denied"


def rule_removed(hr, run):
    hr.approve(run.authorize(*WRITE).request, Answer.always())
    assert run.authorize(*WRITE).allowed
    store = hr.project().store

    def remove():
        with store.write():
            store.rules.save(store.rules.document() | {"rules": []})

    return WRITE, remove, "needs_approval"


def approval_spent(hr, run):
    hr.approve(run.authorize(*WRITE).request)
    return WRITE, lambda: hr.run().authorize(*WRITE), "needs_approval"


def approval_lapsed(hr, run):
    left = hr.approve(run.authorize(*WRITE).request).expires - time.time()
    later(run, left - 5)()
    return WRITE, later(run, left + 1), "approval_expired"


def exception_used(hr, run):
    hr.approve(run.request_exception("old-period", "employee:100").request)
    return OLD_READ, lambda: hr.run().authorize(*OLD_READ), "needs_approval"


def grant_revoked(hr, run):
    project, lead = hr.project(), hr.run(agent="lead")
    grant = grants.make_grant(project, PERSON, "lead", ["old-period"], "*", time.time() + 600)
    lead._backend.approve_exception(lead._handle, run.authorize(*OLD_READ).request)
    return OLD_READ, lambda: grants.revoke_grant(project, grant.id, "pat"), "needs_approval"


@pytest.mark.parametrize(
    "kind",
    [
        *(policy_edited, relationship_removed, run_ended, run_expired, mode_tightened),
        *(rule_removed, approval_spent, approval_lapsed, exception_used, grant_revoked),
    ],
)
def test_a_revocation_between_deciding_and_committing_binds(engine, hr, in_between, kind):
    run = hr.run(wait=0)
    call, revoke, reason = kind(hr, run)
    assert run.authorize(*READ).allowed and run.check(*call).allowed
    left = in_between(revoke)
    decision = run.authorize(*call)
    assert (left, decision.reason) == ([0], reason)
    assert hr.records("decision")[-1]["id"] == decision.id
    assert verification(hr.project()).ok


def test_so_does_another_agent_taking_the_branch(engine, coding, in_between):
    coding.extend_policy("mode: auto\n")
    commit, mine, other = shell("git commit -m x"), coding.run(), coding.run(agent="lead")
    assert mine.check(*commit).allowed
    in_between(lambda: other.authorize(*commit))
    assert mine.authorize(*commit).exceptions == ["same-branch"]


def test_and_a_relationship_removed_while_a_result_is_filtered(engine, hr, in_between):
    run = hr.run()
    decision = run.authorize(*SEARCH)
    assert run.filter(decision, HITS) == {"hits": [{"employeeId": 100}]}
    in_between(lambda: relationships.remove_rows(hr.project(), [DANA_HEADS], "pat"))
    assert run.filter(decision, HITS) == {"hits": []}
    in_between(run.end)
    with pytest.raises(Denied):
        run.filter(decision, HITS)


def test_a_call_whose_facts_keep_changing_is_refused_on_the_record(hr, in_between):
    run, modes = hr.run(), itertools.cycle([Mode.AUTO, Mode.ASK])
    left = in_between(lambda: set_mode(hr.project(), PERSON, next(modes)), 100)
    decision = run.authorize(*READ)
    assert (decision.reason, left) == ("error", [100 - MOST_TRIES])
    assert [record["reason"] for record in hr.records("decision")] == ["error"]


def test_a_stream_of_changes_that_do_not_concern_it_refuses_nobody(engine, hr, in_between):
    run, numbers = hr.run(), itertools.count()
    stranger = hr.gate().start("joon", "assistant")
    stranger._backend = run._backend  # so that what changes is in the same cache

    def change():
        assert stranger.check("evaluation.read", READ[1] | {"employeeId": 200}).allowed
        hr.relate(f"user:new{next(numbers)} account employee:200")
        hr.run().end()

    in_between(change, 100)
    assert run.authorize(*READ).allowed
    assert run.filter(run.authorize(*SEARCH), {"hits": [{"employeeId": 100}]})["hits"]
