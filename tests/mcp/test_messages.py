"""The server gets what was checked, and nothing that it could read another way."""

import io
import json

import pytest

from sayso.hosts.mcp import messages, reading
from tests.mcp.wire import JOON, MINA, Wire, call, refusal, request

READ = "read_evaluation"
GOOD = json.dumps(call(READ, MINA, 7))


def changed(old, new):
    assert old in GOOD
    return GOOD.replace(old, new).encode("latin-1")


# The line, what the reply says, and the id that it bears.
STOPPED = {
    "argument twice": (changed('{"emp', '{"employeeId": 200, "emp'), "appears twice", 7),
    "twice, escaped": (changed('{"emp', '{"employee\\u0049d": 200, "emp'), "appears twice", 7),
    "method twice": (changed('"method"', '"method": "ping", "method"'), "appears twice", 7),
    "argument in two cases": (changed('{"emp', '{"EMPLOYEEID": 200, "emp'), "only in case", 7),
    "long s": (changed('"name"', '"argument\\u017f": {}, "name"'), "only in case", 7),
    "parameter in another case": (changed('"arguments"', '"Arguments"'), "not a parameter", 7),
    "method in another case": (changed('"method"', '"Method"'), "not a request", None),
    "batch": (f"[{GOOD}]".encode(), "batches", None),
    "two on a line": (f"{GOOD}\r{GOOD}".encode(), "not valid JSON", 7),
    "rounded by JavaScript": (changed("100", "9007199254740993"), "beyond 2^53", 7),
    "thousands of digits": (changed("100", "1" * 5000), "not valid JSON", 7),
    "infinite": (changed("100", "1e999"), "finite", 7),
    "NaN": (changed("100", "NaN"), "finite", 7),
    "deep": (changed("100", "[" * 200 + "]" * 200), "nested", 7),
    "very deep": (changed("100", "[" * 200_000 + "]" * 200_000), "nested", 7),
    "millions of values": (changed("100", f"[{'[],' * 1_100_000}0]"), "1,000,000 values", 7),
    "not UTF-8": (changed("2026-H1", "\xff"), "not UTF-8", 7),
    "cut short": (GOOD[:-9].encode(), "not valid JSON", 7),
    "null id": (changed('"id": 7', '"id": null'), "`id` must be", None),
    "boolean id": (changed('"id": 7', '"id": true'), "`id` must be", None),
    "a call that is also a reply": (changed('"id"', '"result": {}, "id"'), "not a key", 7),
    "name in a list": (changed(f'"{READ}"', f'["{READ}"]'), "must be a string", 7),
    "arguments as text": (changed(json.dumps(MINA), '"{}"'), "must be an object", 7),
    "unknown method": (changed("tools/call", "tools/Call"), "does not pass", 7),
    "not an object": (b"7", "not a JSON-RPC", None),
}


@pytest.fixture
def wire(hr):
    return Wire(hr.run(), stateless=False)


@pytest.mark.parametrize("name", STOPPED)
def test_a_doubtful_message_goes_no_further(wire, name):
    line, cause, id = STOPPED[name]
    wire.send_line(line)
    reply = wire.client.next()
    assert cause in reply["error"]["message"]
    assert reply["id"] == id
    assert wire.server.silent


def test_a_byte_order_mark_and_a_carriage_return_change_nothing(wire):
    wire.send_line(b"\xef\xbb\xbf" + GOOD.encode() + b"\r\n")
    assert wire.server.next()["params"] == {"name": READ, "arguments": MINA}


def test_punctuation_in_text_does_not_count_as_values(wire):
    arguments = {"a": "\\", "content": '"[,{\\' * 2_100_000}
    assert wire.forwarded(call("test_echo", arguments))["params"]["arguments"] == arguments


def test_a_call_cannot_pass_as_a_notification(hr, wire):
    posing = call(READ, JOON)
    del posing["id"]
    wire.send(posing)
    assert wire.server.silent
    wire.send(posing | {"method": "notifications/initialized"})
    assert wire.server.next() == {"jsonrpc": "2.0", "method": "notifications/initialized"}


def test_what_the_policy_cannot_see_does_not_reach_the_server(wire):
    meta = {"acme/actAs": "joon", "traceparent": "00-1-2-01"}
    sent = wire.forwarded(call(READ, MINA, _meta=meta))
    assert sent["params"]["_meta"] == {"traceparent": "00-1-2-01"}
    assert "params" not in wire.forwarded(request("ping", {"name": READ}, id=2))


@pytest.mark.parametrize("period", ["2026-H1\0", "\ud800"], ids=["NUL", "half a character"])
def test_text_that_readers_cut_differently_is_refused(wire, period):
    reply = wire.stopped(call(READ, MINA | {"period": period}))
    assert refusal(reply)["reason"] == "invalid_arguments"


@pytest.mark.parametrize(
    "value", ["평가\u2028\u2029\r\n\x85\x1c\\", "cut \ud83d", 2**70, 1.0, 1e22]
)
def test_a_message_is_sent_unchanged_and_on_one_line(value):
    [line] = messages.encode({"value": value}).decode().splitlines()
    assert repr(json.loads(line)["value"]) == repr(value)


@pytest.mark.parametrize(
    ("shape", "id"),
    [
        ('{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"id":1,"a":"%s"}}', 7),
        ('{"method":"tools/call","params":{"id":1,"a":"%s"},"jsonrpc":"2.0","id":"x"}', "x"),
        ('{"method":"tools/call","params":{"id":1,"a":"%s","b":{"id":2}}}', None),
    ],
    ids=["id first", "id last", "only an argument's id"],
)
def test_a_line_past_the_limit_is_skipped_but_for_its_id(monkeypatch, shape, id):
    monkeypatch.setattr(reading, "MAX_MESSAGE_SIZE", 1000)
    stream = io.BytesIO(f"{shape % ('x' * 3_000_000)}\n\n{GOOD}\n".encode())
    assert list(reading.lines(stream)) == [reading.Oversized(id), f"{GOOD}\n".encode()]
