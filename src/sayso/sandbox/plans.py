"""Starts and ends a run's keeper, and makes the plan by which `launch` runs one command."""

import fcntl
import gc
import os
import re
import sys
from collections.abc import Iterable
from contextlib import ExitStack, closing, suppress
from typing import Any

import msgspec

from sayso.base.secrets import mask_secrets
from sayso.base.text import shortened
from sayso.core.confinement import Confinement
from sayso.core.decision import Decision
from sayso.sandbox.programs import SandboxError, python_running

_PATIENCE = 60


def prepare(
    decision: Decision,
    *,
    owner_pid: int | None = None,
    readable: Iterable[str] = (),
    nested: bool = False,
    fork: bool = False,
) -> dict[str, Any]:
    """The run's servers end with the run, or sooner with the process `owner_pid`.

    `nested` is for a launch inside a host's own sandbox. Call `conclude` once that has ended.
    `fork` is for a process of Sayso's own, whose copy can be the keeper without loading anything.
    """
    if decision.confinement is None:
        raise SandboxError("the decision does not say how to confine this command")
    shown = (*decision.confinement.readable, *map(os.path.realpath, readable))
    limits = msgspec.structs.replace(decision.confinement, readable=shown)
    summary = shortened(mask_secrets(decision.summary, lambda _: "…"), 200)
    plan = plan_for(limits, owner_pid, fork) | {"decision": decision.id or "", "summary": summary}
    if not nested:
        return plan
    try:
        answer = _ask(plan["folder"], {"nested": plan})
    except OSError as error:
        raise SandboxError(f"the run's sandbox cannot be reached: {error}") from None
    if "error" in answer:
        raise SandboxError(answer["error"])
    return plan | answer


def conclude(plan: dict[str, Any]) -> str:
    """What the agent should be told of a nested command. Any other `launch` prints that itself."""
    with suppress(OSError):
        if "arguments" in plan:
            return str(_ask(plan["folder"], {"conclude": plan["decision"]})["notes"])
    return ""


def plan_for(limits: Confinement, owner_pid: int | None, fork: bool = False) -> dict[str, Any]:
    folder = _folder(limits.run, limits.state)
    try:
        _start_keeper(folder, limits.expires, owner_pid, fork)
    except OSError as error:
        raise SandboxError(f"the run's sandbox cannot be started: {error}") from None
    return {"folder": folder, "limits": msgspec.msgpack.encode(limits), "decision": ""}


def end(run: str, state: str) -> None:
    """Ends whatever the run's confined commands left running, if this machine has any."""
    with suppress(OSError, SandboxError):
        if os.path.exists(folder := _folder(run, state)):
            _ask(folder, {})


def _ask(folder: str, request: dict[str, Any]) -> dict[str, Any]:
    from sayso.sandbox.launch import connect, receive, send

    with closing(connect(folder)) as keeper:
        keeper.settimeout(_PATIENCE)
        send(keeper, request)
        return receive(keeper)[0]


def _folder(run: str, state: str) -> str:
    if not re.fullmatch(r"[\w-]{1,64}", run):
        raise SandboxError(f"{run!r} is not the id of a run")
    return f"{state}/sandbox/runs/{run}"


def _start_keeper(folder: str, expires: float, owner_pid: int | None, fork: bool) -> None:
    runs = os.path.dirname(folder)
    for each in (os.path.dirname(os.path.dirname(runs)), os.path.dirname(runs), runs, folder):
        os.makedirs(each, 0o700, exist_ok=True)
    with ExitStack() as stack:
        starting = stack.enter_context(open(f"{folder}/starting", "w"))
        fcntl.flock(starting, fcntl.LOCK_EX)
        alive = stack.enter_context(open(f"{folder}/alive", "w"))
        try:
            fcntl.flock(alive, fcntl.LOCK_EX | fcntl.LOCK_NB)  # the keeper inherits it
        except BlockingIOError:
            return
        import socket
        import subprocess
        import threading

        with suppress(FileNotFoundError):
            os.unlink(f"{folder}/socket")
        # Made here, so that a command can connect while the keeper is still starting.
        listener = stack.enter_context(socket.socket(socket.AF_UNIX))
        stack.callback(os.close, held := os.open(folder, os.O_PATH))
        listener.bind(f"/proc/self/fd/{held}/socket")
        listener.listen(64)
        passed, owner = [alive.fileno(), listener.fileno()], -1
        if owner_pid:
            stack.callback(os.close, owner := os.pidfd_open(owner_pid))
            passed.append(owner)
        words = [*map(str, (folder, listener.fileno(), expires, owner))]
        if fork and threading.active_count() == 1:
            _fork_keeper(words, passed, f"{folder}/log")
            return
        subprocess.run(
            ["/bin/sh", "-c", '"$@" &', "sh", *python_running("keeper", site=True), *words],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=stack.enter_context(open(f"{folder}/log", "w")),
            cwd="/",
            pass_fds=passed,
            start_new_session=True,
            check=False,
        )


def _fork_keeper(words: list[str], passed: list[int], log: str) -> None:
    if child := os.fork():
        os.waitpid(child, 0)
        return
    try:
        os.setsid()
        if os.fork() == 0:
            gc.freeze()  # or a dead file object would close a number that is in use again
            for number, path in enumerate((os.devnull, os.devnull, log)):
                os.dup2(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), number)
            for number in {*map(int, os.listdir("/proc/self/fd"))} - {0, 1, 2, *passed}:
                with suppress(OSError):
                    os.close(number)
            os.chdir("/")
            from sayso.sandbox.keeper import main

            main(*words)
    except Exception:
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(0)
