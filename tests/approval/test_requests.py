"""Requests and approvers: how a question lives, ends and is spent."""

import asyncio
import threading
import time

import pytest

from sayso import Answer, SaysoError
from sayso.approval.requests import Person
from sayso.gate.approvals.approvers import may_answer
from sayso.gate.approvals.inbox import Inbox
from sayso.gate.approvals.listeners import listening
from tests.workspace import PERSON, shell

MAKE = shell("make")
PUSH = shell("git push origin HEAD:main")
WRITE = ("evaluation.write", {"employeeId": 100, "score": 4})


class Says:
    def __init__(self, reply):
        self.reply = reply

    def decide(self, request):
        return self.reply(request) if callable(self.reply) else self.reply


class SaysLater(Says):
    async def decide(self, request):
        await asyncio.sleep(0)
        return super().decide(request)


def broken(request):
    raise RuntimeError("the chat service is down")


REPLIES = {
    "true": (True, MAKE, "allowed"),
    "false": (False, MAKE, "rejected"),
    "once": (Answer.once(), MAKE, "allowed"),
    "always": ("always", MAKE, "allowed"),
    "no": ("no", MAKE, "rejected"),
    "nothing": (None, MAKE, "rejected"),
    "merely truthy": (1, MAKE, "rejected"),
    "raises": (broken, MAKE, "rejected"),
    "a boolean for a phrase": (True, PUSH, "needs_approval"),
    "the phrase": (lambda request: Answer.confirm(request.phrase), PUSH, "allowed"),
    "a phrase for a yes": (Answer.confirm("CONFIRM make"), MAKE, "needs_approval"),
    "the high tier": (True, shell("git push -f"), "person_must_run"),
}


@pytest.mark.parametrize("form", [Says, SaysLater, lambda reply: Says(reply).decide])
@pytest.mark.parametrize("name", REPLIES)
def test_approvers(coding, form, name):
    reply, call, reason = REPLIES[name]
    assert coding.run(approver=form(reply)).authorize(*call).reason == reason
    other = coding.run(agent="other", approver=form(reply))
    assert asyncio.run(other.authorize_async(*call)).reason == reason


def test_always_for_a_destructive_call_is_once(coding):
    assert coding.run(approver=Says("always")).authorize(*shell("rm a")).allowed
    assert not coding.rules_file.exists()


def test_with_nobody_there_the_agent_is_told_how_and_requests_do_not_pile_up(coding):
    first, again = (coding.run().authorize(*MAKE) for _ in "12")
    assert f"sayso approve {first.request}" in first.message
    assert first.request == again.request
    assert len(coding.waiting()) == 1


@pytest.mark.parametrize("answer", [Answer.once(), Answer.no("not today")])
def test_a_waiting_caller_goes_on_when_the_answer_comes(coding, answer):
    run = coding.run()
    request = run.authorize(*MAKE).request
    threading.Timer(0.1, coding.approve, (request, answer)).start()
    assert run.authorize(*MAKE, wait=60).reason == ("allowed" if answer else "rejected")


def test_a_waiting_caller_stops_when_its_run_ends(coding):
    run = coding.run()
    threading.Timer(0.1, run.end).start()
    assert run.authorize(*MAKE, wait=60).reason == "run_ended"


def test_an_approval_expires_when_the_policy_says(coding):
    coding.extend_policy("approvals: {expires: 2m}\n")
    run = coding.run()
    coding.approve(run.authorize(*MAKE).request)
    run._backend.project.clock = lambda: time.time() + 110
    assert run.check(*MAKE).allowed
    run._backend.project.clock = lambda: time.time() + 121
    assert [run.authorize(*MAKE).reason for _ in "12"] == ["approval_expired", "needs_approval"]


def test_a_request_is_answered_once_and_not_after_it_expires(coding):
    run, project = coding.run(), coding.project()
    answered, late = run.authorize(*MAKE).request, run.authorize(*shell("make x")).request
    coding.approve(answered, Answer.no())
    with pytest.raises(SaysoError, match="it is rejected"):
        Inbox(project).answer(answered, PERSON, Answer.once())
    project.clock = lambda: time.time() + 901
    with pytest.raises(SaysoError, match="it is expired"):
        Inbox(project).answer(late, PERSON, Answer.once())


def test_rejecting_from_the_command_line(coding):
    run = coding.run()
    request = run.authorize(*MAKE).request
    assert request in coding.as_person("inbox", "--list")[1]
    assert coding.as_person("reject", request, "--reason", "too slow")[0] == 0
    assert "too slow" in run.authorize(*MAKE).message
    assert coding.as_person("reject", "req-nothing")[0] == 1


def test_approvers_names_who_answers(hr):
    hr.edit_policy('"user:dana", ', '"user:dana", "user:mina", ')
    hr.edit_policy("    redact: [comment]\n", "    approvers: {relation: boss}\n")
    run = hr.run("mina")
    request = run.authorize(*WRITE).request
    for stranger in ("mina", "joon"):
        with pytest.raises(SaysoError, match="no such request"):
            hr.approve(request, person=Person(stranger, "web"))
        with listening(hr.project().store, stranger):
            assert not run._backend.attended(run._handle)
    with listening(hr.project().store, "dana"):
        assert run._backend.attended(run._handle)
    hr.approve(request, person=Person("dana", "web"))
    assert run.authorize(*WRITE).checks[-1]["by"] == "dana"


@pytest.mark.parametrize("own", [False, True])
def test_answering_ones_own_request_needs_the_policys_leave(hr, own):
    approvers = f"    approvers: {{role: people, self: {str(own).lower()}}}\n"
    hr.edit_policy("    redact: [comment]\n", approvers)
    request = hr.project().store.requests.get(hr.run().authorize(*WRITE).request)
    people = [Person(name, "web") for name in ("dana", "hana", "mina")]
    may = [may_answer(hr.project(), person, request) for person in people]
    assert may == [own, True, False]


def test_the_call_that_got_an_always_is_the_persons_and_later_ones_are_the_rules(coding):
    run = coding.run(approver=Says("always"))
    assert [run.authorize(*MAKE).approval for _ in "12"] == ["HUMAN_APPROVED", "RULE_APPROVED"]


def test_the_yes_behind_an_always_does_not_outlive_its_rule(coding):
    run = coding.run()
    coding.approve(run.authorize(*MAKE).request, Answer.always())
    assert run.authorize(*MAKE).approval == "RULE_APPROVED"
    coding.rules_file.unlink()
    assert run.authorize(*MAKE).verdict == "ask"
