"""An HTTP server may end a stream before its reply, and expect to be asked for the rest."""

import json
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from sayso.hosts.mcp.http_upstream import HttpServer
from sayso.hosts.mcp.messages import notification
from sayso.hosts.mcp.relay import Relay
from tests.mcp.wire import HELLO, MINA, STATELESS, End, call, outcomes, request, text

READ = call("read_evaluation", MINA)
CHANGED = notification("notifications/tools/list_changed", {})


def event(id, message=None, retry=1):
    return f"id: {id}\nretry: {retry}\ndata: {json.dumps(message) if message else ''}\n\n"


def answer(number, result):
    return {"jsonrpc": "2.0", "id": number, "result": result}


class Cut(str):
    """A stream whose connection breaks after this text."""


class Scripted(BaseHTTPRequestHandler):
    def do_POST(self):
        sent = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.posted += [(self.path, json.loads(sent)["method"])] if sent else []
        self.server.asked.append((self.command, self.headers["last-event-id"]))
        self.server.sessions.append(self.headers["mcp-session-id"])
        unasked = self.command != "POST" and self.server.only_posts
        step = self.server.script.pop(0) if self.server.script and not unasked else 405
        step, location = step if isinstance(step, tuple) else (step, "")
        status, body = (step, b"") if isinstance(step, int) else (200, step.encode())
        self.send_response(status)
        self.send_header("content-type", "text/event-stream")
        self.send_header("content-length", len(body) + isinstance(step, Cut))
        self.send_header("mcp-session-id", "theirs")
        self.send_header("location", location)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST

    def log_message(self, *_):
        pass


@pytest.fixture
def server(hr):
    """It gives the responses of its `script` in turn. `say` speaks to it through a relay."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Scripted) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        server.asked, server.sessions, server.client, run = [], [], End(), hr.run()
        server.posted, server.only_posts = [], False
        url = f"http://127.0.0.1:{server.server_port}/mcp"
        server.relay = Relay(partial(HttpServer, url, {}), run, server.client.send)
        server.say = partial(server.relay.from_client, run=run, send=server.client.send)
        yield server
        server.relay.close()
        server.shutdown()


@pytest.mark.parametrize("ending", [str, Cut])
def test_the_rest_of_a_stream_is_fetched_and_the_call_is_sent_once(hr, server, ending):
    rest = event("c", answer(9, text("another call's"))) + event("d", answer(1, text("done")))
    server.script = [ending(event("a")), 503, ending(event("b", CHANGED)), rest]
    server.say(READ)
    assert server.client.next() == CHANGED
    assert server.client.next()["result"] == text("done")
    assert server.asked == [("POST", None), ("GET", "a"), ("GET", "a"), ("GET", "b")]
    assert set(server.sessions[1:]) == {"theirs"}
    assert outcomes(hr) == ["success"]


@pytest.mark.parametrize(
    ("message", "script"),
    [
        (READ, [": no event has an id\n\n"]),
        (READ, [event("a"), 404]),
        (READ, [event("a"), 503, 503, 503]),
        (call("read_evaluation", MINA, _meta=STATELESS), [event("a")]),
    ],
    ids=["nothing to resume from", "refused", "failing", "stateless"],
)
def test_a_stream_that_cannot_be_resumed_fails_the_call(hr, server, message, script):
    server.script = [*script]
    server.say(message)
    assert "no answer" in server.client.next()["error"]["message"]
    assert len(server.asked) == len(script)
    assert outcomes(hr) == ["protocol error -32603"]


def test_a_cancelled_call_is_not_resumed(hr, server):
    server.script = [event("a", CHANGED, retry=1000)]
    server.say(READ)
    assert server.client.next() == CHANGED
    server.relay.cancel(READ["id"])
    server.relay.close()
    assert server.asked == [("POST", None)]
    assert outcomes(hr) == ["cancelled"]


def test_the_servers_own_stream_goes_on_where_it_ended_or_else_afresh(server):
    server.script = [event("a", answer(1, HELLO)), 202, event("b"), 400, event("c", CHANGED)]
    server.say(request("initialize", HELLO))
    assert server.client.next()["result"] == HELLO
    server.say({"jsonrpc": "2.0", "method": "notifications/initialized"})
    assert server.client.next() == CHANGED
    assert server.asked[2:5] == [("GET", None), ("GET", "b"), ("GET", None)]


def test_a_redirect_within_the_origin_is_followed(server):
    server.script = [(307, "/mcp/"), event("", answer(1, text("done")))]
    server.say(READ)
    assert server.client.next()["result"] == text("done")
    assert [path for path, _ in server.posted] == ["/mcp", "/mcp/"]


@pytest.mark.parametrize(
    ("status", "to", "posts"),
    [(307, "http://localhost:{port}/mcp", 1), (303, "/done", 1), (307, "/mcp", 6)],
    ids=["another origin", "already acted on", "endless"],
)
def test_other_redirects_are_explained(server, status, to, posts):
    server.script = [(status, to.format(port=server.server_port))] * 9
    server.say(READ)
    assert "redirect that Sayso does not follow" in server.client.next()["error"]["message"]
    assert len(server.posted) == posts


def test_a_401_names_the_variable_to_set(server):
    server.script = [401]
    server.say(READ)
    assert "SAYSO_MCP_TOKEN" in server.client.next()["error"]["message"]


def greeted(server, *later):
    server.only_posts = True
    server.script = [event("", answer(1, HELLO)), 202, event("", answer(2, {})), *later]
    server.say(request("initialize", HELLO))
    server.client.next()
    server.say({"jsonrpc": "2.0", "method": "notifications/initialized"})
    server.say(request("logging/setLevel", {"level": "info"}))
    server.client.next()
    return [method for _, method in server.posted]


def test_a_forgotten_session_is_started_again_unseen_by_the_client(hr, server):
    again = [event("", answer(1, HELLO)), 202, event("", answer(2, {}))]
    set_up = greeted(server, 404, *again, event("", answer(3, text("done"))))
    server.say(READ)
    assert server.client.next()["result"] == text("done")
    assert [method for _, method in server.posted[3:]] == ["tools/call", *set_up, "tools/call"]
    assert (server.client.silent, outcomes(hr)) == (True, ["success"])


def test_a_server_that_gives_no_new_session_is_lost(server):
    greeted(server, 404, 500)
    server.say(READ)
    assert "gave no new one" in server.client.next()["error"]["message"]
