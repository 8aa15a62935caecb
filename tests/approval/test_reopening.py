"""A request that expired overnight is answered for the agent's next try."""

import time

import pytest

from sayso.approval.approver import Answer
from sayso.approval.requests import Person
from sayso.base.errors import RefusedError
from sayso.gate.approvals.reopening import reopen_if_expired
from sayso.gate.approvals.settling import withdraw
from sayso.gate.home import Home
from tests.approval.overnight import CALL, asked_earlier
from tests.workspace import PERSON, finish, shell, write_file


def reopen(workspace, request, person=PERSON):
    home = Home.of(workspace.project())
    return reopen_if_expired(home, person, home.store.requests.get(request))


def test_the_yes_covers_the_same_call_once_and_no_other(coding):
    request = asked_earlier(coding).request
    terminal = coding.terminal("approve", request)
    terminal.expect("Allow")
    assert "rm -rf src" in terminal.before
    terminal.sendline("y")
    assert finish(terminal)[0] == 0
    assert coding.run().authorize(*shell("rm -rf src README.md")).verdict == "ask"
    assert coding.run(agent="other").authorize(*CALL).verdict == "ask"
    assert [coding.run().authorize(*CALL).verdict for _ in range(2)] == ["allow", "ask"]
    assert [each["request"] for each in coding.records("request_reopened")] == [request]


def test_reopening_alone_permits_nothing(coding):
    request = reopen(coding, asked_earlier(coding).request)
    retry = coding.run().authorize(*CALL)
    assert (retry.verdict, retry.request) == ("ask", request.id)


def test_the_call_is_decided_again(coding):
    coding.approve(reopen(coding, asked_earlier(coding).request).id)
    coding.extend_policy("deny:\n  - paths: [src]\n")
    assert coding.run().authorize(*CALL).reason == "policy_denied"


def test_a_file_that_changed_overnight_is_asked_about_again(coding):
    request = asked_earlier(coding, write_file("README.md")).request
    coding.write("README.md", "mine\n")
    coding.approve(reopen(coding, request).id)
    assert coding.run().authorize(*write_file("README.md")).verdict == "ask"


def test_one_that_timed_out_in_front_of_nobody_keeps_its_text(coding):
    told = asked_earlier(coding, approver=lambda _: Answer("no", timed_out=True))
    assert told.reason == "approval_expired"
    request = reopen(coding, coding.records("decision")[0]["request"])
    assert (request.state, request.details) == ("open", "$ rm -rf src")


def test_a_later_request_for_the_same_call_takes_its_place(coding):
    first, second = asked_earlier(coding).request, coding.run().authorize(*CALL).request
    assert reopen(coding, first).id == second
    coding.approve(second, Answer.no())
    assert reopen(coding, first).state == "rejected"


def test_one_that_a_hosts_dialog_closed_stays_closed(coding):
    request = coding.run().authorize(*CALL).request
    withdraw(coding.project(), request)
    assert reopen(coding, request).state == "expired"


def test_only_who_may_answer_it_reopens_it(coding):
    with pytest.raises(RefusedError, match="names others"):
        reopen(coding, asked_earlier(coding).request, Person("joon", "web"))


def test_an_old_one_is_not_reopened(coding):
    with pytest.raises(RefusedError, match="more than 7 days old"):
        reopen(coding, asked_earlier(coding, hours=8 * 24).request)


def test_approvers_who_were_named_since_are_not_passed_by(hr):
    call = "write_evaluation", {"employeeId": 100}
    request = asked_earlier(hr, call).request
    hr.edit_policy("    redact: [comment]", "    approvers: {role: people}")
    with pytest.raises(RefusedError, match="the policy has since changed"):
        reopen(hr, request)


def test_a_yes_that_was_given_before_it_expired_no_longer_counts(hr):
    hr.edit_policy("    redact: [comment]", "    approvers: {role: staff, count: 2}")
    request = hr.run().authorize("write_evaluation", {"employeeId": 100}).request
    assert hr.approve(request, person=Person("mina", "web")).approved_by == ["mina"]
    project = hr.project()
    project.clock = lambda: time.time() + 3600
    expired = project.store.requests.get(request)
    reopened = reopen_if_expired(Home.of(project), Person("joon", "web"), expired)
    assert (reopened.state, reopened.approved_by) == ("open", [])
