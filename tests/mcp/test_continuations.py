"""Calls that outlast their first reply: those paused for input, and tasks."""

import json

import pytest

from sayso.gate.admin.relationships import remove_rows
from sayso.hosts.mcp.messages import META
from sayso.relations.relationship import Relationship
from tests.mcp.wire import MINA, Wire, call, outcomes, refusal, request, text

WRITE, ARGUMENTS = "write_evaluation", MINA | {"rating": 5}
PAUSE = {"resultType": "input_required", "inputRequests": {"sure": {}}, "requestState": "theirs"}
ANSWERS = {"sure": {"action": "accept"}}
TASKS = {"extensions": {f"{META}tasks": {}}}


@pytest.fixture
def wire(hr):
    return Wire(hr.run(), stateless=True)


@pytest.fixture
def state(hr, wire):
    """Of a write that a person approved, and that the server then paused."""
    hr.approve(refusal(wire.stopped(call(WRITE, ARGUMENTS)))["request"])
    return wire.served(call(WRITE, ARGUMENTS), PAUSE)["requestState"]


def repeat(state, arguments=ARGUMENTS, answers=ANSWERS):
    return call(WRITE, arguments, 2, requestState=state, inputResponses=answers)


def revoke(hr):
    remove_rows(hr.project(), [Relationship("user:dana", "head", "org:eng")], "test")


def test_one_approval_covers_a_paused_call_to_its_end_and_no_further(hr, wire, state):
    sent = wire.forwarded(repeat(state))
    assert (sent["params"]["requestState"], sent["params"]["inputResponses"]) == ("theirs", ANSWERS)
    wire.server_says(id=sent["id"], result=text("saved"))
    assert wire.client.next()["result"]["resultType"] == "complete"
    assert outcomes(hr) == ["success"]
    assert "used or expired" in wire.stopped(repeat(state))["error"]["message"]


@pytest.mark.parametrize(
    "change",
    [
        {"arguments": ARGUMENTS | {"rating": 1}},
        {"arguments": ARGUMENTS | {"rating": 5.0}},
        {"answers": {"unasked": {}}},
        {"state": "theirs"},
    ],
)
def test_a_repeat_must_be_the_call_that_was_paused(wire, state, change):
    assert wire.stopped(repeat(**{"state": state} | change))["error"]["code"] == -32602


def test_a_revocation_stops_a_paused_call(hr, wire, state):
    revoke(hr)
    assert refusal(wire.stopped(repeat(state)))["reason"] == "not_related"


def test_a_paused_call_that_nobody_was_asked_about_meets_a_tightened_policy(hr, wire):
    state = wire.served(call("read_evaluation", MINA), PAUSE)["requestState"]
    hr.edit_policy("mode: ask", "mode: ask-all")
    reply = wire.stopped(call("read_evaluation", MINA, 2, requestState=state))
    assert refusal(reply)["reason"] == "needs_approval"


def test_a_call_that_is_never_continued_still_gets_an_outcome(hr, wire, state):
    wire.relay.close()
    assert outcomes(hr) == ["not continued"]


def test_a_task_is_reached_only_by_its_caller_and_while_the_right_lasts(hr, wire):
    working = {"resultType": "task", "taskId": "t1", "status": "working"}
    assert wire.served(call("read_evaluation", MINA), working) == working
    assert wire.served(request("tasks/get", {"taskId": "t1"}), working)["status"] == "working"
    other = request("tasks/get", {"taskId": "t2", "_meta": {f"{META}clientCapabilities": TASKS}})
    assert "no call" in wire.stopped(other)["error"]["message"]
    revoke(hr)
    assert refusal(wire.stopped(request("tasks/get", {"taskId": "t1"})))["reason"] == "not_related"


@pytest.mark.parametrize("method", ["tasks/get", "tasks/update", "tasks/cancel"])
def test_a_client_without_the_tasks_extension_is_told_that_it_needs_it(hr, wire, method):
    asking = request(method, {"taskId": "t1"})
    failure = wire.stopped(asking)["error"]
    assert (failure["code"], failure["data"]) == (-32021, {"requiredCapabilities": TASKS})
    assert Wire(hr.run(), stateless=False).stopped(asking)["error"]["code"] == -32602


@pytest.mark.parametrize(
    "method", ["initialize", "resources/subscribe", "resources/unsubscribe", "tasks/result"]
)
def test_a_method_that_the_stateless_generation_dropped_is_not_found(wire, method):
    for params in ({}, {"uri": "hr://employees/100", "taskId": "t1"}):
        assert wire.stopped(request(method, params))["error"]["code"] == -32601


@pytest.mark.parametrize("stateless", [False, True])
def test_a_tasks_result_is_filtered(hr, stateless):
    wire, task = Wire(hr.run(), stateless), {"taskId": "t1", "statusMessage": "hidden"}
    found = {"structuredContent": {"hits": [{"employeeId": 100}, {"employeeId": 200}]}}
    if stateless:
        handle = wire.served(call("evaluation.search", {}), task | {"resultType": "task"})
        done = task | {"status": "completed", "result": found}
        result = wire.served(request("tasks/get", {"taskId": "t1"}), done)["result"]
    else:
        handle = wire.served(call("evaluation.search", {}, task={}), {"task": task})
        result = wire.served(request("tasks/result", {"taskId": "t1"}), found)
    assert "hidden" not in json.dumps(handle)
    assert result["structuredContent"] == {"hits": [{"employeeId": 100}]}
    assert outcomes(hr) == ["success"]


def test_a_tasks_result_is_filtered_though_the_task_is_forgotten_meanwhile(hr, monkeypatch):
    monkeypatch.setattr("sayso.hosts.mcp.tasks.MOST_TASKS", 1)
    wire, search = Wire(hr.run(), stateless=False), call("evaluation.search", {}, task={})
    wire.served(search, {"task": {"taskId": "t1"}})
    waiting = wire.forwarded(request("tasks/result", {"taskId": "t1"}, id=2))
    wire.served(search, {"task": {"taskId": "t2"}})
    found = {"structuredContent": {"hits": [{"employeeId": 200}]}}
    wire.server_says(id=waiting["id"], result=found)
    assert wire.client.next()["result"]["structuredContent"] == {"hits": []}
