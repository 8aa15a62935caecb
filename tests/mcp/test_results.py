"""Results that hold many people's data."""

import json

from sayso.gate.admin.relationships import remove_rows
from sayso.relations.relationship import Relationship
from tests.mcp.wire import call, request, text

SEARCH = call("evaluation.search", {})
HERS = {"employeeId": 100, "comment": "훌륭함"}
HIS = {"employeeId": 200, "comment": "hidden"}
FOUND = {"hits": [HERS, HIS], "total": 2, "best": "hidden"}
KEPT = {"hits": [HERS]}


def counts(hr):
    return [(record["kept"], record["dropped"]) for record in hr.records("result_filtered")]


def test_the_result_is_made_afresh_from_what_the_user_may_see(hr, wire):
    given = text("hidden") | {"structuredContent": FOUND, "_meta": {"debug": "hidden"}}
    result = wire.served(SEARCH, given)
    assert result["structuredContent"] == json.loads(result["content"][0]["text"]) == KEPT
    assert "hidden" not in json.dumps(result)
    assert counts(hr) == [(1, 1)]


def test_json_given_only_as_text_is_filtered_too(wire):
    result = wire.served(SEARCH, text(json.dumps(FOUND)))
    assert result["content"] == text(json.dumps(KEPT, ensure_ascii=False))["content"]
    assert "structuredContent" not in result


def test_an_item_that_names_nobody_or_also_a_stranger_is_dropped(hr, wire):
    ids = (None, [], "*", "100#account", 100.0, True, {"id": 100}, [100, 200])
    odd = [*({"employeeId": id} for id in ids), {}, "100", None, [HERS, HIS]]
    result = wire.served(SEARCH, {"structuredContent": {"hits": [HERS, *odd]}})
    assert result["structuredContent"] == KEPT
    assert counts(hr) == [(1, len(odd))]


def test_a_result_that_cannot_be_read_is_withheld(hr, wire):
    unreadable = [
        text("Joon: hidden"),
        text('{"hits": ["hidden"], "hits": []}'),
        {"content": text(json.dumps(FOUND))["content"] * 2},
        {"structuredContent": {"rows": [HIS]}},
        {"structuredContent": {"hits": HIS}},
        {"resultType": "input_required", "inputRequests": {"which": HIS}},
        ["hidden"],
    ]
    for given in unreadable:
        result = wire.served(SEARCH, given)
        assert result["isError"] and "withheld" in result["content"][0]["text"]
        assert "hidden" not in json.dumps(result)
    assert len(hr.records("result_withheld")) == len(unreadable)


def test_the_text_of_a_failure_is_withheld(wire):
    assert "hidden" not in json.dumps(wire.served(SEARCH, text("hidden") | {"isError": True}))
    wire.server_says(id=wire.forwarded(SEARCH)["id"], error={"code": 1, "message": "hidden"})
    assert "withheld" in wire.client.next()["result"]["content"][0]["text"]


def test_the_filter_uses_the_rights_of_the_moment_that_the_result_comes(hr, wire):
    sent = wire.forwarded(SEARCH)
    remove_rows(hr.project(), [Relationship("user:dana", "head", "org:eng")], "test")
    wire.server_says(id=sent["id"], result={"structuredContent": FOUND})
    assert wire.client.next()["result"]["structuredContent"] == {"hits": []}


def test_progress_logs_and_questions_do_not_go_round_the_filter(wire):
    log = {"method": "notifications/message", "params": {"level": "info", "data": "hidden"}}
    wire.server_says(**log)
    assert wire.client.next()["params"] == log["params"]

    sent = wire.forwarded(call("evaluation.search", {}, _meta={"progressToken": "p"}))
    progress = {"progressToken": sent["params"]["_meta"]["progressToken"], "message": "hidden"}
    wire.server_says(method="notifications/progress", params=progress)
    wire.server_says(**log)
    wire.server_says(id="q", method="elicitation/create", params={"message": "hidden"})
    assert wire.client.silent
    assert "error" in wire.server.next()


def test_the_server_may_ask_again_after_a_search_unless_it_could_still_be_running(wire):
    wire.served(SEARCH, {"structuredContent": FOUND})
    wire.server_says(id="q1", method="elicitation/create", params={})
    assert wire.client.next()["id"] == "q1"
    wire.forwarded(SEARCH)
    wire.cancel(SEARCH["id"])
    wire.server_says(id="q2", method="elicitation/create", params={})
    assert wire.client.silent


def test_the_server_may_ask_again_once_a_cancelled_search_has_had_time_to_stop(wire, monkeypatch):
    monkeypatch.setattr("sayso.hosts.mcp.admitted.WINDING_DOWN", 0)
    wire.forwarded(SEARCH)
    wire.cancel(SEARCH["id"])
    wire.server_says(id="q", method="elicitation/create", params={})
    assert wire.client.next()["id"] == "q"


def test_a_filtered_tool_is_listed_without_the_schema_that_it_no_longer_fits(wire):
    tools = [{"name": n, "outputSchema": {}} for n in ("evaluation.search", "read_evaluation")]
    listed = wire.served(request("tools/list"), {"tools": tools})["tools"]
    assert ["outputSchema" in tool for tool in listed] == [False, True]


def test_a_field_is_hidden_in_both_forms_of_a_result(hr, connect):
    hr.edit_policy(
        "relation: evaluation_viewer}\n  file",
        "relation: evaluation_viewer, fields: {pay: boss}}\n  file",
    )
    found = {"hits": [{"employeeId": 100, "pay": 70}]}
    result = text(json.dumps(found)) | {"structuredContent": found}
    for user, expected in (("dana", found), ("mina", {"hits": [{"employeeId": 100}]})):
        shown = connect(user).served(call("evaluation.search", {}), result)
        assert shown["structuredContent"] == json.loads(shown["content"][0]["text"]) == expected
