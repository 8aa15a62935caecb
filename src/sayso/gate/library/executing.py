"""Decides a shell command, runs it at its level, and records how it went."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, Protocol

from msgspec import Struct

from sayso.base.warn import warn
from sayso.core.decision import Decision, Denied
from sayso.sandbox import plans
from sayso.sandbox.hints import explain
from sayso.sandbox.probe import unavailable
from sayso.sandbox.running import run_captured

TIMED_OUT = 124


class Execution(Struct, frozen=True):
    """How a command went."""

    returncode: int
    """As a shell gives it: 128 and a number for a signal, 124 past the time limit."""
    stdout: str
    stderr: str
    decision: Decision
    timed_out: bool = False
    hint: str = ""
    """For the agent, if it seems to have failed because it was confined."""


class _Run(Protocol):
    @property
    def authorize(self) -> Callable[..., Decision]: ...

    @property
    def check(self) -> Callable[..., Decision]: ...

    def finish(self, decision: Decision, error: BaseException | str | None = None) -> None: ...


def execute(
    run: _Run,
    command: str,
    *,
    cwd: str | None,
    timeout: float | None,
    input: str | bytes | None,
    env: Mapping[str, str] | None,
    **asking: Any,
) -> Execution:
    decision = authorize_command(run, command, cwd, warn, **asking)
    with planned(run, decision, owner_pid=os.getpid()) as plan:
        done = run_captured(plan, command, cwd, timeout=timeout, stdin=input, environ=env)
    status = TIMED_OUT if done.timed_out else done.status
    hint = finish(run, decision, status, f"{done.stdout[-10_000:]}\n{done.stderr[-10_000:]}")
    return Execution(status, done.stdout, done.stderr, decision, done.timed_out, hint)


def authorize_command(
    run: _Run,
    command: str,
    cwd: str | None,
    tell: Callable[[str], None],
    *,
    mode: str | None,
    wait: float | None,
) -> Decision:
    """Raises Denied. `tell` hears, once, that this machine cannot confine."""
    call = "shell.execute", {"command": command}
    limits = run.check(*call, mode=mode, cwd=cwd, sandbox=True).confinement
    obstacle = unavailable(limits.state) if limits else None
    if limits and obstacle and _is_news(obstacle, limits.state):
        tell(f"commands are not confined, and are judged without the sandbox: {obstacle}")
    decision = run.authorize(*call, mode=mode, cwd=cwd, wait=wait, sandbox=not obstacle)
    if not decision.allowed:
        raise Denied(decision)
    return decision


def _is_news(obstacle: str, state: str) -> bool:
    note = f"{state}/sandbox-notice"
    with suppress(OSError), open(note) as file:
        if file.read() == obstacle:
            return False
    with suppress(OSError), open(note, "w") as file:
        file.write(obstacle)
    return True


@contextmanager
def planned(
    run: _Run, decision: Decision, owner_pid: int | None, fork: bool = False
) -> Iterator[dict[str, Any] | None]:
    try:
        yield plans.prepare(decision, owner_pid=owner_pid, fork=fork) if decision.sandbox else None
    except BaseException as error:
        run.finish(decision, error)
        raise


def finish(run: _Run, decision: Decision, status: int, output: str) -> str:
    """Records the outcome, and gives the hint."""
    run.finish(decision, f"exit status {status}" if status else None)
    return explain(decision.sandbox, output) if decision.sandbox and status else ""
