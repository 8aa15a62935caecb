"""Nothing stands in for the people that an operation names."""

import pytest

from sayso.base.terms import Approval, Mode
from sayso.core.call import Call
from sayso.gate.backend import RunSpec
from sayso.gate.engine.engine import Engine
from tests.core.test_answers import after_a_stored_yes

POLICY = """
version: 1
mode: auto
roles:
  staff: {members: ["user:*"], permissions: ["pay:use"]}
  finance: {members: ["user:pat"], permissions: []}
agents:
  assistant: {scope: ["pay:use"]}
operations:
  pay.read: {permission: "pay:use", risk: read, target: none, approvers: finance}
  pay.set: {permission: "pay:use", risk: write, target: none, approvers: finance}
"""


@pytest.fixture
def pay(workspace):
    workspace.write("sayso.yaml", POLICY)
    return workspace


def test_they_are_asked_in_every_mode_and_whatever_the_rules(pay):
    pay.remember("{}", operation="pay.read")
    run = pay.run()
    decisions = [run.check("pay.read", {}, mode=mode) for mode in Mode]
    assert {(each.verdict, each.rememberable) for each in decisions} == {("ask", False)}
    assert run.check("pay.set", {}, mode="read-only").reason == "mode_denied"


def test_a_hosts_mode_does_not_skip_them(pay):
    pay.edit_policy("mode: auto", "mode: ask")
    engine = Engine(pay.project())
    handle = engine.start(RunSpec(user="dana", agent="assistant"), None)
    assert engine.authorize(handle, Call("pay.set", {}, host_mode=Mode.AUTO)).verdict == "ask"


def test_a_hosts_dialog_does_not_answer_for_them(pay):
    assert after_a_stored_yes(pay, ("pay.set", {}), Approval.HOST) == "ask"


def test_their_yes_lets_it_run(pay):
    run = pay.run()
    pay.approve(run.authorize("pay.set", {}).request)
    assert run.authorize("pay.set", {}).approval == "HUMAN_APPROVED"


def test_the_list_of_what_a_run_can_do_says_so(pay):
    listed = pay.json("can", "--user", "dana", "--agent", "assistant")
    assert {each["verdict"] for each in listed} == {"ask"}
