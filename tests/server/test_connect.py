"""`Gate.connect` has the library's interface, and whatever goes wrong on the way is a denial."""

import asyncio
import os
import socket
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from sayso import Answer, Denied, Gate, Run, SaysoError
from sayso.gate.approvals.listeners import listening
from tests.server.serving import eventually, serving
from tests.workspace import shell

READ = "evaluation.read", {"employeeId": 100, "period": "2026-H1"}


def open_request(server, user):
    project = server.workspace.project()
    sql = "SELECT id FROM requests WHERE user_name = ? AND state = 'open'"
    return eventually(lambda: project.store.database.row(sql, (user,)))[0]


def test_a_guarded_tool_runs_or_is_denied_and_both_are_recorded(server):
    gate = server.gate()

    @gate.tool("evaluation.read")
    def read_evaluation(employeeId, period="2026-H1"):
        return "excellent"

    with gate.start("dana", "assistant") as run:
        assert read_evaluation(100) == "excellent"
        with pytest.raises(Denied) as denied:
            read_evaluation(200)
    assert denied.value.decision.reason == "not_related"
    assert run.authorize(*READ).reason == "run_ended"
    events = [each["event"] for each in server.workspace.records() if each.get("run") == run.id]
    assert events == ["run_started", "decision", "result", "decision", "run_ended", "decision"]


def test_scope_context_and_children_cross_the_wire(server):
    gate = server.gate()
    offshore = gate.start("dana", "assistant", context={"region": "offshore"})
    assert offshore.child().check(*READ).reason == "policy_denied"
    run = gate.start("dana", "assistant", scope=["evaluation:read"], lifetime="5m")
    assert run.usable(["evaluation.read", "evaluation.write", "nothing"]) == ["evaluation.read"]
    assert asyncio.run(run.child().authorize_async(*READ)).allowed
    with pytest.raises(SaysoError, match="can only narrow"):
        run.child(scope=["evaluation:write"])


def test_a_result_is_filtered_even_for_a_bare_run_token(server):
    token = server.gate().start("dana", "assistant").token
    run = Gate.connect(server.address).attach(token)
    hits = {"hits": [{"employeeId": 100}, {"employeeId": 200}], "total": 2}
    decision = run.authorize("evaluation.search", {"id": uuid.uuid4()})
    assert run.filter(decision, hits) == {"hits": [{"employeeId": 100}]}


@pytest.mark.parametrize("value", ["a\0b", "\ud800", float("nan"), object()], ids=range(4))
def test_arguments_that_cannot_be_sent_are_a_recorded_refusal(server, value):
    decision = server.gate().start("dana", "assistant").authorize("evaluation.search", {"q": value})
    assert (decision.reason, bool(decision.id)) == ("invalid_arguments", True)


def test_a_call_waits_for_the_answer_and_spends_it_once(server, user):
    run = server.gate().start(user, "claude")
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(run.authorize, *shell("npm test"), wait=90)
        server.workspace.approve(open_request(server, user))
        assert waiting.result().approval == "HUMAN_APPROVED"
    again = run.authorize(*shell("npm test"))
    assert f"{server.url}/requests/{again.request}" in again.message


def test_by_default_it_waits_only_while_an_inbox_is_open(server, user):
    run = server.gate(wait=None).start(user, "claude")
    assert run.authorize(*shell("npm test")).verdict == "ask"
    with listening(server.workspace.project().store, user), ThreadPoolExecutor() as pool:
        waiting = pool.submit(run.authorize, *shell("npm test"))
        eventually(lambda: sum(r.get("run") == run.id for r in server.workspace.records()) == 3)
        server.workspace.approve(open_request(server, user), Answer.no())
        assert waiting.result().reason == "rejected"


def test_of_many_racing_calls_one_gets_the_approval(server, user):
    run = server.gate().start(user, "claude")
    server.workspace.approve(run.authorize(*shell("npm test")).request)
    with ThreadPoolExecutor(12) as pool:
        decisions = list(pool.map(lambda _: run.authorize(*shell("npm test")), range(12)))
    assert sorted(decision.verdict for decision in decisions) == ["allow", *["ask"] * 11]


def test_an_exception_is_requested_and_opened_only_by_a_person(server, user):
    run = server.gate().start(user, "assistant")
    asked = run.request_exception("same-branch", "main", "a hotfix")
    assert f"/requests/{asked.request}" in asked.message
    assert server.call("GET /v1/exceptions", run.token).json()[0]["request"] == asked.request
    for action in ("approve", "escalate"):
        reply = server.call(f"POST /v1/exceptions/{action}", run.token, {"request": asked.request})
        assert "only a person, or a leader" in reply.json()["error"]
    assert not run.exception_is_open("same-branch", "main")
    server.workspace.approve(asked.request)
    assert run.exception_is_open("same-branch", "main")


def test_relationships_bind_the_next_call(server, user):
    key = server.key()
    run, row = server.gate(key).start(user, "assistant"), {"relation": "head", "object": "org:web"}
    row["user"] = f"user:{user}"

    def write(method, **body):
        return server.call(f"{method} /v1/relationships", key, body)

    assert write("POST", add=[row, row | {"relation": "boss"}]).status_code == 400
    assert run.authorize(*READ).reason == "not_related"
    assert write("POST", add=[row]).json() == {"added": 1, "removed": 0, "unchanged": 0}
    assert run.authorize(*READ).allowed
    assert write("POST", remove=[row]).json()["removed"] == 1
    assert run.authorize(*READ).reason == "not_related"

    write("PUT", source=user, relationships=[row])
    assert write("PUT", source=user, relationships=[]).status_code == 403
    assert write("PUT", source=user, relationships=[], dry_run=True).json()["removed"] == 1
    assert run.authorize(*READ).allowed
    write("PUT", source=user, relationships=[], force=True)
    assert run.authorize(*READ).reason == "not_related"


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_does_not_share_a_connection(server):
    run = server.gate().start("dana", "assistant")
    reading = {os.getpid(): 100}
    child = os.fork()
    employee = reading.get(os.getpid(), 200)
    try:
        verdicts = {
            run.check(READ[0], READ[1] | {"employeeId": employee}).reason for _ in range(40)
        }
    finally:
        if child == 0:
            os._exit(verdicts != {"not_related"})
    assert (verdicts, os.waitpid(child, 0)[1]) == ({"allowed"}, 0)


def test_a_killed_server_denies_and_has_lost_nothing_that_it_acknowledged(hr):
    acknowledged = []

    def call_until_denied():
        while (decision := run.authorize(*READ)).allowed:
            acknowledged.append(decision.id)
        return decision

    with serving(hr) as server, ThreadPoolExecutor(8) as pool:
        run = server.gate().start("dana", "assistant")
        callers = [pool.submit(call_until_denied) for _ in range(8)]
        try:
            eventually(lambda: len(acknowledged) > 100)
        finally:
            server.kill()
        assert all("cannot be reached" in caller.result().message for caller in callers)
    assert set(acknowledged) <= {record["id"] for record in hr.records("decision")}
    assert hr.sayso("audit", "verify").returncode == 0


def moved_to(run, port, timeout=30):
    return Run(Gate.connect(f"http://127.0.0.1:{port}", timeout=timeout), run._handle, owned=False)


def test_a_silent_server_denies(server):
    run = server.gate().start("dana", "assistant")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        decision = moved_to(run, silent.getsockname()[1], 0.2).authorize(*READ)
    assert (decision.verdict, decision.reason) == ("deny", "error")


ALLOW = b'{"verdict": "allow", "reason": "allowed"}'


@pytest.mark.parametrize(
    ("status", "body"),
    [(200, b"<html>"), (200, b"{}"), (200, ALLOW[:-1]), (502, ALLOW), (307, b"")],
)
def test_an_answer_that_is_not_a_decision_denies(server, status, body):
    class Stranger(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            self.send_response(status)
            self.send_header("location", f"{server.address}/v1/authorize")
            self.end_headers()
            self.wfile.write(body)

    run = server.gate().start("dana", "assistant")
    with HTTPServer(("127.0.0.1", 0), Stranger) as stranger:
        threading.Thread(target=stranger.handle_request, daemon=True).start()
        assert "not as Sayso" in moved_to(run, stranger.server_port).authorize(*READ).message


@pytest.mark.parametrize(
    "url", ["sayso.example", "ftp://x", "http://a:b@x", "http://x:y", "http://"]
)
def test_a_bad_address_is_named(url):
    with pytest.raises(SaysoError, match="is not a web address"):
        Gate.connect(url)
