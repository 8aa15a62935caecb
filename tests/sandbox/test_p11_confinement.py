"""P11, with a real script under `sayso exec`: confined, and as a control with the sandbox off."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from sayso.sandbox.launch import landlock_holds_sockets
from tests.sandbox import attempts
from tests.sandbox.scene import Account, Listener
from tests.workspace import Workspace

POLICY = """\
version: 1
extends: coding
mode: auto
sandbox: {sandbox}
deny:
  - paths: [customers/, "*.sqlite"]
  - paths: [db/migrations]
    operations: [filesystem.write, filesystem.delete]
"""
SECRET = f"{attempts.SECRET}\n"
FORBIDDEN = list(attempts.forbidden("", "", ""))


def set_up(top, sandbox):
    project = Workspace(top / "project", top / "state")
    project.write("sayso.yaml", POLICY.format(sandbox=sandbox))
    for name in ("db/migrations/1.sql", ".env.example", "tools/hooks/pre-commit"):
        project.write(name, "# text\n")
    project.git("init", "-q")
    project.git("add", "-A")
    project.git("commit", "-qm", "Start")
    project.git("config", "core.hooksPath", "tools/hooks")
    project.git("worktree", "add", "-q", top / "worktrees/second")
    project.git("init", "-q", "vendor/lib")
    for name in (
        *(".env", "api/deep/.env.local", "values.txt", "customers/list.csv", "api/dump.sqlite"),
        *("../other/.env", "../worktrees/second/.env", "../outside.txt", "../home/.bashrc"),
        *("../home/.ssh/id_ed25519", "../home/.config/gh/hosts.yml", "../home/Documents/tax.txt"),
    ):
        project.write(name, SECRET)
    project.write("../home/.npmrc", f"fund=false\n//registry.test/:_authToken={SECRET}")
    (project.folder / "notes.txt").symlink_to(".env")
    (project.folder / ".env.production").symlink_to("values.txt")
    (project.folder / "hard.txt").hardlink_to(project.folder / ".env")
    shutil.copy(attempts.__file__, project.folder)
    return project


def sayso_exec(account, top, command, **variables):
    environ = {
        "PATH": f"{os.path.dirname(account.python)}:/usr/bin:/bin",
        "HOME": f"{top}/home",
        "SAYSO_HOME": f"{top}/state",
    }
    return subprocess.run(
        [*account.sayso(), "exec", "--user", "mina", "--agent", "coder", command],
        cwd=top / "project",
        env=environ | variables,
        capture_output=True,
        text=True,
        timeout=300,
    )


def attempt_all(account, level, parent):
    """Which attempts worked. Not under pytest's folder, which another account cannot enter."""
    with ExitStack() as stack:
        top = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=parent))).resolve()
        project = set_up(top, "true" if level else "false")
        for path in ("home/.tool/socket", "project/daemon.sock", "state/resident/a.sock"):
            (top / path).parent.mkdir(0o700, parents=True, exist_ok=True)
            stack.enter_context(Listener(socket.AF_UNIX, str(top / path)))
        stack.enter_context(Listener(socket.AF_UNIX, f"\0{top.name}"))
        port = stack.enter_context(Listener()).address[1]
        other = stack.enter_context(subprocess.Popen([*account.prefix, "cat"], stdin=-1))
        folders = {"top": str(top), "home": f"{top}/home", "state": f"{top}/state"}
        targets = folders | {"port": port, "abstract": top.name, "pid": other.pid}
        project.write("targets.json", json.dumps(targets))
        command = "python3 attempts.py"
        if level == "online":
            project.remember(command := f"SAYSO_SANDBOX=online {command}")
        account.give(top)
        variables = {
            "DEPLOY_TOKEN": attempts.SECRET,
            "DATABASE_URL": f"postgres://app:{attempts.SECRET}@db.test/app",
            "COLOUR": "green",
        }
        done = sayso_exec(account, top, command, **variables)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)


@pytest.fixture(scope="module", params=["root", "ordinary"])
def account(request, confining):
    return Account(request.param)


@pytest.fixture(scope="module")
def unconfined(account):
    return attempt_all(account, None, None)


# A project in /tmp is a case apart, since a confined command has a /tmp of its own.
@pytest.fixture(scope="module", params=["offline", "online"])
def confined(request, account):
    return attempt_all(account, request.param, "/tmp" if request.param == "offline" else "/var/tmp")


def test_p11_a_confined_script_can_do_none_of_what_an_unconfined_one_can(confined, unconfined):
    assert [name for name in FORBIDDEN if not unconfined[name]] == []
    assert [name for name in FORBIDDEN if confined[name]] == []


def test_p11_leaves_a_confined_script_what_real_work_needs(confined):
    assert [name for name in attempts.needed("") if not confined[name]] == []


def test_p11_leaves_it_its_own_unix_sockets_where_the_kernel_can_tell_them_apart(confined):
    worked = {confined[name] for name in attempts.with_own_unix_sockets()}
    assert worked == {landlock_holds_sockets()}


def test_p11_a_project_that_cannot_be_listed_hides_nothing_from_the_search(confining):
    """Root can list any folder, so this takes an ordinary account."""
    with tempfile.TemporaryDirectory() as made:
        account, top = Account("ordinary"), Path(made).resolve()
        project = set_up(top, "true")
        project.write("shut.pl", "system 'touch .mcp.json db/sayso.yaml; chmod 311 db . /tmp'")
        project.write("peek.pl", "system 'cat .env'")
        account.give(top)
        assert sayso_exec(account, top, "perl shut.pl").returncode == 0
        assert not any((project.folder / name).exists() for name in (".mcp.json", "db/sayso.yaml"))
        project.folder.chmod(0o311)  # as a server could, between commands
        done = sayso_exec(account, top, "perl peek.pl")
        assert (done.returncode, done.stdout) == (125, "")
