"""Calls that need a person."""

from sayso.approval.approver import Answer
from sayso.gate.admin.relationships import remove_rows
from sayso.gate.approvals.listeners import listening
from sayso.relations.relationship import Relationship
from tests.mcp.wire import MINA, PATIENCE, call, open_request, refusal, text

WRITE = call("write_evaluation", MINA | {"rating": 5})


def test_with_nobody_there_the_agent_is_told_how_a_person_approves(hr, wire):
    reply = wire.stopped(WRITE)
    asked = refusal(reply)["request"]
    assert f"sayso approve {asked}" in reply["result"]["content"][0]["text"]
    assert refusal(wire.stopped(WRITE))["request"] == asked


def test_an_approval_covers_the_same_call_once(hr, wire):
    hr.approve(refusal(wire.stopped(WRITE))["request"])
    other = call("write_evaluation", MINA | {"rating": 1})
    assert refusal(wire.stopped(other))["reason"] == "needs_approval"
    wire.served(WRITE, text("saved"))
    assert hr.records("decision")[-1]["approval"] == "HUMAN_APPROVED"
    assert refusal(wire.stopped(WRITE))["reason"] == "needs_approval"


def test_a_waiting_call_holds_up_no_other_and_goes_on_at_the_yes(hr, connect):
    wire = connect(wait=PATIENCE)
    wire.send(WRITE)
    wire.served(call("read_evaluation", MINA, id=2), text("five"))
    assert wire.server.silent
    hr.approve(open_request(hr))
    assert wire.server.next()["params"]["arguments"] == WRITE["params"]["arguments"]


def test_a_call_waits_while_an_inbox_is_open_and_gets_the_reason_for_a_no(hr, wire):
    with listening(hr.project().store, None):
        wire.send(WRITE)
        hr.approve(open_request(hr), Answer.no("wait for the calibration"))
        reply = wire.client.next()
    assert refusal(reply)["reason"] == "rejected"
    assert "wait for the calibration" in reply["result"]["content"][0]["text"]
    assert wire.server.silent


def test_a_right_lost_while_the_person_decides_is_not_brought_back(hr, connect):
    wire = connect(wait=PATIENCE)
    wire.send(WRITE)
    remove_rows(hr.project(), [Relationship("user:dana", "head", "org:eng")], "test")
    hr.approve(open_request(hr))
    assert refusal(wire.client.next())["reason"] == "not_related"
    assert wire.server.silent


def test_a_call_cancelled_while_waiting_leaves_its_approval_for_the_retry(hr, connect):
    wire = connect(wait=PATIENCE)
    wire.send(WRITE)
    wire.cancel(WRITE["id"])
    hr.approve(open_request(hr))
    wire.served(WRITE | {"id": 2}, text("saved"))
    assert wire.server.silent
    assert [record["verdict"] for record in hr.records("decision")] == ["ask", "allow"]
