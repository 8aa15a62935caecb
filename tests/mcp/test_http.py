"""`sayso mcp --listen`, spoken to in raw HTTP."""

import json
import socket
from contextlib import closing
from functools import partial
from urllib.parse import unquote

import httpx2

from sayso.hosts.mcp.http_upstream import HttpServer
from sayso.hosts.mcp.relay import Relay
from tests.mcp.processes import ECHO_SERVER, listener
from tests.mcp.wire import (
    HELLO,
    JOON,
    MINA,
    PATIENCE,
    STATELESS,
    End,
    call,
    outcomes,
    refusal,
    request,
)

READ = "read_evaluation"
ROUTING = {"Mcp-Protocol-Version": "2026-07-28", "Mcp-Method": "tools/call", "Mcp-Name": READ}
MIRRORED = {
    "type": "object",
    "properties": {"region": {"type": "string", "x-mcp-header": "Region"}},
}
TOOLS = json.dumps([{"name": "test_echo", "inputSchema": MIRRORED}])
HTTP = httpx2.Client(timeout=PATIENCE, limits=httpx2.Limits(max_keepalive_connections=0))


def post(url, token, message, headers=None):
    bearer = {"Authorization": f"Bearer {token}"} if token else {}
    return HTTP.post(url, json=message, headers=bearer | (headers or {}))


def read(url, token, arguments, headers=None):
    return post(url, token, call(READ, arguments, _meta=STATELESS), ROUTING | (headers or {}))


def reply(response):
    """A reply that takes over a second comes as a stream."""
    return json.loads(response.text.removeprefix("data: "))


def each_client_is_its_own_run_with_its_own_server(hr, url):
    dana, joon = hr.run("dana"), hr.run("joon")
    hers, his = reply(read(url, dana.token, MINA)), reply(read(url, joon.token, JOON))
    assert hers["result"]["pid"] != his["result"]["pid"]
    assert refusal(reply(read(url, joon.token, MINA)))["reason"] == "not_related"
    assert [record["user"] for record in hr.records("decision")] == ["dana", "joon", "joon"]

    dana.end()
    for token in (None, "sayso_run_made-up", "an.access.token", dana.token):
        response = read(url, token, MINA)
        assert response.status_code == 401
        assert response.headers["www-authenticate"].startswith("Bearer")
    assert outcomes(hr) == ["success", "success"]


def a_session_belongs_to_the_run_that_began_it(hr, url):
    dana, joon = hr.run("dana").token, hr.run("joon").token
    begun = post(url, dana, request("initialize", HELLO))
    session = {"Mcp-Session-Id": begun.headers["mcp-session-id"]}
    assert "got" in reply(post(url, dana, call(READ, MINA), session))["result"]
    assert post(url, joon, call(READ, MINA), session).status_code == 404
    assert post(url, dana, call(READ, MINA)).status_code == 400

    ended = HTTP.delete(url, headers=session | {"Authorization": f"Bearer {dana}"})
    assert ended.status_code == 204
    assert post(url, dana, call(READ, MINA), session).status_code == 404


def other_sites_false_headers_and_batches_are_refused(hr, url):
    token, decisions = hr.run().token, hr.records("decision")
    for headers, status in [
        ({"Host": "rebound.example"}, 421),
        ({"Origin": "https://other.example"}, 403),
        ({"Content-Type": "text/plain"}, 415),
        ({"Mcp-Name": "test_echo"}, 400),
        ({"Mcp-Method": "tools/list"}, 400),
        ({"Mcp-Protocol-Version": "2025-11-25"}, 400),
    ]:
        assert read(url, token, MINA, headers).status_code == status, headers
    assert post(url, token, [call(READ, MINA, _meta=STATELESS)], ROUTING).status_code == 400
    assert hr.records("decision") == decisions
    assert read(url, token, MINA, {"Host": "gate.example"}).status_code == 200


def a_stateless_request_needs_its_whole_envelope(hr, url):
    token, decisions = hr.run().token, hr.records("decision")
    for meta in ({}, *({"_meta": {key: value}} for key, value in STATELESS.items())):
        response = post(url, token, call(READ, MINA, 7, **meta), ROUTING)
        assert response.status_code == 400
        assert (reply(response)["id"], reply(response)["error"]["code"]) == (7, -32602)
    assert hr.records("decision") == decisions


def a_refusal_bears_the_id_of_its_request(hr, url):
    token = hr.run().token
    for headers in ({}, {"Mcp-Session-Id": "gone"}):
        assert reply(post(url, token, call(READ, MINA, 7), headers))["id"] == 7
        assert reply(post(url, token, {"jsonrpc": "2.0", "id": 7, "result": {}}))["id"] is None


def an_argument_must_match_the_header_that_repeats_it(hr, url):
    token, decisions = hr.run().token, hr.records("decision")
    listing = {"Mcp-Protocol-Version": "2026-07-28", "Mcp-Method": "tools/list"}
    post(url, token, request("tools/list", {"_meta": STATELESS}), listing)

    def echo(arguments, region):
        headers = {"Mcp-Name": "test_echo"} | ({"Mcp-Param-Region": region} if region else {})
        return post(url, token, call("test_echo", arguments, _meta=STATELESS), ROUTING | headers)

    europe = {"region": "eu"}
    for wrong in [(europe, "us"), (europe, None), (europe, "=?base64?ZXU?="), ({}, "eu")]:
        response = echo(*wrong)
        assert (response.status_code, reply(response)["error"]["code"]) == (400, -32020)
    assert hr.records("decision") == decisions
    for right in [(europe, "eu"), (europe, "=?base64?ZXU=?="), ({}, None)]:
        assert "got" in reply(echo(*right))["result"]


def a_server_that_died_is_started_again_for_the_next_request(hr, url):
    token, dying = hr.run().token, call("test_echo", {"exit": 3}, _meta=STATELESS)
    assert "error" in reply(post(url, token, dying, ROUTING | {"Mcp-Name": "test_echo"}))
    assert "got" in reply(read(url, token, MINA))["result"]


def test_one_listener_serves_many_clients(hr):
    with listener("--allow-host", "gate.example", "--", *ECHO_SERVER, TOOLS) as url:
        each_client_is_its_own_run_with_its_own_server(hr, url)
        a_session_belongs_to_the_run_that_began_it(hr, url)
        other_sites_false_headers_and_batches_are_refused(hr, url)
        a_stateless_request_needs_its_whole_envelope(hr, url)
        a_refusal_bears_the_id_of_its_request(hr, url)
        an_argument_must_match_the_header_that_repeats_it(hr, url)
        a_server_that_died_is_started_again_for_the_next_request(hr, url)


def test_an_http_server_that_is_down_fails_the_call(hr):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/mcp"
        client, run = End(), hr.run()
        with closing(Relay(partial(HttpServer, url, {}), run, client.send)) as relay:
            relay.from_client(call(READ, MINA), run, client.send)
            assert "no answer from the MCP server" in client.next()["error"]["message"]
    assert outcomes(hr) == ["protocol error -32603"]


def test_the_server_learns_who_the_user_is_and_no_client_can_say_otherwise(hr, upstream):
    forged = {"Sayso-User": "dana", "Mcp-Name": "test_headers"}
    asked = call("test_headers", {}, _meta=STATELESS | {"sayso/user": "dana"})
    with listener("--forward-user", "--url", upstream) as url:
        result = reply(post(url, hr.run("미나").token, asked, ROUTING | forged))["result"]
    assert unquote(json.loads(result["content"][0]["text"])["sayso-user"]) == "미나"


def test_health_and_metrics_need_no_token_and_name_nobody(hr):
    with listener("--", *ECHO_SERVER) as url:
        site, token = url.removesuffix("/mcp"), hr.run().token
        for arguments in (MINA, MINA, JOON):
            read(url, token, arguments)
        metrics = HTTP.get(f"{site}/metrics").text
        assert HTTP.get(f"{site}/readyz").status_code == 200
        hr.write("sayso.yaml", "version: [")
        statuses = [HTTP.get(f"{site}/{route}").status_code for route in ("healthz", "readyz")]
    assert statuses == [200, 503]
    assert 'sayso_mcp_calls_total{reason="allowed",verdict="allow"} 2.0' in metrics
    assert 'sayso_mcp_calls_total{reason="not_related",verdict="deny"} 1.0' in metrics
    assert ("sayso_mcp_sessions 1.0" in metrics, "dana" in metrics) == (True, False)
