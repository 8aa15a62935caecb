"""Confirmation phrases, and how long an exception stays open."""

import json
import re
import time
from pathlib import Path

import pytest

from sayso import Answer, SaysoError
from sayso.approval import phrases
from sayso.approval.requests import Person
from sayso.gate.approvals.inbox import Inbox
from tests.workspace import PERSON, shell

PUSH = shell("git push origin HEAD:main")


@pytest.fixture
def run(coding):
    return coding.run()


@pytest.fixture
def inbox(coding):
    return Inbox(coding.project())


def refused(inbox, request, phrase, person=PERSON):
    try:
        inbox.answer(request, person, Answer.confirm(phrase))
    except SaysoError:
        return True
    return False


def test_the_form_of_each_tier(run, inbox):
    low = inbox.show(run.request_exception("cross-domain", "billing").request, PERSON).phrase
    medium = inbox.show(run.authorize(*PUSH).request, PERSON).phrase
    assert re.fullmatch(r"CONFIRM cross-domain-\d{8}", low)
    assert re.fullmatch(r"CONFIRM protected-branch-\d{4}-\d{8}", medium)


def test_a_phrase_that_was_never_shown_opens_nothing(run, inbox):
    request = run.request_exception("cross-domain", "billing").request
    assert refused(inbox, request, f"CONFIRM cross-domain-{time.strftime('%Y%m%d')}")


def test_a_wrong_answer_burns_it(run, inbox):
    request = run.authorize(*PUSH).request
    phrase = inbox.show(request, PERSON).phrase
    assert refused(inbox, request, phrase.lower())
    assert refused(inbox, request, phrase)
    assert not refused(inbox, request, inbox.show(request, PERSON).phrase)


def test_it_is_good_for_one_turn_one_request_and_one_person(run, inbox):
    request, other = (
        run.authorize(*PUSH).request,
        run.authorize(*shell("git push o x:main")).request,
    )
    first, _ = (inbox.show(request, PERSON).phrase for _ in "12")
    assert refused(inbox, request, first)
    inbox.show(other, PERSON)
    assert refused(inbox, other, inbox.show(request, PERSON).phrase)
    assert refused(inbox, request, inbox.show(request, PERSON).phrase, Person("dana", "web"))


def test_it_lasts_a_few_minutes(coding, run):
    project, request = coding.project(), run.authorize(*PUSH).request
    phrase = Inbox(project).show(request, PERSON).phrase
    project.clock = lambda: time.time() + phrases.PHRASE_LIFETIME
    assert refused(Inbox(project), request, phrase)


def test_a_nonce_is_not_repeated_within_a_run(run, inbox, monkeypatch):
    draws = iter([7, 7, 7, 8])
    monkeypatch.setattr(phrases.secrets, "randbelow", lambda _: next(draws))
    requests = [each.authorize(*PUSH).request for each in (run, run.child("helper"))]
    assert [phrases.nonce_of(inbox.show(r, PERSON).phrase) for r in requests] == ["0007", "0008"]


def test_until_it_is_spent_it_is_nowhere(coding, run, inbox):
    request = run.authorize(*PUSH).request
    shown = inbox.show(request, PERSON)
    telling = shown.phrase.split("branch")[1]
    seen = [
        repr(shown),
        json.dumps(run.authorize(*PUSH).to_dict()),
        coding.sayso("exception", "list", "--json", "--run", run.token).stdout,
        coding.sayso("audit", "export").stdout,
        *(path.read_text(errors="replace") for path in Path(coding.home).rglob("*.*")),
    ]
    nonce = phrases.nonce_of(shown.phrase)
    assert not any(telling in text or f'"{nonce}"' in text for text in seen)
    inbox.answer(request, PERSON, Answer.confirm(shown.phrase))
    (event,) = coding.records("exception_approved")
    assert (event["type"], event["agent"], event["target"], event["nonce"]) == (
        ("protected-branch", "human", "main", nonce)
    )


def test_a_call_is_answered_once_at_its_strictest_tier(coding, run):
    decision = run.authorize(*shell("make && npm update && git push origin HEAD:main"))
    assert (decision.tier, len(decision.questions)) == ("medium", 3)
    assert set(decision.exceptions) == {"bulk-dependencies", "protected-branch"}


def test_an_exception_covers_one_call_unless_it_lasts(coding, run):
    coding.approve(run.authorize(*PUSH).request)
    assert [run.authorize(*PUSH).tier for _ in "12"] == ["medium"] * 2
    assert [each["verdict"] for each in coding.records("decision")] == ["ask", "allow", "ask"]


def test_one_that_lasts_is_for_that_agent_and_target(coding):
    coding.extend_policy(
        "mode: auto\n"
        "exceptions: {protected-branch: {tier: medium, effects: [protected-branch], lasts: 10m}}\n"
    )
    run = coding.run()
    coding.approve(run.authorize(*PUSH).request)
    assert [run.authorize(*shell(f"git push origin {x}:main")).allowed for x in "ab"] == [True] * 2
    assert run.authorize(*shell("git push origin a:master")).verdict == "ask"
    assert run.authorize(*shell("git push -f origin a:main")).tier == "high"
    assert coding.run(agent="other").authorize(*PUSH).verdict == "ask"
    run._backend.project.clock = lambda: time.time() + 601
    assert run.authorize(*shell("git push origin c:main")).verdict == "ask"


def test_a_kind_with_no_matcher_lasts_an_hour(coding, run):
    coding.approve(run.request_exception("breaking-api", "v1/users").request)
    assert run.exception_is_open("breaking-api", "v1/users")
    assert not run.exception_is_open("breaking-api", "v1/orders")
    assert not coding.run(agent="other").exception_is_open("breaking-api", "v1/users")
    run._backend.project.clock = lambda: time.time() + 3601
    assert not run.exception_is_open("breaking-api", "v1/users")


def test_nothing_said_at_a_terminal_opens_the_high_tier(coding, run):
    request = run.request_exception("force-push", "feature").request
    assert coding.approve(request, Answer.confirm("CONFIRM force-push")).state == "person_must_run"
    assert not run.exception_is_open("force-push", "feature")


def test_a_branch_is_shared_while_another_agents_run_is_live(coding):
    coding.extend_policy("mode: auto\n")
    one, two, commit = coding.run(agent="one"), coding.run(agent="two"), shell("git commit -m x")
    assert one.authorize(*commit).allowed
    assert one.child("helper").authorize(*commit).allowed
    assert two.authorize(*commit).exceptions == ["same-branch"]
    one.end()
    assert two.authorize(*commit).allowed
