"""The gate, as an application holds it."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from contextvars import ContextVar
from typing import Any, Self, TypeVar

from sayso.approval.approver import Approver
from sayso.base.clock import Duration
from sayso.gate.backend import Backend
from sayso.gate.run import Run, wanted_run

Tool = TypeVar("Tool", bound=Callable[..., Any])


class Gate:
    """Safe to share between threads and tasks. Make one with `open` or `connect`."""

    def __init__(
        self, backend: Backend, approver: Approver | None = None, wait: float | None = None
    ) -> None:
        self._backend = backend
        self._approver = approver
        self._wait = wait
        self._active: ContextVar[tuple[Run, ...]] = ContextVar("sayso_runs", default=())

    @classmethod
    def open(
        cls,
        policy: str | os.PathLike[str] | None = None,
        *,
        home: str | os.PathLike[str] | None = None,
        approver: Approver | None = None,
        wait: float | None = None,
    ) -> Gate:
        """A gate in this process. Raises PolicyError if the policy does not load.

        A call that needs approval goes to `approver`, or else waits up to `wait` seconds for an
        answer from an inbox. By default it waits only while somebody has an inbox open.
        """
        from sayso.gate.engine import Engine
        from sayso.gate.project import Project

        project = Project.open(policy, home)
        project.policy()
        return cls(Engine(project), approver, wait)

    def start(
        self,
        user: str,
        agent: str,
        *,
        scope: Iterable[str] | None = None,
        lifetime: Duration | None = None,
        context: Mapping[str, Any] | None = None,
        cwd: str | os.PathLike[str] | None = None,
    ) -> Run:
        """The user delegates to the agent. Leaving a `with` block on the run ends it."""
        wanted = wanted_run(user, agent, scope, lifetime, context, cwd)
        return Run(self, self._backend.start(wanted), owned=True, cwd=wanted.cwd)

    def attach(self, token: str) -> Run:
        """Takes up a run that was started elsewhere. Leaving a `with` block does not end it."""
        return Run(self, self._backend.attach(token), owned=False)

    @property
    def current_run(self) -> Run | None:
        """The innermost run entered in this thread or task."""
        active = self._active.get()
        return active[-1] if active else None

    def tool(self, name: str, *, ignore: Iterable[str] = ()) -> Callable[[Tool], Tool]:
        """Guards a function, sync or async: it runs only if the current run may make the call.

        `ignore` names parameters that the application supplies, such as a database connection.
        """
        from sayso.gate.tools import guard

        if not isinstance(name, str):
            raise TypeError('name the operation, as in @gate.tool("evaluation.read")')
        return lambda function: guard(self, name, function, frozenset(ignore))

    def close(self) -> None:
        self._backend.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
