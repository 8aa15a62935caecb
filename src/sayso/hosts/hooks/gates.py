"""The gate that a session's calls go to: its project's on this machine, or a server's."""

import os
from functools import cached_property

from sayso.gate.admin.trust import Places, TrustedPolicy
from sayso.gate.backend import Backend, RunHandle
from sayso.gate.engine.engine import Engine
from sayso.gate.home import Home
from sayso.gate.project import Project

_MOST_KEPT = 256


class OpenGate:
    """`project` and `trusted` are None for a server, which has its own policy."""

    def __init__(
        self,
        name: str,
        backend: Backend,
        project: Project | None = None,
        trusted: TrustedPolicy | None = None,
    ) -> None:
        self.name = name
        self.backend = backend
        self.project = project
        self.trusted = trusted
        self._handles: dict[str, RunHandle] = {}

    def attach(self, token: str) -> RunHandle:
        return self._handles.get(token) or self.keep(self.backend.attach(token))

    def keep(self, handle: RunHandle) -> RunHandle:
        if len(self._handles) >= _MOST_KEPT:
            self._handles.clear()
        self._handles[handle.token] = handle
        return handle


class Gates:
    def __init__(self) -> None:
        self._server = os.environ.get("SAYSO_SERVER")
        self._open: dict[Project, OpenGate] = {}

    def places(self, start: str, named: str | None) -> Places | None:
        return self._home.places(start, named) if self._home else None

    def at(self, places: Places | None) -> OpenGate:
        if self._home is None:
            return self._remote
        assert places is not None
        project, trusted = self._home.at(places)
        if (gate := self._open.get(project)) is None:
            if len(self._open) >= _MOST_KEPT:
                self._open.clear()
            name = f"{project.name} {project.folder}"
            gate = self._open[project] = OpenGate(name, Engine(project), project, trusted)
        return gate

    def identity(self) -> str | None:
        """That of the store on this machine, once something has been written to it."""
        return self._home.identity() if self._home else None

    def close(self) -> None:
        """The next use opens them afresh."""
        self._open.clear()
        if home := self.__dict__.pop("_home", None):
            home.close()

    @cached_property
    def _home(self) -> Home | None:
        return None if self._server else Home.open()

    @cached_property
    def _remote(self) -> OpenGate:
        from sayso.gate.library.adapters import backend_of
        from sayso.gate.library.gate import Gate

        assert self._server
        gate = Gate.connect(self._server, key=os.environ.get("SAYSO_KEY") or None)
        return OpenGate(self._server, backend_of(gate))
