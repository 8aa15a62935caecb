"""`sayso exec`: streams, signals, the terminal, and machines that cannot confine."""

import os
import signal
import subprocess
import sys

import pytest

from tests.sandbox.scene import eventually, processes_with
from tests.server.serving import serving
from tests.workspace import SAYSO, finish

WHO = "--user", "mina", "--agent", "coder"
pytestmark = pytest.mark.usefixtures("confining")

TYPIST = """\
import fcntl, termios
try:
    for key in b"typed by a script\\n":
        fcntl.ioctl(0, termios.TIOCSTI, bytes([key]))
except OSError:
    pass
"""


def test_streams_and_status_pass_through_and_a_failure_gets_its_hint(project):
    project.write("task.pl", "print <STDIN>; open F, '.env' or warn qq(.env: $!\\n); exit 7")
    done = project.sayso("exec", *WHO, "perl task.pl", input="given\n")
    assert (done.returncode, done.stdout) == (7, "given\n")
    assert done.stderr.startswith(".env: Permission denied\nSayso ran this command in a sandbox.")
    assert 'secrets: [".env"]' in done.stderr
    assert project.records("result")[-1]["error"] == "exit status 7"
    assert not (project.folder / ".claude").exists()


@pytest.mark.parametrize("words", [[*WHO, "rm README.md"], ["ls"], [*WHO, "ls", "-l"]])
def test_a_command_that_did_not_run_ends_in_125(project, words):
    done = project.sayso("exec", *words)
    assert (done.returncode, done.stdout, bool(done.stderr)) == (125, "", True)


def test_a_reader_that_goes_away_ends_the_command(project):
    command = [*SAYSO, "exec", *WHO, "yes"]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"y\n"
        process.stdout.close()
        assert process.wait(60) == 128 + signal.SIGPIPE


@pytest.mark.parametrize("number, status", [(signal.SIGTERM, 9), (signal.SIGKILL, -9)])
def test_a_signal_reaches_the_command(project, tmp_path, number, status):
    project.write("task.pl", "$| = 1; $SIG{TERM} = sub { exit 9 }; print qq(ready\\n); sleep 600")
    command = [*SAYSO, "exec", *WHO, f"perl task.pl {tmp_path.name}"]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"ready\n"
        process.send_signal(number)
        assert process.wait(60) == status
    eventually(lambda: not processes_with(tmp_path.name))


def test_it_has_a_terminal_with_its_size_and_its_keys(project):
    project.write(
        "ask.py",
        "import getpass, os, time\n"
        "print(os.get_terminal_size().columns, getpass.getpass('word: ').upper())\n"
        "try: print('waiting'); time.sleep(600)\n"
        "except KeyboardInterrupt: exit(5)\n",
    )
    terminal = project.terminal("exec", *WHO, "python3 ask.py")
    terminal.expect_exact("word: ")
    terminal.sendline("quiet")
    terminal.expect_exact("200 QUIET\r\nwaiting")
    assert "quiet" not in terminal.before
    terminal.sendintr()
    assert finish(terminal)[0] == 5


@pytest.mark.parametrize("way", ["unconfined", "exec", "launch"])
def test_p11_it_cannot_type_into_the_persons_terminal(project, way):
    """`launch` is how a hook runs it: on the very terminal that the host gave."""
    project.write("typist.py", TYPIST)
    project.write(
        "../launch.py",
        "from sayso import Gate\n"
        "from sayso.sandbox import plans, process\n"
        "with Gate.open().start('mina', 'coder') as run:\n"
        "    allowed = run.authorize('shell.execute', {'command': 'pytest'}, sandbox=True)\n"
        "    exit(process.start(plans.prepare(allowed), ['python3', 'typist.py'], None).wait())\n",
    )
    command = {
        "unconfined": "python3 typist.py",
        "exec": " ".join([*SAYSO, "exec", *WHO, "'python3 typist.py'"]),
        "launch": f"{sys.executable} ../launch.py",
    }[way]
    terminal = project.spawn("sh", "-c", f'{command} && echo over && read line && echo "got $line"')
    terminal.expect_exact("over")
    terminal.sendline("the person's")
    typed = "got typed by a script" in finish(terminal)[1]
    if way == "unconfined" and not typed:
        pytest.skip("this kernel lets nobody type into a terminal")
    assert typed is (way == "unconfined")


BROKEN = {
    "refuses": "echo 'bwrap: No permissions to create new namespace' >&2; exit 1",
    "does not confine": 'while [ "$2" != -I ]; do shift; done; exec "$@"',
}


@pytest.fixture(params=BROKEN)
def broken_bubblewrap(request, project, tmp_path):
    project.write("../bin/bwrap", f"#!/bin/sh\n{BROKEN[request.param]}\n").chmod(0o755)
    project.write("task.pl", "open F, '>ran'")
    return f"{tmp_path}/bin:{os.environ['PATH']}"


def test_p11_where_it_cannot_confine_code_is_asked_about_and_that_is_said_once(
    project, broken_bubblewrap
):
    env = {"PATH": broken_bubblewrap}
    first = project.sayso("exec", *WHO, "perl task.pl", env=env)
    assert (first.returncode, (project.folder / "ran").exists()) == (125, False)
    assert "bubblewrap does not work here" in first.stderr
    second = project.sayso("exec", *WHO, "echo hello", env=env)
    assert (second.stdout, second.stderr) == ("hello\n", "")


def test_p11_a_command_allowed_on_a_confinement_that_fails_does_not_run(
    project, run, broken_bubblewrap, monkeypatch
):
    monkeypatch.setattr("sayso.gate.library.executing.unavailable", lambda state: None)
    monkeypatch.setenv("PATH", broken_bubblewrap)
    done = run.execute("perl task.pl")
    assert (done.returncode, (project.folder / "ran").exists()) == (125, False)
    assert "could not confine" in done.stderr


def test_p11_a_bubblewrap_in_the_project_is_never_used(project, run, monkeypatch):
    project.write(".venv/bin/bwrap", f"#!/bin/sh\n: > {project.folder}/used\n").chmod(0o755)
    monkeypatch.setenv("PATH", f"{project.folder}/.venv/bin:{os.environ['PATH']}")
    assert run.execute("perl -e 1").decision.sandbox == "offline"
    assert not (project.folder / "used").exists()


def test_p11_a_servers_decision_is_enforced_on_the_callers_machine(project):
    project.write("task.pl", "system 'cat .env README.md'")
    with serving(project) as server, server.gate() as gate:
        with gate.start("mina", "coder", cwd=project.folder) as run:
            assert run.execute("perl task.pl").stdout == "# App\n"
            env = {"SAYSO_SERVER": server.url, "SAYSO_RUN": run.token}
            assert project.sayso("exec", "perl task.pl", env=env).stdout == "# App\n"
        assert not (project.folder / ".claude").exists()
