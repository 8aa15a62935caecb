"""Runs `sayso` in a fork of a process that has it loaded, which saves most of each start.

Tests at a terminal, of a server or of the manual still start it afresh, imports and all.
"""

import atexit
import gc
import importlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

_SECONDS = 120
_LOADED = (
    *("cli.main", "cli.calls", "cli.context", "gate.library.gate", "gate.home", "shell.analysis"),
    *("gate.approvals.inbox", "base.yaml_reader"),
)
_STREAMS = ("stdin", "stdout", "stderr")
_idle = []


def run_forked(arguments, input, env, cwd):
    parent = _idle.pop() if _idle else _start()
    with tempfile.TemporaryDirectory() as folder:
        stdin, stdout, stderr = (Path(folder, name) for name in _STREAMS)
        stdin.write_text(input)
        print(json.dumps([arguments, env, str(cwd), folder]), file=parent.stdin, flush=True)
        status = int(parent.stdout.readline())
        _idle.append(parent)
        assert status != -signal.SIGALRM, f"{arguments} did not end in time"
        return subprocess.CompletedProcess(
            arguments, status, stdout.read_text(), stderr.read_text()
        )


def _start():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    # It outlives this test, whose clean-up may end every process that has its HOME.
    env = {name: value for name, value in os.environ.items() if not name.endswith("HOME")}
    parent = subprocess.Popen([sys.executable, "-P", __file__], env=env, cwd="/", **pipes)
    atexit.register(parent.communicate)
    return parent


def _fork_for_each_request():
    """Returns only in a fork."""
    for line in sys.stdin:
        if (pid := os.fork()) == 0:
            return json.loads(line)
        print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), flush=True)
    sys.exit()


def _become(arguments, env, cwd, folder):
    for number, name in enumerate(_STREAMS):
        opened = os.open(f"{folder}/{name}", os.O_RDWR | os.O_CREAT)
        os.dup2(opened, number)
        os.close(opened)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    signal.alarm(_SECONDS)
    sys.argv = ["sayso", *arguments]
    sys.modules["sayso.cli.main"].main()


if __name__ == "__main__":
    for name in _LOADED:
        importlib.import_module(f"sayso.{name}")
    importlib.import_module("sayso.policy.starters").StarterPolicy("").current()
    gc.freeze()
    _become(*_fork_for_each_request())
