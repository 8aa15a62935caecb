"""A server over time: policy changes, failures within a group, the webhook, and TLS."""

import asyncio
import base64
import hmac
import json
import queue
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from sayso import Gate
from sayso.base.errors import StoreError
from sayso.server import webhook
from sayso.server.group_commit import GroupCommit
from sayso.server.metrics import Metrics
from sayso.server.policy_reload import ReloadingPolicy
from sayso.server.settings import Settings
from tests.server.serving import eventually, serving
from tests.workspace import HR_POLICY, shell

READ = "evaluation.read", {"employeeId": 100, "period": "2026-H1"}
SECRET = base64.b64encode(b"k" * 32).decode()


def test_a_bad_policy_keeps_the_old_one_and_says_so(hr):
    with serving(hr) as server:
        run = server.gate().start("dana", "assistant")
        hr.extend_policy("denny: []\n")
        eventually(lambda: hr.records("policy_rejected"))
        assert run.authorize(*READ).allowed
        assert server.http.get("/readyz").json()["policy_stale"]
        assert "sayso_policy_stale 1.0" in server.http.get("/metrics").text
        assert "the old one stays in force" in server.log()
        assert "denny" in server.log()

        hr.write("sayso.yaml", HR_POLICY.replace("2026-H1, ", ""))
        eventually(lambda: run.authorize(*READ).reason == "condition_failed")
        assert not server.http.get("/readyz").json()["policy_stale"]


def test_half_a_saved_file_is_never_the_policy(hr):
    kept = ReloadingPolicy(hr.project())
    whole = kept.current()
    for text in (HR_POLICY.partition("deny:")[0], HR_POLICY, HR_POLICY):
        hr.write("sayso.yaml", text)
        kept.refresh()
        assert kept.current() is whole


@pytest.mark.parametrize("cause", ["`project` has changed", "cannot be read"])
def test_a_renamed_project_or_a_missing_file_keeps_the_policy(hr, cause):
    kept = ReloadingPolicy(hr.project())
    whole = kept.current()
    hr.extend_policy("project: another\n") if "project" in cause else hr.policy.unlink()
    kept.refresh()
    kept.refresh()
    assert kept.current() is whole
    assert cause in kept.problem


def commit_together(project, works):
    async def commit():
        groups = GroupCommit(project.store.write, Metrics())
        return await asyncio.gather(*map(groups.commit, works), return_exceptions=True)

    return asyncio.run(commit())


def test_one_failure_in_a_group_costs_the_others_nothing(hr):
    project = hr.project()

    def note(_):
        return project.record("note")

    def fail(_):
        project.record("note")
        project.store.database.run("INSERT INTO nothing VALUES (1)")

    first, failed, last = commit_together(project, [note, fail, note])
    assert isinstance(failed, StoreError)
    assert [record["id"] for record in hr.records("note")] == [first, last]


def test_a_group_that_does_not_commit_acknowledges_nobody(hr):
    project = hr.project()

    def spoil(_):
        with pytest.raises(StoreError):
            project.store.database.run("INSERT INTO nothing VALUES (1)")

    results = commit_together(project, [lambda _: project.record("note"), spoil])
    assert all(isinstance(result, StoreError) for result in results)
    assert hr.records("note") == []


@pytest.fixture
def receiver():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            listener.received.put((self.headers, body))
            self.send_response(listener.status)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as listener:
        listener.received, listener.status = queue.Queue(), 204
        listener.url = f"http://127.0.0.1:{listener.server_port}/hook"
        threading.Thread(target=listener.serve_forever, args=(0.02,), daemon=True).start()
        yield listener
        listener.shutdown()


def test_the_webhook_is_signed_and_holds_a_link_but_nothing_of_the_call(coding, receiver):
    env = {"SAYSO_WEBHOOK_URL": receiver.url, "SAYSO_WEBHOOK_SECRET": f"whsec_{SECRET}"}
    with serving(coding, env=env) as server:
        asked = server.gate().start("mina", "claude").authorize(*shell("git push hunter2 main"))
        headers, body = receiver.received.get(timeout=90)
    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
    signature = base64.b64encode(hmac.digest(b"k" * 32, signed, "sha256")).decode()
    assert headers["webhook-signature"] == f"v1,{signature}"
    data = json.loads(body)["data"]
    assert (data["link"], data["tier"]) == (f"{server.url}/requests/{asked.request}", "medium")
    assert data.pop("approvers")["people"] == ["mina"]
    assert set(data) == {"request", "project", "user", "agent", "tier", "risk", "expires", "link"}
    assert b"hunter2" not in body


def test_a_failed_webhook_is_tried_again_by_any_replica_and_then_no_more(coding, receiver):
    project = coding.project()
    settings = Settings(
        public_url="http://localhost", webhook_url=receiver.url, webhook_secret=SECRET
    )
    replicas = [webhook.Webhook(project, settings, Metrics()) for _ in range(2)]
    coding.run("mina", "claude", wait=0).authorize(*shell("npm test"))
    began = project.clock()
    for later, status, posts in ((0, 500, 1), (1, 204, 1), (20, 204, 2), (60, 204, 2)):
        project.clock, receiver.status = (lambda later=later: began + later), status
        for replica in replicas:
            replica.announce_due()
        assert receiver.received.qsize() == posts


def test_https_is_served_and_its_certificate_is_checked(hr, monkeypatch):
    certify = "openssl req -x509 -newkey ed25519 -nodes -keyout key.pem -out cert.pem"
    names = "-subj /CN=localhost -addext subjectAltName=DNS:localhost"
    subprocess.run(f"{certify} {names}".split(), check=True, capture_output=True)
    with serving(hr, "--tls-cert", "cert.pem", "--tls-key", "key.pem") as server:
        gate = Gate.connect(server.url, key=server.key())
        with pytest.raises(StoreError, match="CERTIFICATE_VERIFY_FAILED"):
            gate.start("dana", "assistant")
        monkeypatch.setenv("SSL_CERT_FILE", "cert.pem")
        assert gate.start("dana", "assistant").authorize(*READ).allowed
        gate.close()
