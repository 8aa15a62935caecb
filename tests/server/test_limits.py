"""What the server refuses at the door, and what it tells an operator."""

import asyncio
import select
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
import uvicorn
from prometheus_client.parser import text_string_to_metric_families
from starlette.responses import PlainTextResponse

from sayso.server import connections
from tests.workspace import shell

RUN = {"user": "dana", "agent": "assistant"}


@pytest.mark.parametrize(
    ("host", "path", "status"),
    [
        ("gate.internal:8600", "/openapi.json", 200),
        ("[::1]:8600", "/openapi.json", 200),
        ("evil.example", "/openapi.json", 421),
        ("evil.example", "/sign-in", 421),
        ("evil.example", "/healthz", 421),
        ("localhost.evil.example", "/v1/run", 421),
        ("localhost:80@evil.example", "/sign-in", 421),
        ("192.0.2.7:8600", "/readyz", 200),
        ("192.0.2.7:8600", "/sign-in", 421),
    ],
)
def test_a_foreign_host_header_is_refused(server, host, path, status):
    assert server.http.get(path, headers={"host": host}).status_code == status


def test_a_cross_site_post_is_refused(server):
    key = server.key()
    for origin in ("https://evil.example", "null", "http://localhost:1"):
        assert server.call("POST /v1/runs", key, RUN, origin=origin).status_code == 403
    assert server.call("POST /v1/runs", key, RUN, origin=server.url).status_code == 200


@pytest.mark.parametrize("path", ["/sign-in", "/v1/run", "/static/base.css", "/nothing"])
def test_nothing_can_be_framed(server, path):
    headers = server.http.get(path).headers
    assert headers["x-frame-options"] == "DENY"
    assert "frame-ancestors 'none'" in headers["content-security-policy"]


def test_a_large_body_is_refused_however_it_is_sent(server):
    key = {"authorization": f"Bearer {server.key()}"}
    for content in (b" " * (2**20 + 1), iter([b" " * 2**19] * 3)):
        assert server.http.post("/v1/runs", content=content, headers=key).status_code == 413
    assert server.http.post("/sign-in", content=b" " * 2**19, headers=key).status_code == 413
    run = server.gate().start(**RUN)
    assert run.authorize("evaluation.search", {"q": "x" * 2**19}).allowed
    assert "limit of 1,048,576" in run.authorize("evaluation.search", {"q": "x" * 2**23}).message


def test_a_stranger_is_refused_before_the_body_is_read(server):
    with socket.create_connection(("127.0.0.1", server.port), 90) as connection:
        connection.sendall(
            b"POST /v1/runs HTTP/1.1\r\nhost: localhost\r\ncontent-length: 9\r\n\r\n"
        )
        assert connection.recv(12) == b"HTTP/1.1 401"


def test_endless_headers_are_cut_off(server):
    with socket.create_connection(("127.0.0.1", server.port), 90) as connection:
        connection.sendall(b"GET /healthz HTTP/1.1\r\nx: ".ljust(2**16 + 1, b"a"))
        assert connection.recv(12) == b"HTTP/1.1 400"


STALLS = {
    "silence": b"",
    "half the headers": b"GET / HTTP/1.1\r\nx: ",
    "half of the next request": b"GET / HTTP/1.1\r\n\r\n",
    "a body that nobody reads": b"POST / HTTP/1.1\r\ncontent-length: 999999\r\n\r\n",
}


@pytest.fixture
def impatient(monkeypatch):
    """A server that looks for stalls every tenth of a second, and takes five looks to reply."""

    async def slowly(scope, receive, send):
        await asyncio.sleep(0.5)
        await PlainTextResponse("done")(scope, receive, send)

    monkeypatch.setattr(connections, "_BETWEEN_LOOKS", 0.1)
    options = {"ws": "none", "lifespan": "off", "log_config": None, "timeout_keep_alive": 600}
    config = uvicorn.Config(slowly, http=connections.BoundedHttp, **options)
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listening, ThreadPoolExecutor(1) as pool:
        yield listening, lambda: pool.submit(server.run, [listening])
        server.should_exit = True


@pytest.mark.parametrize("stall", STALLS)
def test_a_stalled_request_is_cut_off_but_not_a_slow_reply_or_a_rest(impatient, stall):
    listening, start = impatient
    with socket.create_connection(listening.getsockname(), 90) as connection:
        connection.sendall(sent := STALLS[stall])
        start()
        if sent.endswith(b"\r\n\r\n"):
            assert any(b"done" in part for part in iter(lambda: connection.recv(999), b""))
            assert not select.select([connection], [], [], 0.5)[0]
            connection.sendall(b"GET /")
        assert connection.recv(999) == b""


BAD_BODIES = {
    "appears twice": b'{"user": "mina", "agent": "assistant", "user": "dana"}',
    "unknown field `scopes`": b'{"user": "dana", "agent": "assistant", "scopes": []}',
    "not valid JSON": b"user=dana",
    "nested more than": b"[" * 100_000,
    "not valid Unicode": b'{"user": "dana", "agent": "assistant", "label": "\\ud800"}',
    "UTF-8": '{"user": "dana"}'.encode("utf-16"),
    "$.label": b'{"user": "dana", "agent": "assistant", "label": "\\u0000"}',
    "$.lifetime": b'{"user": "dana", "agent": "assistant", "lifetime": -1}',
    "cannot be the name": b'{"user": "*", "agent": "assistant"}',
}


@pytest.mark.parametrize("cause", BAD_BODIES)
def test_a_bad_body_is_told_why(server, cause):
    headers = {"authorization": f"Bearer {server.key()}"}
    reply = server.http.post("/v1/runs", content=BAD_BODIES[cause], headers=headers)
    assert reply.status_code == 400
    assert cause in reply.json()["error"]


def test_open_requests_are_limited_for_each_user(server, user):
    gate = server.gate()
    run = gate.start(user, "claude")
    for number in range(100):
        run.request_exception("same-branch", f"branch-{number}")
    assert "100 requests already wait" in run.authorize(*shell("npm test")).message
    assert run.authorize(*shell("ls")).allowed
    assert gate.start(f"{user}-2", "claude").authorize(*shell("npm test")).verdict == "ask"


def test_metrics_count_recorded_decisions(server):
    def unmapped():
        families = text_string_to_metric_families(server.http.get("/metrics").text)
        return sum(
            sample.value
            for family in families
            for sample in family.samples
            if (sample.name, sample.labels.get("reason"))
            == ("sayso_decisions_total", "unmapped_tool")
        )

    run, before = server.gate().start(**RUN), unmapped()
    run.check("nothing")
    run.authorize("nothing")
    assert unmapped() == before + 1
    assert server.http.get("/readyz").json()["status"] == "ok"
