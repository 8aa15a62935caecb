"""The kinds of caller cannot be confused, and each secret can be revoked."""

import re

import pytest

from sayso import Gate, SaysoError
from sayso.gate.admin.keys import revoke_key
from sayso.server.api import OPERATIONS
from sayso.server.api.callers import Kind
from sayso.server.web import FOR_THE_SIGNED_IN
from sayso.store.people import People, Ticket
from tests.workspace import shell

READ = {"tool": "evaluation.read", "args": {"employeeId": 100, "period": "2026-H1"}}
ROW = {"user": "user:zoe", "relation": "head", "object": "org:legal"}


def session_for(server, name):
    project = server.workspace.project()
    ticket = Ticket(name, project.clock() + 600, {"origin": server.url})
    return People(project.store.database).issue("session", ticket, project.clock())


def test_each_route_takes_only_its_kinds_of_bearer(server):
    key = server.key()
    bearers = {
        Kind.APPLICATION: key,
        Kind.RUN: server.gate(key).start("dana", "assistant").token,
        "session": session_for(server, "dana"),
        "made-up key": "sayso_key_" + "a" * 43,
        "made-up token": "sayso_run_" + "a" * 43,
    }
    for operation in OPERATIONS:
        for kind, bearer in bearers.items():
            reply = server.call(f"{operation.method} {operation.path}", bearer, {})
            assert (reply.status_code != 401) == (kind in operation.kinds), (operation.path, kind)


def test_only_a_session_opens_the_pages_and_it_opens_no_api(server):
    key, session = server.key(), session_for(server, "dana")
    token = server.gate(key).start("dana", "assistant").token
    cookie = f"sayso-session-{server.port}="
    for method, path, _ in FOR_THE_SIGNED_IN:
        for secret in (key, token):
            route = f"{method} {re.sub('{.*?}', 'x', path)}"
            headers = {"host": "localhost", "origin": server.url, "cookie": cookie + secret}
            reply = server.call(route, secret, **headers)
            assert reply.status_code == 401, route
    signed_in = {"cookie": cookie + session, "host": f"localhost:{server.port}"}
    assert server.http.get("/rules", headers=signed_in).status_code == 200
    assert server.http.get("/v1/runs", headers=signed_in).status_code == 401


def test_a_run_token_gets_only_the_agents_view(server):
    token = server.gate().start("joon", "assistant").token
    for route in ("POST /v1/check", "POST /v1/authorize"):
        replies = [
            server.call(route, token, READ | {"args": READ["args"] | {"employeeId": number}}).json()
            for number in (100, 999)
        ]
        for reply in replies:
            reply.pop("id", None)
        assert replies[0] == replies[1]
        assert replies[0]["reason"] == "not_related"
        assert set(replies[0]) == {"verdict", "reason", "message", "tier", "exceptions"}


def test_only_an_unlimited_key_adds_the_evidence(server):
    token = server.gate().start("dana", "assistant").token

    def beside(key):
        return server.call("POST /v1/authorize", token, READ, **{"sayso-key": key})

    assert "user:dana head org:eng" in beside(server.key()).text
    assert "checks" not in beside(server.key(users=("dana",))).json()
    assert beside(token).status_code == 401


def test_a_run_token_cannot_loosen_its_mode(server):
    key = server.key()
    token = server.gate(key).start("dana", "assistant").token

    def verdict(tool, headers=(), **modes):
        body = {"tool": tool, "args": READ["args"], "cwd": "/", **modes}
        body["machine"] = [{"ask": "resolve", "of": ["/"], "answer": "/"}]
        return server.call("POST /v1/authorize", token, body, **dict(headers)).json()["verdict"]

    assert verdict("evaluation.write", host_mode="auto", mode="auto") == "ask"
    assert verdict("evaluation.read", host_mode="ask-all") == "ask"
    assert verdict("evaluation.write", {"sayso-key": key}, host_mode="auto") == "allow"


def test_a_limited_key_keeps_to_its_users_and_agents(server):
    key = server.key(users=("mina",), agents=("assistant",))
    gate, other = server.gate(key), server.gate().start("dana", "assistant")
    own = gate.start("mina", "assistant")
    for who in (("dana", "assistant"), ("mina", "claude")):
        with pytest.raises(SaysoError, match="does not start runs for that user and agent"):
            gate.start(*who)
    listed = {run["id"] for run in server.call("GET /v1/runs", key).json()}
    assert own.id in listed
    assert other.id not in listed
    assert server.call("POST /v1/runs/end", key, {"id": other.id}).status_code == 403
    assert server.call("POST /v1/relationships", key, {"add": [ROW]}).status_code == 403


def test_a_limited_key_vouches_for_no_context(server):
    with pytest.raises(SaysoError, match="no context"):
        server.gate(server.key(users=("mina",))).start("mina", "assistant", context={"mfa": True})


def test_a_run_cannot_spend_another_agents_approval_by_naming_a_child_after_it(server, user):
    gate = server.gate()
    claude, codex = gate.start(user, "claude"), gate.start(user, "codex")
    server.workspace.approve(claude.authorize(*shell("npm test")).request)
    child = Gate.connect(server.address).attach(codex.token).child("claude")
    assert child.authorize(*shell("npm test")).verdict == "ask"
    assert claude.authorize(*shell("npm test")).allowed


def test_a_leader_takes_a_key_made_for_it(server, user):
    with pytest.raises(SaysoError, match="--leaders"):
        server.gate().start(user, "lead")
    assert not [record for record in server.workspace.records() if record.get("user") == user]
    leader = server.gate(server.key(leaders=True)).start(user, "lead")
    assert server.call("GET /v1/run", leader.token).json()["leader"]
    assert not server.call("GET /v1/run", leader.child("lead").token).json()["leader"]


def test_revoking_a_key_ends_its_runs_and_their_children(server, user):
    key = server.key(user)
    run, other = (
        server.gate(key).start("dana", "assistant"),
        server.gate().start("dana", "assistant"),
    )
    child = Gate.connect(server.address).attach(run.child().token)
    assert child.authorize(**READ).allowed
    assert run.authorize(**READ).allowed
    assert revoke_key(server.workspace.project(), user, "pat") == 1
    assert child.authorize(**READ).reason == "run_ended"
    assert "revoked" in run.authorize(**READ).message
    assert server.call("POST /v1/runs", key, {"user": "a", "agent": "b"}).status_code == 401
    assert other.authorize(**READ).allowed


def test_an_expired_key_opens_nothing(server):
    assert server.call("GET /v1/runs", server.key(lifetime=600)).status_code == 200
    assert server.call("GET /v1/runs", server.key(lifetime=1e-6)).status_code == 401


def test_no_secret_is_stored_or_logged(server):
    key = server.key()
    run = server.gate(key).start("dana", "claude")
    assert run.authorize(*shell(f"echo {key} {run.token}")).id
    stored = b"".join(path.read_bytes() for path in server.workspace.home.iterdir())
    assert run.id.encode() in stored
    for secret in (key, run.token):
        assert secret.encode() not in stored + server.log().encode()


def test_one_run_learns_nothing_of_anothers_calls(server, user):
    gate = server.gate()
    theirs, mine = gate.start(user, "claude"), gate.start("mina", "claude")
    asked, allowed = theirs.authorize(*shell("npm test")), theirs.authorize(*shell("ls"))
    assert not theirs.wait(asked.request)
    assert mine.wait(asked.request) == mine.wait("req-0000000000")
    assert server.call("POST /v1/finish", mine.token, {"decision": allowed.id}).status_code == 403
    assert server.call("POST /v1/finish", theirs.token, {"decision": asked.id}).status_code == 403
    assert server.call("POST /v1/finish", theirs.token, {"decision": allowed.id}).status_code == 200
