"""The gate from end to end, on each database. Each `hr.…` call opens the store afresh."""

import time

import pytest

from sayso.approval.approver import Answer
from sayso.base.terms import Mode
from sayso.gate.admin import grants, relationships, retention, rules
from sayso.gate.admin.mode import set_mode
from sayso.gate.home import Home
from sayso.relations.relationship import Relationship
from sayso.store import expiry
from tests.store.support import OLD_READ, READ, WRITE, count, verification
from tests.workspace import PERSON

pytestmark = pytest.mark.usefixtures("engine")


def test_a_removed_relationship_binds_the_next_call(hr):
    run = hr.run()
    assert run.authorize(*READ).allowed
    assert hr.run("joon").authorize(*READ).reason == "not_related"
    relationships.remove_rows(hr.project(), [Relationship("org:eng", "parent", "org:web")], "pat")
    assert run.authorize(*READ).reason == run.check(*READ).reason == "not_related"
    assert verification(hr.project()).ok


def test_ending_a_run_elsewhere_ends_its_children(hr):
    run = hr.run()
    child, other = run.child().child(), hr.run()
    assert child.authorize(*READ).allowed
    hr.gate().attach(run.token).end()
    assert child.authorize(*READ).reason == "run_ended"
    assert other.authorize(*READ).allowed


def test_an_approval_covers_one_call_once(hr):
    run = hr.run()
    request = run.authorize(*WRITE).request
    assert run.authorize(*WRITE).request == request
    assert not run.wait(request)
    hr.approve(request)
    assert run.wait(request)
    assert run.authorize(*WRITE).approval == "HUMAN_APPROVED"
    assert run.authorize(*WRITE).request not in (None, request)


def test_always_holds_until_the_rule_is_removed(hr, engine):
    run = hr.run()
    hr.approve(run.authorize(*WRITE).request, Answer.always())
    assert run.authorize(*WRITE).allowed
    assert run.authorize(*WRITE).approval == "RULE_APPROVED"
    assert hr.rules_file.exists() == (engine == "sqlite")
    rules.remove_rule(Home.of(hr.project()), "1", "pat")
    assert run.authorize(*WRITE).verdict == "ask"


def test_a_phrase_opens_an_exception(hr):
    run = hr.run()
    hr.approve(run.authorize(*OLD_READ).request)
    assert run.authorize(*OLD_READ).approval == "HUMAN_APPROVED"
    assert len(hr.records("exception_approved")[0]["nonce"]) == 4


def test_a_revoked_grant_closes_what_it_opened(hr):
    run, lead, project = hr.run(), hr.run(agent="lead"), hr.project()
    grant = grants.make_grant(project, PERSON, "lead", ["same-branch"], "*", time.time() + 600)
    asked = run.request_exception("same-branch", "feature")
    lead._backend.approve_exception(lead._handle, asked.request)
    assert run.exception_is_open("same-branch", "feature")
    grants.revoke_grant(project, grant.id, "pat")
    assert not run.exception_is_open("same-branch", "feature")


def test_a_change_binds_the_next_call_within_one_group_commit(hr):
    run = hr.run()
    project = run._backend.project
    with project.store.write():
        set_mode(project, PERSON, Mode.AUTO)
        assert run.authorize(*WRITE).allowed
        set_mode(project, PERSON, Mode.READ_ONLY)
        assert run.authorize(*WRITE).reason == "mode_denied"
        run.end()
        assert run.authorize(*READ).reason == "run_ended"
    assert verification(project).ok


def test_expired_rows_go_and_live_ones_stay(hr):
    run, project = hr.run(), hr.project()
    store, now = project.store, time.time()
    hr.approve(run.authorize(*OLD_READ).request)
    hr.approve(run.request_exception("same-branch", "feature").request)
    with store.write():
        store.requests.listen("inbox", None, now + 600)
        store.activity.write_branch(project.name, "feature", run._handle.run)
        store.activity.make_file(project.name, "/a", run.id, "", None)
        store.database.run("INSERT INTO tickets VALUES ('h', 'link', 'pat', ?, '')", [now + 600])
    brief = ["listeners", "tickets", "openings", "branch_writes", "made_files"]
    tables = [*brief, "requests", "nonces", "runs"]

    def left_after(seconds):
        with store.write():
            for _ in range(256):
                store.records.append(project.name, "note", now + seconds, {})
        return [table for table in tables if count(store, table)]

    assert left_after(60) == tables
    assert left_after(86400) == ["requests", "nonces", "runs"]
    assert left_after(86400 + expiry.KEEP_REQUESTS) == ["runs"]
    project.clock = lambda: now + 86400
    assert retention.prune(project, now + 3600, PERSON)
    assert count(store, "runs") == 0
    assert verification(project).ok


def test_pruning_keeps_a_run_that_is_still_live(hr):
    run, project = hr.run(), hr.project()
    project.clock = lambda: time.time() + 2
    assert retention.prune(project, time.time() + 1, PERSON)
    assert hr.gate().attach(run.token).authorize(*READ).allowed
