"""The gate, as an application holds it."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from contextvars import ContextVar
from functools import cache
from typing import TYPE_CHECKING, Any, Self, TypeVar

from sayso.approval.approver import Approver
from sayso.base.clock import Duration
from sayso.base.errors import InputError, RefusedError
from sayso.gate.backend import Backend, RunHandle, RunSpec
from sayso.gate.library.run import Run, wanted_run

if TYPE_CHECKING:
    from sayso.gate.lookups.fetching import Function
    from sayso.gate.oidc import Oidc
    from sayso.gate.project import Project

Tool = TypeVar("Tool", bound=Callable[..., Any])
SignOn = Callable[[str, RunSpec], RunHandle]


class Gate:
    """Safe to share between threads and tasks. Make one with `open` or `connect`."""

    def __init__(
        self,
        backend: Backend,
        approver: Approver | None = None,
        wait: float | None = None,
        sign_on: SignOn | None = None,
    ) -> None:
        self._sign_on = sign_on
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
        lookups: Mapping[str, Function] | None = None,
    ) -> Gate:
        """A gate in this process. Raises PolicyError if the policy does not load.

        A call that needs approval goes to `approver`, or else waits up to `wait` seconds for an
        answer from an inbox. By default it waits only while somebody has an inbox open.

        `lookups` has, for a type, a function that takes an id and returns that object's
        relationships, or None if there is no such object. It runs on a thread of its own.
        """
        from sayso.gate.engine.engine import Engine
        from sayso.gate.engine.preloading import preload
        from sayso.gate.project import Project
        from sayso.policy.lookups import check_has_relations

        project = Project.open(policy, home)
        model = project.policy().model
        for type, function in (lookups or {}).items():
            import inspect

            check_has_relations(model, type)
            if not callable(function) or inspect.iscoroutinefunction(function):
                raise InputError(f"the lookup of `{type}` must be a plain function, not async")
        project.lookup_functions = dict(lookups or {})
        preload()
        return cls(Engine(project), approver, wait, _local_sign_on(project))

    @classmethod
    def connect(
        cls, url: str, *, key: str | None = None, wait: float | None = None, timeout: float = 30
    ) -> Gate:
        """The gate of a `sayso serve`. Starting a run takes an application `key`.

        A call is denied if the server has not answered within `timeout` seconds. People answer in
        the server's inbox, and `wait` is as for `open`. Paths are judged on this machine.
        """
        from sayso.gate.remote.client import Remote
        from sayso.gate.remote.link import Link

        remote = Remote(Link(url, timeout), key)
        return cls(remote, None, wait, remote.start_with_token)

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

    def start_with_token(
        self,
        access_token: str,
        agent: str,
        *,
        scope: Iterable[str] | None = None,
        lifetime: Duration | None = None,
        cwd: str | os.PathLike[str] | None = None,
    ) -> Run:
        """`start`, for the user of an OIDC access token, with its groups, until it expires."""
        if self._sign_on is None:
            raise RefusedError("this gate takes no access token")
        wanted = wanted_run("", agent, scope, lifetime, None, cwd)
        return Run(self, self._sign_on(access_token, wanted), owned=True, cwd=wanted.cwd)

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
        from sayso.gate.library.tools import guard

        if not isinstance(name, str):
            raise TypeError('name the operation, as in @gate.tool("evaluation.read")')
        return lambda function: guard(lambda: self.current_run, name, function, frozenset(ignore))

    def close(self) -> None:
        self._backend.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _local_sign_on(project: Project) -> SignOn:
    """Nothing of single sign-on is loaded until a token comes."""

    @cache
    def provider() -> Oidc | None:
        try:
            from sayso.gate.oidc import Oidc
        except ImportError:
            fix = "in Sayso's clone, pip install '.[server]'"
            raise InputError("sign-on needs an extra", fix) from None
        return Oidc.from_environment(project)

    def start(access_token: str, wanted: RunSpec) -> RunHandle:
        from sayso.gate.engine.runs import start_signed_on

        if (oidc := provider()) is None:
            raise RefusedError("no access token is accepted, since SAYSO_OIDC_ISSUER is not set")
        return start_signed_on(project, oidc.identify(access_token), wanted)

    return start
