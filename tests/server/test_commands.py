"""`sayso keys`, `sayso serve`, and the other commands when they point at a server."""

import json
import re
import socket
import sys

import pytest

from tests.server.serving import serving

READ = "evaluation.read", "--args", '{"employeeId": 100, "period": "2026-H1"}'
DANA = "--user", "dana", "--agent", "assistant"


def test_a_person_makes_a_key_and_it_is_shown_once(hr):
    refused = hr.sayso("keys", "add", "app")
    assert (refused.returncode, "needs a person" in refused.stderr) == (1, True)
    status, shown = hr.as_person("keys", "add", "app", "--user", "mina", "--for", "30d")
    secret = re.search(r"sayso_key_\S+", shown)[0]
    listed = hr.json("keys")
    assert (status, [(key["name"], key["users"]) for key in listed]) == (0, [("app", ["mina"])])
    assert hr.json("keys", "revoke", "app") == {"revoked": "app", "runs_ended": 0}
    assert [record["event"] for record in hr.records()][-2:] == ["key_created", "key_revoked"]
    assert secret not in str([listed, hr.records()])


def test_a_named_user_is_decided_on_the_server_and_leaves_no_run(server, workspace, user):
    env = {"SAYSO_SERVER": server.address, "SAYSO_KEY": server.key()}
    done = workspace.sayso("authorize", *READ, *DANA, env=env)
    assert (done.returncode, "user:dana head org:eng" in done.stdout) == (0, True)
    line = json.dumps({"tool": "shell.execute", "args": {"command": "make"}, "user": user})
    stream = workspace.sayso("check", "-", "--agent", "claude", input=f"{line}\n" * 2, env=env)
    assert [json.loads(each)["verdict"] for each in stream.stdout.splitlines()] == ["ask", "ask"]
    events = [each["event"] for each in server.workspace.records() if each.get("user") == user]
    assert events == ["run_started", "run_ended"]
    assert not workspace.home.exists()


def test_a_run_is_started_used_without_the_key_and_ended(server, workspace):
    there, key = ("--server", server.address), {"SAYSO_KEY": server.key()}
    run = workspace.json(*there, "run", "start", *DANA, env=key)
    assert "checks" not in workspace.json("authorize", *READ, *there, "--run", run["token"])
    assert run["id"] in workspace.sayso("run", "list", *there, env=key).stdout
    assert workspace.sayso("run", "end", run["id"], *there, env=key).returncode == 0
    ended = workspace.sayso("authorize", *READ, *there, "--run", run["token"])
    assert (ended.returncode, "the run has ended" in ended.stdout) == (1, True)


def test_a_launched_agent_gets_the_server_and_a_token_but_not_the_key(server, workspace):
    script = "import os; print(sorted(name for name in os.environ if 'SAYSO' in name))"
    launch = "launch", "--server", server.address, *DANA, "--", sys.executable, "-c", script
    status, shown = workspace.as_person(*launch, env={"SAYSO_KEY": server.key()})
    assert (status, "SAYSO_RUN', 'SAYSO_SERVER" in shown, "SAYSO_KEY" in shown) == (0, True, False)


def test_a_command_for_the_store_does_not_quietly_use_the_local_one(server, hr):
    done = hr.sayso("people", env={"SAYSO_SERVER": server.address})
    assert (done.returncode, "not through a server" in done.stderr) == (2, True)


def test_a_slip_makes_no_key_and_no_link(hr):
    for words, *command in (
        ("not a duration", "keys", "add", "app", "--for", ""),
        ("leave out `user:`", "enrol", "user:dana", "--url", "https://sayso.example"),
        ("cannot have a path", "enrol", "dana", "--url", "https://sayso.example/inbox"),
    ):
        status, shown = hr.as_person(*command)
        assert (status, words in shown) == (2, True), shown


def test_a_server_takes_names_as_people_type_them_and_warns_of_no_passkeys(hr):
    typed = ("Gate.internal:8600", "https://sayso.internal/", "fd00::7")
    options = [f"--allow-host={name}" for name in typed]
    with serving(hr, "--public-url", "http://team.internal", *options) as server:
        for host in ("gate.internal", "sayso.internal", "[fd00::7]:8600"):
            assert server.http.get("/openapi.json", headers={"host": host}).status_code == 200
        assert "no passkey at http://team.internal" in server.log()
    assert len(hr.records("policy_loaded")) == 1


MISTAKES = {
    "not a host name": (["--allow-host", "a.internal,b.internal"], {}),
    "not an IP address": (["--trust-proxy", "proxy.internal"], {}),
    "--public-url": (["--host", "192.0.2.1"], {}),
    "cannot have a path": (["--public-url", "https://example.com/sayso"], {}),
    "a PEM certificate": (["--tls-cert", "sayso.yaml"], {}),
    "SAYSO_WEBHOOK_SECRET": ([], {"SAYSO_WEBHOOK_URL": "http://localhost/hook"}),
    "must be https": ([], {"SAYSO_OIDC_ISSUER": "http://id.example", "SAYSO_OIDC_AUDIENCE": "a"}),
}


@pytest.mark.parametrize("cause", MISTAKES)
def test_a_server_that_is_set_up_wrongly_does_not_start(hr, cause):
    options, env = MISTAKES[cause]
    done = hr.sayso("serve", "--port", 0, *options, env=env)
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr


def test_a_port_in_use_is_named(hr):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = hr.sayso("serve", "--port", taken.getsockname()[1])
    assert (done.returncode, "choose another" in done.stderr) == (2, True)
