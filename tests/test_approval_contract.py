"""The same approvals through the library, a server and a host's dialog leave the same state."""

from contextlib import contextmanager

from sayso.gate.approvals.host_dialog import may_go_to_host
from tests.hooks.support import InProcess, trust
from tests.server.serving import serving
from tests.workspace import Workspace, shell

# A rule covers the first part, an open exception lifts the second, and the mode asks about it.
COMMAND = "npm test && git commit -m x"


def asks_and_runs(workspace, run):
    def way(command):
        asked = run.authorize(*shell(command))
        if asked.tier != "plain":
            return False
        workspace.approve(asked.request)
        run.finish(run.authorize(*shell(command)))
        return True

    return way


@contextmanager
def library(workspace, token):
    yield asks_and_runs(workspace, workspace.gate(wait=0).attach(token))


@contextmanager
def server(workspace, token):
    with serving(workspace) as started, started.gate() as gate:
        yield asks_and_runs(workspace, gate.attach(token))


@contextmanager
def dialog(workspace, token):
    host = InProcess("claude", workspace)
    host.env["SAYSO_RUN"] = token

    def way(command):
        if host.shell(command).verdict != "ask":
            return False
        host.then()
        return True

    yield way


def state(workspace):
    rows = workspace.project().store.database.rows
    calls = [r for r in workspace.records() if r["event"] in ("decision", "result")]
    return {
        "requests": rows("SELECT state, spent FROM requests ORDER BY created"),
        "open exceptions": rows("SELECT kind, target FROM openings"),
        "rule uses": rows("SELECT uses FROM rule_uses"),
        "branches": rows("SELECT branch, agent FROM branch_writes"),
        "record": [(r.get("verdict") or r["outcome"], len(r.get("rules", ()))) for r in calls],
    }


def test_each_way_leaves_the_same_state(coding, tmp_path, monkeypatch):
    coding.git("checkout", "--quiet", "-b", "main")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for way_in in (library, server, dialog):
        workspace = Workspace(coding.folder, tmp_path / way_in.__name__)
        monkeypatch.setenv("SAYSO_HOME", str(workspace.home))
        trust(workspace)
        workspace.remember("npm test")
        run = workspace.run(agent="claude", wait=0)
        workspace.approve(run.request_exception("protected-branch", "main").request)
        with way_in(workspace, run.token) as approved:
            assert [approved(COMMAND), approved(COMMAND)] == [True, False], way_in.__name__
        assert state(workspace) == {
            "requests": [("approved", 1), ("approved", 1), ("open", 0)],
            "open exceptions": [],
            "rule uses": [(1,)],
            "branches": [("main", "claude")],
            "record": [("ask", 0), ("allow", 1), ("success", 0), ("ask", 0)],
        }, way_in.__name__


def test_two_dialogs_do_not_share_an_exception_for_one_call(coding):
    coding.git("checkout", "--quiet", "-b", "main")
    run, project = coding.run(wait=0), coding.project()
    coding.approve(run.request_exception("protected-branch", "main").request)
    assert may_go_to_host(project, run.authorize(*shell("git commit -m one")))
    assert not may_go_to_host(project, run.authorize(*shell("git commit -m two")))
