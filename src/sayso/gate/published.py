"""A policy that is kept in the store, so that every replica goes by the same version."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING

from sayso.base.errors import InputError, PolicyError
from sayso.base.spelling import choices
from sayso.gate.project import Project
from sayso.store.store import Store

if TYPE_CHECKING:
    from sayso.policy.compiled import Policy

PUBLISHED = "published"
SERVER_RECORD = "_server"
"""Takes the sign-ins to a server of many projects. No published project has such a name."""


class UnpublishedError(InputError):
    pass


class PublishedPolicy:
    """Its stamp is in the project's row, which each commit reads under the lock anyway."""

    def __init__(self, store: Store, project: str) -> None:
        self._store = store
        self._project = project
        self._loaded: tuple[str | None, Policy | PolicyError] | None = None
        self._compiling = threading.Lock()

    def current(self) -> Policy:
        stamp = self._stamp()
        if (loaded := self._loaded) is None or loaded[0] != stamp:
            with self._compiling:  # once, however many calls meet the new version
                if (loaded := self._loaded) is None or loaded[0] != stamp:
                    loaded = self._loaded = stamp, self._compiled()
        if isinstance(found := loaded[1], PolicyError):
            raise PolicyError(found.cause, found.fix, file=found.file, line=found.line)
        return found

    def stands(self, policy: Policy) -> bool:
        loaded = self._loaded
        return loaded is not None and loaded[1] is policy and loaded[0] == self._stamp()

    def _stamp(self) -> str | None:
        return self._store.projects.policy_stamp(self._project)

    def _compiled(self) -> Policy | PolicyError:
        """Read after the stamp, so it is never older than the stamp that it is kept under."""
        policies = self._store.policies
        version = policies.latest(self._project)
        if not (text := version and policies.text(self._project, version.number)):
            return PolicyError(f"the project {self._project} has no published policy")
        try:
            return text.compile()
        except PolicyError as error:  # as when a later Sayso is stricter
            return error


def published_project(store: Store, name: str) -> Project:
    if name == SERVER_RECORD:
        return Project(store, name, "", PublishedPolicy(store, name), PUBLISHED)
    version = store.policies.latest(name)
    if not (text := version and store.policies.text(name, version.number)):
        fix = choices(name, store.policies.projects(), "run `sayso policy publish FILE`")
        raise UnpublishedError(f"no project `{name}` has been published", fix)
    return Project(store, name, text.path, PublishedPolicy(store, name), PUBLISHED)
