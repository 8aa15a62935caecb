"""Tool calls through the relay, in both protocol generations."""

import sqlite3
from contextlib import closing

from sayso.gate.admin.relationships import remove_rows
from sayso.relations.relationship import Relationship
from tests.mcp.wire import JOON, MINA, call, outcomes, refusal, request, text

READ = "read_evaluation"
TOOLS = {"tools": [{"name": name} for name in (READ, "write_evaluation", "drop_tables")]}
REFUSED = [
    (READ, JOON, "not_related"),
    (READ, MINA | {"employeeId": 999}, "not_related"),
    (READ, MINA | {"period": "2024-H1"}, "condition_failed"),
    (READ, {"period": "2026-H1"}, "invalid_arguments"),
    (READ, MINA | {"asUser": "joon"}, "invalid_arguments"),
    (READ, MINA | {"employeeId": 100.0}, "no_target"),
    ("Read_Evaluation", MINA, "unmapped_tool"),
    ("drop_tables", {}, "unmapped_tool"),
    ("move_file", {"source": "a.txt", "destination": "b.txt"}, "invalid_arguments"),
]


def test_an_allowed_call_is_recorded_before_the_server_gets_it(hr, wire):
    sent = wire.forwarded(call(READ, MINA, id="a"))
    assert (sent["params"]["name"], sent["params"]["arguments"]) == (READ, MINA)
    [decision] = hr.records("decision")
    assert (decision["verdict"], outcomes(hr)) == ("allow", [])

    wire.server_says(id=sent["id"], result=text("five"))
    reply = wire.client.next()
    assert (reply["id"], reply["result"]["content"]) == ("a", text("five")["content"])
    [result] = hr.records("result")
    assert (result["decision"], result["outcome"]) == (decision["id"], "success")


def test_a_refusal_is_a_tool_error_that_the_model_can_read(hr, wire):
    for tool, arguments, reason in REFUSED:
        reply = wire.stopped(call(tool, arguments))
        assert refusal(reply)["reason"] == reason, (tool, arguments)
        assert reply["result"]["content"][0]["text"].startswith("Sayso refused this call")
        assert ("resultType" in reply["result"]) == wire.stateless
    assert [record["reason"] for record in hr.records("decision")] == [r for *_, r in REFUSED]


def test_a_refusal_does_not_show_whether_the_target_exists(wire):
    real = refusal(wire.stopped(call(READ, JOON)))
    made_up = refusal(wire.stopped(call(READ, JOON | {"employeeId": 999})))
    assert real | {"id": None} == made_up | {"id": None}


def test_only_usable_tools_are_listed(connect):
    def listed(user):
        result = connect(user).served(request("tools/list"), TOOLS | {"nextCursor": "2"})
        assert result["nextCursor"] == "2"
        return [tool["name"] for tool in result["tools"]]

    assert listed("dana") == [READ, "write_evaluation"]
    assert listed("mina") == [READ]


def test_a_list_is_never_cached_for_somebody_else(wire):
    result = wire.served(request("tools/list"), TOOLS | {"ttlMs": 9000, "cacheScope": "public"})
    expected = (0, "private") if wire.stateless else (None, None)
    assert (result.get("ttlMs"), result.get("cacheScope")) == expected


def test_only_the_kind_of_a_failure_is_recorded(hr, wire):
    assert wire.served(call(READ, MINA), text("rated 5") | {"isError": True})["isError"]
    failure = {"code": -32000, "message": "rated 5"}
    wire.server_says(id=wire.forwarded(call(READ, MINA))["id"], error=failure)
    assert wire.client.next()["error"] == failure
    assert outcomes(hr) == ["tool error", "protocol error -32000"]


def test_concurrent_calls_get_their_own_progress_and_replies(wire):
    sent = {
        id: wire.forwarded(call(READ, MINA, id, _meta={"progressToken": f"token {id!r}"}))
        for id in (1, "1", 2)
    }
    for id, forwarded in reversed(sent.items()):
        progress = {"progressToken": forwarded["params"]["_meta"]["progressToken"], "progress": 1}
        wire.server_says(method="notifications/progress", params=progress)
        wire.server_says(id=forwarded["id"], result=text(repr(id)))
        assert wire.client.next()["params"] == {"progressToken": f"token {id!r}", "progress": 1}
        reply = wire.client.next()
        assert (reply["id"], reply["result"]["content"][0]["text"]) == (id, repr(id))


def test_an_id_in_use_cannot_take_over_a_reply(wire):
    first = wire.forwarded(request("tools/list", id=7))
    assert "still in use" in wire.stopped(request("ping", id=7))["error"]["message"]
    wire.server_says(id=first["id"], result=TOOLS)
    assert len(wire.client.next()["result"]["tools"]) == 2


def test_cancellation_reaches_the_server_and_a_late_reply_is_dropped(hr, wire):
    sent = wire.forwarded(call(READ, MINA, "slow"))
    wire.cancel("slow")
    assert wire.server.next()["params"] == {"requestId": sent["id"]}
    wire.server_says(id=sent["id"], result=text("late"))
    assert wire.client.silent
    assert outcomes(hr) == ["cancelled"]


def test_a_revocation_binds_the_next_call(hr, wire):
    wire.served(call(READ, MINA), text("five"))
    remove_rows(hr.project(), [Relationship("user:dana", "head", "org:eng")], "test")
    assert refusal(wire.stopped(call(READ, MINA)))["reason"] == "not_related"


def test_an_ended_run_can_call_and_list_nothing(hr, wire):
    hr.gate().attach(wire.run.token).end()
    assert refusal(wire.stopped(call(READ, MINA)))["reason"] == "run_ended"
    assert wire.served(request("tools/list"), TOOLS)["tools"] == []


def test_with_the_store_unwritable_nothing_runs(hr, wire, caplog):
    with closing(sqlite3.connect(hr.home / "sayso.db", isolation_level=None)) as database:
        database.execute(
            "CREATE TRIGGER broken BEFORE INSERT ON records BEGIN SELECT RAISE(FAIL, 'full'); END"
        )
        assert refusal(wire.stopped(call(READ, MINA)))["reason"] == "error"
        assert "cannot be used: full" in caplog.text
        database.execute("DROP TRIGGER broken")
    assert wire.forwarded(call(READ, MINA))["method"] == "tools/call"


def test_with_the_policy_broken_nothing_runs(hr, wire):
    hr.extend_policy("roles: [\n")
    assert refusal(wire.stopped(call(READ, MINA)))["reason"] == "error"


def test_when_the_server_goes_every_call_gets_an_answer_and_an_outcome(hr, wire):
    wire.forwarded(call(READ, MINA))
    wire.lose_server("the MCP server exited")
    assert "the MCP server exited" in wire.client.next()["error"]["message"]
    assert "the MCP server exited" in wire.stopped(call(READ, MINA, 2))["error"]["message"]
    assert outcomes(hr) == ["the MCP server exited"]


def test_a_servers_question_is_answered_once_and_only_if_it_asked(wire):
    answer = {"jsonrpc": "2.0", "id": "q", "result": {"roots": []}}
    wire.send(answer)
    assert wire.server.silent
    wire.server_says(id="q", method="roots/list")
    assert wire.client.next()["method"] == "roots/list"
    wire.send(answer)
    wire.send(answer)
    assert wire.server.next() == answer
    assert wire.server.silent


def test_a_call_s_trace_is_recorded(wire, hr):
    trace = f"00-{'1' * 32}-{'2' * 16}-01"
    for given in (trace, "no trace"):
        wire.served(call("read_evaluation", MINA, _meta={"traceparent": given}), text("fine"))
    assert [each.get("traceparent") for each in hr.records("decision")] == [trace, None]
