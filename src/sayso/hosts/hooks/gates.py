"""The gate that a session's calls go to: its project's on this machine, or a server's."""

import os
from functools import cached_property

from sayso.gate.admin.trust import Place, Places, TrustedPolicy, places_from, trusted_project
from sayso.gate.backend import Backend, RunHandle
from sayso.gate.engine.engine import Engine
from sayso.gate.project import Project
from sayso.store.store import Store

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
        self._open: dict[tuple[Place, str | None], OpenGate] = {}

    def places(self, start: str, named: str | None) -> Places | None:
        return places_from(self._store, start, named) if self._store else None

    def at(self, places: Places | None) -> OpenGate:
        if self._store is None:
            return self._remote
        assert places is not None
        binding = places.binding(self._store)
        if (gate := self._open.get(binding)) is None:
            trusted = TrustedPolicy(self._store, binding[0])
            project = trusted_project(self._store, trusted)
            gate = OpenGate(f"{project.name} {project.folder}", Engine(project), project, trusted)
            if len(self._open) >= _MOST_KEPT:
                self._open.clear()
            self._open[binding] = gate
        return gate

    @cached_property
    def _store(self) -> Store | None:
        return None if self._server else Store.open()

    @cached_property
    def _remote(self) -> OpenGate:
        from sayso.gate.library.adapters import backend_of
        from sayso.gate.library.gate import Gate

        assert self._server
        gate = Gate.connect(self._server, key=os.environ.get("SAYSO_KEY") or None)
        return OpenGate(self._server, backend_of(gate))
