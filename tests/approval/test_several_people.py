"""`approvers: {count: 2}`: a yes from two different people, and nothing in their place."""

import pytest

from sayso import Answer, SaysoError
from sayso.approval.requests import Person
from sayso.base.terms import Approval
from sayso.cli import person as cli_person
from sayso.gate.admin.grants import make_grant
from sayso.gate.admin.people import remove_person
from sayso.gate.approvals.inbox import Inbox
from sayso.gate.approvals.roster import roster_of
from sayso.relations.relationship import Relationship
from sayso.store.people import People, Ticket
from tests.core.test_answers import after_a_stored_yes
from tests.workspace import finish

POLICY = """\
version: 1
mode: auto
model: |
  model
    schema 1.1
  type user
  type group
    relations
      define member: [user]
  type account
    relations
      define holder: [user:*]
      define signer: [user]
roles:
  staff: {members: ["user:*"], permissions: ["pay:use"]}
  finance: {members: ["user:pat", "user:sam", "user:dana", "group:fin#member"], permissions: []}
agents:
  assistant: {scope: ["pay:use"]}
  lead: {scope: ["pay:use"], leader: true}
operations:
  pay.set: {permission: "pay:use", risk: write, target: none, approvers: {role: finance, count: 2}}
  pay.low: {permission: "pay:use", risk: write, target: none}
  pay.medium: {permission: "pay:use", risk: write, target: none}
  pay.high: {permission: "pay:use", risk: write, target: none}
  account.close:
    permission: "pay:use"
    risk: write
    target: {from: id, type: account, relation: holder}
    approvers: {relation: signer, count: 2}
exceptions:
  small: {tier: low, operations: [pay.low], approvers: {role: finance, count: 2}}
  large: {tier: medium, operations: [pay.medium], approvers: {role: finance, count: 2}}
  huge: {tier: high, operations: [pay.high], approvers: {role: finance, count: 2}}
  freeze: {tier: low, approvers: {role: finance, count: 2}}
"""
PAT, SAM, KIM = (Person(name, "web") for name in ("pat", "sam", "kim"))
KIM_IN_FINANCE = Person("kim", "web", (Relationship("user:kim", "member", "group:fin"),))


@pytest.fixture
def pay(workspace):
    workspace.write("sayso.yaml", POLICY)
    return workspace


def say_yes(pay, request, person):
    inbox = Inbox(pay.project())
    if inbox.show(request, person).takes_passkey:
        return inbox.answer(request, person, Answer.once(), {"signed_by": person.name})
    return pay.approve(request, person=person)


@pytest.mark.parametrize("tool", ["pay.set", "pay.low", "pay.medium", "pay.high"])
def test_it_takes_two_at_every_tier_and_each_is_recorded(pay, tool):
    run = pay.run()
    request = run.authorize(tool, {}).request
    assert say_yes(pay, request, PAT).state == "open"
    for again in (PAT, Person("pat", "terminal")):
        with pytest.raises(SaysoError, match="said yes already"):
            say_yes(pay, request, again)
    with pytest.raises(SaysoError, match="names others"):
        say_yes(pay, request, Person("dana", "terminal"))
    held = run.authorize(tool, {})
    assert (held.verdict, held.request) == ("ask", request)
    assert "2 people in the role `finance`, other than dana" in held.message
    assert "1 of 2 have said yes" in held.message and "Ask the user" not in held.message
    assert say_yes(pay, request, SAM).by == "pat and sam"
    allowed = run.authorize(tool, {})
    assert [check["by"] for check in allowed.checks if "by" in check] == ["pat", "sam"]
    assert run.authorize(tool, {}).verdict == "ask"
    first, second = pay.records("request_answered")
    assert (first["by"], first["answer"]) == ("pat", "partly_approved")
    assert (second["by"], second["answer"]) == ("sam", "approved")
    assert ("assertion" in first) == (tool == "pay.high")


@pytest.mark.parametrize("refuser", [SAM, PAT])
def test_one_no_ends_it(pay, refuser):
    run = pay.run()
    request = run.authorize("pay.set", {}).request
    say_yes(pay, request, PAT)
    pay.approve(request, Answer.no("too much"), refuser)
    with pytest.raises(SaysoError, match="no longer open"):
        say_yes(pay, request, KIM_IN_FINANCE)
    assert run.authorize("pay.set", {}).reason == "rejected"
    assert say_yes(pay, run.authorize("pay.set", {}).request, SAM).approved_by == ["sam"]


def test_the_high_tier_takes_a_passkey_from_each(pay):
    run = pay.run()
    request = run.authorize("pay.high", {}).request
    say_yes(pay, request, PAT)
    pay.approve(request, Answer.once(), SAM)
    assert run.authorize("pay.high", {}).reason == "person_must_run"


def test_each_has_a_phrase_of_their_own_at_the_same_time(pay):
    inbox, request = Inbox(pay.project()), pay.run().authorize("pay.medium", {}).request
    pats, sams = (inbox.show(request, person).phrase for person in (PAT, SAM))
    with pytest.raises(SaysoError, match="not the phrase"):
        inbox.answer(request, KIM_IN_FINANCE, Answer.confirm(pats))
    inbox.answer(request, PAT, Answer.confirm(pats))
    assert inbox.answer(request, SAM, Answer.confirm(sams)).state == "approved"


def test_one_persons_time_out_leaves_it_to_the_others(pay):
    request = pay.run().authorize("pay.set", {}).request
    with pytest.raises(SaysoError, match="stays open"):
        pay.approve(request, Answer("no", timed_out=True), PAT)
    assert say_yes(pay, request, SAM).state == "open"


def sign_in(pay, person):
    project = pay.project()
    session = Ticket(person.name, project.clock() + 600, relationships=person.relationships)
    People(project.store.database).issue("session", session, project.clock())


def removed(pay):
    sign_in(pay, KIM_IN_FINANCE)
    remove_person(pay.project(), Person("root", "terminal"), "kim")


LOSSES = {
    "the policy changes": lambda pay: pay.edit_policy("group:fin#", "group:other#"),
    "the provider drops the group": lambda pay: sign_in(pay, KIM),
    "they are removed": removed,
}


@pytest.mark.parametrize("loss", LOSSES)
def test_a_yes_does_not_outlast_the_right_to_give_it(pay, loss):
    request = pay.run().authorize("pay.set", {}).request
    say_yes(pay, request, KIM_IN_FINANCE)
    LOSSES[loss](pay)
    answered = say_yes(pay, request, PAT)
    assert (answered.state, answered.approved_by) == ("open", ["pat"])
    assert [record["by"] for record in pay.records("answer_voided")] == ["kim"]
    assert say_yes(pay, request, SAM).by == "pat and sam"


@pytest.mark.parametrize("tool", ["pay.set", "pay.low"])
@pytest.mark.parametrize("answered", [True, False])
def test_a_count_that_is_raised_binds_the_next_call(pay, tool, answered):
    pay.write(
        "sayso.yaml", POLICY.replace("count: 2", "count: 1").replace("low,", "low, lasts: 1h,")
    )
    request = pay.run().authorize(tool, {}).request
    if answered:
        assert say_yes(pay, request, PAT).state == "approved"
    pay.edit_policy("count: 1", "count: 2")
    held = pay.run().authorize(tool, {})
    assert held.verdict == "ask"
    assert say_yes(pay, held.request, PAT).state == "open"


def test_an_applications_approver_is_asked_once_for_each(pay):
    shown = []

    def approver(request):
        shown.append((request.needed, request.approved_by))
        return Answer.always(by=names.pop(0))

    pay.edit_policy('"user:pat"', '"user:*"')
    gate = pay.gate(approver=approver)
    tool = gate.tool("pay.set")(lambda: "paid")
    with gate.start("dana", "assistant"):
        names = ["pat", "sam"]
        assert tool() == "paid"
        assert shown == [(2, []), (2, ["pat"])]
        for names in (["pat", "pat"], ["PAT"], ["Dana"]):  # noqa: B007
            with pytest.raises(SaysoError, match="1 of 2 have said yes"):
                tool()


def test_no_rule_dialog_or_grant_stands_in(pay):
    pay.remember("{}", operation="pay.set")
    assert after_a_stored_yes(pay, ("pay.set", {}), Approval.HOST) == "ask"
    assert after_a_stored_yes(pay, ("pay.low", {}), Approval.HUMAN) == "ask"
    project = pay.project()
    with pytest.raises(SaysoError, match="no grant covers"):
        make_grant(project, PAT, "lead", ["freeze"], "*", project.clock() + 600)


def test_an_exception_by_name_opens_at_the_second_yes(pay):
    run = pay.run()
    asked = run.request_exception("freeze", "books")
    assert "2 people in the role `finance`" in asked.message
    say_yes(pay, asked.request, PAT)
    assert not run.exception_is_open("freeze", "books")
    say_yes(pay, asked.request, SAM)
    assert run.exception_is_open("freeze", "books")


def test_the_agent_is_told_when_nobody_can_and_never_who_is_related(pay, monkeypatch):
    monkeypatch.setenv("SAYSO_OIDC_CLIENT_ID", "sayso")
    pay.relate("user:* holder account:1", "user:dana signer account:1", "user:pat signer account:1")
    run = pay.run()
    held = run.authorize("account.close", {"id": 1})
    assert "nobody can approve it" in held.message
    pay.relate("user:sam signer account:1")
    again = run.authorize("account.close", {"id": 1})
    assert again.request == held.request
    assert "2 people with the relation `signer` to account:1" in again.message
    assert not any(word in again.message for word in ("nobody", "pat", "sam "))


def test_a_providers_group_may_hold_people_who_are_not_known_yet(pay, monkeypatch):
    pay.edit_policy('"user:sam", ', "")
    assert "nobody can" in pay.run().authorize("pay.set", {}).message
    monkeypatch.setenv("SAYSO_OIDC_CLIENT_ID", "sayso")
    held, project = pay.run().authorize("pay.set", {}), pay.project()
    assert "nobody can" not in held.message
    sign_in(pay, KIM_IN_FINANCE)
    sign_in(pay, SAM)
    roster = roster_of(project, project.store.requests.get(held.request), 10)
    assert (roster.people, roster.complete) == (["kim", "pat"], False)


def test_in_a_terminal(pay):
    me = cli_person.account_name()
    pay.edit_policy("user:pat", f"user:{me}")
    run = pay.run()
    request = run.authorize("pay.set", {}).request
    terminal = pay.terminal("approve", request)
    terminal.expect_exact("Needs 2 people. Nobody has answered yet.")
    terminal.expect_exact("[y/N")
    terminal.sendline("y")
    status, said = finish(terminal)
    assert (status, f"{me} has said yes; 1 more to go" in said) == (0, True)
    assert "said yes already" in pay.as_person("approve", request)[1]
    assert "Nothing waits" in pay.as_person("inbox", "--list")[1]
    say_yes(pay, request, SAM)
    assert run.authorize("pay.set", {}).allowed
