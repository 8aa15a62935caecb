"""One store and the projects in it. Only here is it settled which policy a project goes by.

| Who asks | The policy |
| --- | --- |
| The library, a server, a command | the file, as it is now |
| `serve --published`, a command with `--project` | the latest published version |
| A command where there is no file | the starting policy |
| A hook | the text that a person accepted, else the starting policy |
| Whoever answers a request | the one that the request was made under |
"""

from __future__ import annotations

import os
import time
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from sayso.base.errors import InputError
from sayso.base.places import POLICY_NAME, find_policy, nearest_policy, worktree_of
from sayso.gate.project import PathLike, Project
from sayso.gate.published import PUBLISHED, UnpublishedError, published_project
from sayso.store.store import Store

if TYPE_CHECKING:
    from sayso.approval.requests import Request
    from sayso.gate.admin.trust import Place, Places, TrustedPolicy
    from sayso.policy.compiled import Policy
    from sayso.policy.loading import PolicySource

_MOST_KEPT = 256


class Home:
    """What a way in holds in place of the store. `served` is a server's own project.

    For a server of every published project, that is only the record of its sign-ins.
    """

    def __init__(self, store: Store, served: Project | None = None) -> None:
        self.store = store
        self.served = served
        self.serves_published = bool(served and served.policy_source == PUBLISHED)
        self._published = {served.name: served} if served and self.serves_published else {}
        self._trusted = lru_cache(_MOST_KEPT)(self._load_trusted)
        self._recorded = lru_cache(_MOST_KEPT)(self._load_recorded)

    @classmethod
    def open(cls, folder: PathLike | None = None) -> Home:
        return cls(Store.open(folder))

    @classmethod
    def of(cls, project: Project) -> Home:
        return cls(project.store, project)

    def serves(self) -> list[Project]:
        if self.serves_published:
            return [self.published(name) for name in self.published_names()]
        return [self.served] if self.served else []

    def published_names(self) -> list[str]:
        return self.store.policies.projects()

    def published(self, name: str) -> Project:
        """Raises UnpublishedError if there is none."""
        if (project := self._published.get(name)) is None:
            project = self._published.setdefault(name, published_project(self.store, name))
        return project

    def to_publish(self, name: str, file: str) -> Project:
        """It need not have a version yet."""
        with suppress(UnpublishedError):
            return self.published(name)
        return Project(self.store, name, file, policy_source=PUBLISHED)

    def now(self) -> float:
        return self.served.clock() if self.served else time.time()

    def identity(self) -> str | None:
        return self.store.identity()

    def close(self) -> None:
        self.store.close()

    def following(self, file: PathLike | None = None) -> Project:
        """The project of a policy file: by default SAYSO_POLICY, or else the nearest."""
        return Project.following(self.store, find_policy(file))

    def nearest(self, folder: str, file: str | None = None) -> Project:
        """Where there is no policy, the project that a hook started in `folder` would use."""
        if found := file or os.environ.get("SAYSO_POLICY") or nearest_policy(folder):
            return self.following(found)
        from sayso.gate.project_names import project_name
        from sayso.policy.starters import StarterPolicy

        path = os.path.join(worktree_of(folder) or folder, POLICY_NAME)
        source = StarterPolicy(path)
        return Project(self.store, project_name(self.store, path, source), path, source)

    def project_at(self, name: str, file: str) -> Project:
        """For a caller that has read the policy's text, and so knows the project's name."""
        return Project(self.store, name, file)

    def named(self, name: str) -> Project:
        """A project that is known from the record. Its policy loads only when it is needed."""
        if self.serves_published:
            with suppress(UnpublishedError):
                return self.published(name)
        return self._recorded(name, os.path.join(name, POLICY_NAME), "")

    def of_request(self, request: Request) -> Project:
        if request.policy_source == PUBLISHED:
            return self.published(request.project)
        return self._recorded(request.project, request.policy_file, request.policy_source)

    def places(self, start: str, named: str | None = None) -> Places:
        """Where the policy of a host that starts in `start` may lie."""
        from sayso.gate.admin.trust import places_from

        return places_from(self.store, start, named)

    def binding(self, places: Places) -> tuple[Place, str | None]:
        return places.binding(self.store)

    def at(self, places: Places) -> tuple[Project, TrustedPolicy]:
        """The same pair, until a person accepts another policy."""
        return self._trusted(places, self.binding(places))

    def hooked(self, start: str, named: str | None = None) -> tuple[Project, TrustedPolicy, Places]:
        places = self.places(start, named)
        return *self.at(places), places

    def _load_trusted(
        self, places: Places, binding: tuple[Place, str | None]
    ) -> tuple[Project, TrustedPolicy]:
        from sayso.gate.admin.trust import TrustedPolicy, trusted_project

        source = TrustedPolicy(self.store, binding[0], places)
        return trusted_project(self.store, source), source

    def _load_recorded(self, name: str, file: str, policy_source: str) -> Project:
        served = None if self.serves_published else self.served
        if served and served.name == name and policy_source != "accepted":
            return served
        source = _RecordedPolicy(self, name, file, policy_source)
        return Project(self.store, name, file, source, policy_source or "file")


class _RecordedPolicy:
    """If it is not known where the policy came from, an accepted one comes before the file."""

    def __init__(self, home: Home, name: str, file: str, policy_source: str) -> None:
        self._home = home
        self._name = name
        self._file = file
        self._policy_source = policy_source
        self._source: PolicySource | None = None

    def current(self) -> Policy:
        accepted = self._policy_source == "accepted" or (
            not self._policy_source and self._home.binding(self._places)[1]
        )
        source = self._source = self._home.at(self._places)[1] if accepted else self._on_disk
        policy = source.current()
        # The path may come from another machine, and name some other policy on this one.
        if (policy.project or self._places.default.owner) != self._name:
            raise InputError(f"is not the policy of the project {self._name}", file=self._file)
        return policy

    def stands(self, policy: Policy) -> bool:
        return self._source is not None and self._source.stands(policy)

    @cached_property
    def _places(self) -> Places:
        from sayso.gate.admin.trust import Place, Places

        place = Place.of(self._file)
        return Places((place,), place)

    @cached_property
    def _on_disk(self) -> PolicySource:
        from sayso.policy.loading import PolicyFile

        return PolicyFile(self._file, self._home.store.home)
