"""Access tokens from a real OpenID Connect provider."""

import base64
import json
import time

import pytest

from sayso import Gate, SaysoError
from sayso.gate.oidc import Oidc, OidcSettings
from tests.server.provider import AUDIENCE, providing
from tests.server.serving import eventually, serving
from tests.workspace import Workspace

POLICY = """\
version: 1
model: |
  model
    schema 1.1
  type user
  type group
    relations
      define member: [user]
roles:
  hr: {members: ["group:hr#member"], permissions: ["salary:read"]}
agents:
  assistant: {scope: ["salary:read"], lifetime: 8h}
  lead: {scope: ["salary:read"], lifetime: 8h, leader: true}
operations:
  salary.read: {permission: "salary:read", risk: read, target: none}
"""


@pytest.fixture(scope="module")
def provider(tmp_path_factory):
    with providing(tmp_path_factory.mktemp("provider")) as started:
        yield started


@pytest.fixture(scope="module")
def server(provider, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sign-on")
    workspace = Workspace(folder, folder / "state")
    workspace.write("sayso.yaml", POLICY)
    with serving(workspace, env=provider.env) as started:
        yield started


@pytest.fixture
def gate(server, monkeypatch):
    monkeypatch.setenv("SAYSO_HOME", str(server.workspace.home))
    return Gate.connect(server.address)


def test_groups_hold_for_that_run_and_its_children_alone(server, gate, provider):
    run = gate.start_with_token(provider.access_token("hana"), "assistant")
    assert run.user == "hana"
    assert run.child().authorize("salary.read").allowed
    assert run.expires <= time.time() + 601
    for other in (
        gate.start_with_token(provider.access_token("dana"), "assistant"),
        server.gate().start("hana", "assistant"),
    ):
        assert other.authorize("salary.read").reason == "no_permission"


def test_an_access_token_only_starts_its_users_plain_run(server, gate, provider):
    token = provider.access_token("dana")
    lead = gate.start_with_token(token, "lead")
    assert not server.call("GET /v1/run", lead.token).json()["leader"]
    for claim in ({"user": "hana"}, {"context": {"region": "here"}}):
        assert (
            server.call("POST /v1/user-runs", token, {"agent": "lead"} | claim).status_code == 400
        )
    for route in ("POST /v1/authorize", "POST /v1/runs", "GET /rules"):
        assert server.call(route, token, {}, host="localhost").status_code == 401


def encoded(value):
    return base64.urlsafe_b64encode(json.dumps(value).encode()).decode().rstrip("=")


def test_bad_tokens_are_refused(server, gate, provider, tmp_path):
    head, claims, signature = provider.access_token("dana").split(".")
    hana = provider.access_token("hana").split(".")[1]
    with providing(tmp_path) as other:
        foreign = other.access_token("hana")
    refused = {
        provider.access_token("hana", lifetime=-1): "expired",
        provider.access_token("hana", lifetime=-3600): "expired",
        provider.access_token("hana", audience="https://other.example"): "aud",
        provider.access_token("hana", audience="sayso"): "aud",
        provider.access_token("*"): "does not name a user",
        foreign: "not accepted",
        f"{head}.{hana}.{signature}": "signature",
        f"{encoded({'alg': 'none'})}.{claims}.": "not accepted",
        f"{encoded({'alg': 'HS256'})}.{claims}.{signature}": "not accepted",
        f"{encoded({'alg': ['ES256'], 'kid': {}})}.{claims}.{signature}": "not accepted",
        f"{encoded([])}.{claims}.{signature}": "not accepted",
        "opaque": "not accepted",
    }
    for token, cause in refused.items():
        reply = server.call("POST /v1/user-runs", token, {"agent": "assistant"})
        assert (reply.status_code, cause in reply.text) == (401, True), reply.text


def test_a_new_key_is_learnt_and_the_withdrawn_one_forgotten(server, gate, provider):
    def accepted(token):
        return server.call("POST /v1/user-runs", token, {"agent": "assistant"}).is_success

    old = provider.access_token("hana")
    assert accepted(old)
    provider.rotate_key()
    new = provider.access_token("hana")
    eventually(lambda: accepted(new))
    assert not accepted(old)


def test_a_local_gate_takes_a_token_once_the_issuer_is_set(hr, provider, monkeypatch):
    token = provider.access_token("dana")
    with pytest.raises(SaysoError, match="SAYSO_OIDC_ISSUER is not set"):
        hr.gate().start_with_token(token, "assistant")
    for name, value in provider.env.items():
        monkeypatch.setenv(name, value)
    # This policy has no groups, and the token lists one.
    run = hr.gate().start_with_token(token, "assistant")
    assert run.check("evaluation.read", {"employeeId": 100, "period": "2026-H1"}).allowed


def test_a_provider_under_another_name_is_not_used(hr, provider):
    oidc = Oidc(OidcSettings(issuer=f"{provider.issuer}/", audience=AUDIENCE), hr.project())
    with pytest.raises(SaysoError, match="it calls itself"):
        oidc.identify(provider.access_token("dana"))
