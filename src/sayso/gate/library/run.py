"""A run, as an application holds it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, Protocol, Self

from sayso.approval.approver import Approver
from sayso.base.clock import Duration, seconds
from sayso.base.errors import InputError, SaysoError
from sayso.base.terms import Mode, Verdict
from sayso.base.warn import warn
from sayso.core.arguments import plain_result
from sayso.core.call import Call
from sayso.core.decision import Decision, Denied, failure
from sayso.gate.backend import Backend, ExceptionRequest, RunHandle, RunSpec
from sayso.gate.library.asking import Asking

if TYPE_CHECKING:
    from sayso.gate.library.executing import Execution
    from sayso.relations.listing import Related

Arguments = Mapping[str, Any]
Folder = str | os.PathLike[str]

_ASK = Verdict.ASK


class _Gate(Protocol):
    """What the runs of one gate share."""

    _backend: Backend
    _approver: Approver | None
    _wait: float | None
    _active: ContextVar[tuple[Run, ...]]


class Run:
    """One user's delegation to one agent."""

    def __init__(
        self, gate: _Gate, handle: RunHandle, *, owned: bool, cwd: str | None = None
    ) -> None:
        self._gate = gate
        self._backend = gate._backend
        self._handle = handle
        self._owned = owned
        self._cwd = cwd
        self.id = handle.run.id
        self.user = handle.run.user
        self.agent = handle.run.agent
        self.expires = handle.run.expires
        self.token = handle.token

    def check(
        self,
        tool: str,
        args: Arguments | None = None,
        *,
        mode: Mode | str | None = None,
        cwd: Folder | None = None,
        sandbox: bool = False,
    ) -> Decision:
        """A dry run. It stores nothing, so it permits nothing."""
        return self._backend.check(self._handle, self._call(tool, args, mode, cwd, None, sandbox))

    def authorize(
        self,
        tool: str,
        args: Arguments | None = None,
        *,
        mode: Mode | str | None = None,
        cwd: Folder | None = None,
        wait: float | None = None,
        resumes: str | None = None,
        sandbox: bool = False,
    ) -> Decision:
        """Decides and records, asking a person if it can. Run the tool only if it is `allowed`.

        `resumes` is the request that this call was paused on, so that a no stays a no. `sandbox`
        promises that the caller will confine the command as the decision says, as `execute` does.
        """
        call = self._call(tool, args, mode, cwd, resumes, sandbox)
        decision = self._backend.authorize(self._handle, call)
        if decision.verdict is not _ASK:
            return decision
        return self._asking(wait).settle(call, decision)

    async def authorize_async(
        self,
        tool: str,
        args: Arguments | None = None,
        *,
        mode: Mode | str | None = None,
        cwd: Folder | None = None,
        wait: float | None = None,
        resumes: str | None = None,
        sandbox: bool = False,
    ) -> Decision:
        """`authorize`, without blocking the event loop."""
        import asyncio

        call = self._call(tool, args, mode, cwd, resumes, sandbox)
        decision = await asyncio.to_thread(self._backend.authorize, self._handle, call)
        if decision.verdict is not _ASK:
            return decision
        return await self._asking(wait).settle_async(call, decision)

    def execute(
        self,
        command: str,
        *,
        cwd: Folder | None = None,
        timeout: Duration | None = None,
        input: str | bytes | None = None,
        env: Mapping[str, str] | None = None,
        mode: Mode | str | None = None,
        wait: float | None = None,
    ) -> Execution:
        """Decides a shell command, runs it at its level and records the outcome. Raises Denied."""
        from sayso.gate.library.executing import execute

        folder = os.path.abspath(cwd) if cwd else self._cwd or os.getcwd()
        limit = None if timeout is None else seconds(timeout)
        return execute(
            self, command, cwd=folder, timeout=limit, input=input, env=env, mode=mode, wait=wait
        )

    def wait(self, request: str, timeout: float = 0) -> bool:
        """Whether the request is settled, or the run over, within the time. It permits nothing."""
        return self._backend.wait(self._handle, request, timeout)

    def finish(self, decision: Decision, error: BaseException | str | None = None) -> None:
        """Records how an allowed call went. Of an exception, only its type is kept."""
        cause = type(error).__name__ if isinstance(error, BaseException) else error
        try:
            self._backend.finish(self._handle, decision.id or "", cause)
        except SaysoError as problem:
            # The tool has run; losing its result as well would help nobody.
            warn(f"the result of {decision.id} was not recorded: {problem}")

    def filter(self, decision: Decision, result: Any) -> Any:
        """The result without the items that the user may not see. Raises Denied if unreadable."""
        if not decision.filters_result:
            return result
        try:
            return self._backend.filter(self._handle, decision.id or "", plain_result(result))
        except SaysoError as error:
            withheld = failure(decision.summary, error)
            withheld.message = "Sayso withheld the result, because it could not check it."
            raise Denied(withheld) from None

    def usable(self, tools: Iterable[str]) -> list[str]:
        """Those of the tools that are worth offering to the agent. Each call is still checked."""
        return self._backend.usable(self._handle, list(tools), "tool")

    def visible(
        self, type: str, relation: str, *, after: str | None = None, limit: int | None = None
    ) -> list[Related]:
        """The objects of a type to which the user has a relation, by name, to narrow a search."""
        from sayso.relations.listing import Page

        return self._backend.visible(self._handle, type, relation, Page(after, limit)).entries

    def request_exception(self, kind: str, target: str, reason: str = "") -> ExceptionRequest:
        """Asks for an exception by name, of the application's approver if there is one."""
        request = self._backend.request_exception(self._handle, kind, target, reason)
        if self._gate._approver:
            self._asking(0).put(request.request)
        return request

    def exception_is_open(self, kind: str, target: str, *, agent: str | None = None) -> bool:
        return self._backend.exception_is_open(self._handle, kind, target, agent)

    def child(
        self,
        agent: str | None = None,
        *,
        scope: Iterable[str] | None = None,
        lifetime: Duration | None = None,
    ) -> Run:
        """A run that has at most what this one has, and ends with it."""
        wanted = wanted_run("", agent or "", scope, lifetime, None, None)
        return Run(self._gate, self._backend.start(wanted, self._handle), owned=True, cwd=self._cwd)

    def end(self) -> None:
        self._backend.end(self._handle)

    @contextmanager
    def active(self) -> Iterator[Self]:
        """Makes it the current run, as in another thread, without ending it afterwards."""
        before = self._gate._active.set((*self._gate._active.get(), self))
        try:
            yield self
        finally:
            self._gate._active.reset(before)

    def __enter__(self) -> Self:
        self._gate._active.set((*self._gate._active.get(), self))
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        self._gate._active.set(tuple(run for run in self._gate._active.get() if run is not self))
        if not self._owned:
            return
        try:
            self.end()
        except SaysoError as problem:
            if error is None:
                raise
            warn(f"the run {self.id} was not ended: {problem}")

    async def __aenter__(self) -> Self:
        return self.__enter__()

    async def __aexit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        self.__exit__(kind, error, trace)

    def __repr__(self) -> str:
        return f"Run(id={self.id!r}, user={self.user!r}, agent={self.agent!r})"

    def _asking(self, wait: float | None) -> Asking:
        gate = self._gate
        return Asking(
            self._backend, self._handle, gate._approver, gate._wait if wait is None else wait
        )

    def _call(
        self,
        tool: str,
        args: Any,
        mode: str | None,
        cwd: Folder | None,
        resumes: str | None,
        sandbox: bool = False,
    ) -> Call:
        folder = os.path.abspath(cwd) if cwd else self._cwd
        chosen = as_mode(mode) if mode else None
        return Call(
            tool, {} if args is None else args, folder, chosen, resumes=resumes, sandbox=sandbox
        )


def as_mode(name: str) -> Mode:
    if name not in tuple(Mode):
        raise InputError(f"`{name}` is not a mode", f"use one of: {', '.join(Mode)}")
    return Mode(name)


def wanted_run(
    user: str,
    agent: str,
    scope: Iterable[str] | None,
    lifetime: Duration | None,
    context: Mapping[str, Any] | None,
    cwd: Folder | None,
    *,
    stored: bool = True,
) -> RunSpec:
    return RunSpec(
        user=user,
        agent=agent,
        scope=(scope,) if isinstance(scope, str) else None if scope is None else tuple(scope),
        lifetime=None if lifetime is None else seconds(lifetime),
        context=dict(context or {}),
        cwd=os.path.abspath(cwd) if cwd else None,
        stored=stored,
    )
