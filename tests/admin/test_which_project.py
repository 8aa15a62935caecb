"""A command acts on the project that was meant, under the policy that was meant, or it stops."""

import pytest
from click.testing import CliRunner

from sayso.approval.approver import Answer
from sayso.approval.requests import Person
from sayso.base.errors import RefusedError
from sayso.cli import person as terminal
from sayso.cli.main import sayso
from sayso.gate.admin.keys import live_keys, make_key
from sayso.gate.admin.trust import accept
from sayso.gate.approvals.inbox import Inbox
from sayso.gate.approvals.waiting import WaitingList
from sayso.gate.engine.engine import Engine
from sayso.gate.home import Home
from sayso.gate.library.gate import Gate
from sayso.policy.loading import read_policy
from tests.workspace import PERSON

POLICY = """\
version: 1
project: hr
roles:
  staff: {members: ["user:*"], permissions: ["pay:set"]}
  finance: {members: ["user:fin"], permissions: ["pay:set"]}
agents: {assistant: {scope: ["pay:set"], lifetime: 1h}}
operations:
  pay.set: {permission: "pay:set", risk: write, target: none, approvers: {role: finance}}
"""
BROKEN = {
    "a syntax error below": POLICY + "deny: [\n",
    "a syntax error above": "roles: [\n" + POLICY,
    "a syntax error in its line": POLICY.replace("project: hr", 'project: "hr'),
    "a misspelt key": POLICY.replace("project:", "projcet:"),
    "not text": "\0\0\0",
    "empty": "",
}
STILL_LOADS = {"cut before the name": "version: 1\n", "cut in the name": "version: 1\nproject: h"}


def command(*words):
    return CliRunner().invoke(sayso, words)


@pytest.fixture
def project(workspace):
    workspace.write("sayso.yaml", POLICY)
    make_key(workspace.project(), "app", PERSON)
    project = workspace.project()
    # As the hooks do, while nobody has accepted the file.
    project.store.records.append(str(workspace.folder), "run_started", 0, {})
    return project


@pytest.mark.parametrize("how", BROKEN)
def test_a_broken_policy_still_leads_to_its_project(project, workspace, how):
    workspace.write("sayso.yaml", BROKEN[how])
    assert "key_created" in command("audit").stdout
    assert command("keys", "revoke", "app").exit_code == 0
    assert live_keys(project, PERSON) == []
    assert "intact: 2 records" in command("audit", "verify").stdout


@pytest.mark.parametrize("how", BROKEN)
def test_a_file_that_was_never_seen_whole_is_not_taken_for_its_folder(project, workspace, how):
    workspace.policy.rename("other.yaml")
    workspace.write("other.yaml", BROKEN[how])
    done = command("audit", "--policy", "other.yaml")
    if "project: hr\n" in BROKEN[how]:
        assert "key_created" in done.stdout
    else:
        assert (done.exit_code, "other.yaml" in done.stderr) == (2, True)


@pytest.mark.parametrize("how", STILL_LOADS)
def test_a_cut_off_policy_that_loads_is_not_called_intact(project, workspace, how):
    workspace.write("sayso.yaml", STILL_LOADS[how])
    for words in (("audit", "verify"), ("audit", "checkpoint"), ("keys", "revoke", "app")):
        done = command(*words)
        assert (done.exit_code, "used to name the project hr" in done.stderr) == (1, True)
    workspace.write("sayso.yaml", POLICY)
    assert command("audit", "verify").stderr == ""


def test_a_policy_that_has_vanished_is_not_called_intact(project, workspace):
    workspace.policy.unlink()
    done = command("audit", "verify")
    assert (done.exit_code, "used to name the project hr" in done.stderr) == (1, True)


def test_reading_makes_no_store(workspace):
    workspace.write("sayso.yaml", POLICY)
    assert [command(each).exit_code for each in ("audit", "keys", "mode")] == [0, 0, 0]
    assert list(workspace.home.glob("*.db")) == []


def test_a_renamed_project_is_believed_once_it_is_used(project, workspace):
    workspace.edit_policy("project: hr", "project: people")
    workspace.run().authorize("pay.set", {})
    done = command("audit", "verify")
    assert (done.exit_code, done.stderr) == (0, "")


@pytest.mark.parametrize(
    "words",
    [
        *("people", "people remove x", "enrol"),
        "audit prune --before 1d",
        *("rules widen 1", "reject x", "migrate postgresql:///x"),
    ],
)
def test_a_command_for_a_store_heeds_sayso_server(project, monkeypatch, words):
    monkeypatch.setenv("SAYSO_SERVER", "http://127.0.0.1:9")
    monkeypatch.setattr(terminal, "why_no_person", lambda: None)
    done = command(*words.split())
    assert (done.exit_code, "not through a server" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    "words",
    [
        *("keys", "keys revoke x", "keys rotate x", "audit", "audit verify", "why 1", "rules"),
        *("rules add --from x", "stop --all", "resume --all", "policy history", "relations list"),
        *("mode", "mode ask", "grants", "grants revoke x", "replay", "suggest", "rules export"),
        "grant lead --exception x --target y --for 1h",
    ],
)
def test_a_command_that_a_server_takes_never_falls_back_on_the_store(project, monkeypatch, words):
    monkeypatch.setenv("SAYSO_SERVER", "http://127.0.0.1:9")
    monkeypatch.setattr(terminal, "why_no_person", lambda: None)
    done = command(*words.split())
    assert (done.exit_code, "the server must know who asks" in done.stderr) == (2, True)


@pytest.mark.parametrize("made_by", ["hooks", "released hooks", "library"])
def test_approvers_come_from_the_policy_that_made_the_request(project, workspace, made_by):
    accept(project, read_policy(project.policy_file), PERSON)
    home = Home.open()
    theirs = project if made_by == "library" else home.hooked(str(workspace.folder))[0]
    asked = Gate(Engine(theirs), wait=0).start("dana", "assistant").authorize("pay.set", {})
    request = project.store.requests.get(asked.request)
    if made_by == "released hooks":
        request.policy_source = ""
        with project.store.write():
            project.store.requests.save(request)
    workspace.edit_policy("user:fin", "user:eve")

    right, wrong = ("eve", "fin") if made_by == "library" else ("fin", "eve")
    for channel in ("terminal", "web"):
        assert WaitingList(home).answerable(Person(wrong, channel)) == []
        assert WaitingList(home).answerable(Person(right, channel)) == [request]
    # A server of the same project follows the file, and must not answer by it either.
    for served in (home, Home.of(workspace.project())):
        with pytest.raises(RefusedError, match="names others"):
            Inbox(served.of_request(request)).answer(
                request.id, Person(wrong, "terminal"), Answer.once()
            )
        if made_by == "released hooks":
            break  # nothing tells its request from one of the server's own
