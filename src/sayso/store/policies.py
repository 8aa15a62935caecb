"""The published versions of each project's policy. None is ever changed or dropped."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct

from sayso.store.database import Database
from sayso.store.projects import Projects

if TYPE_CHECKING:
    from sayso.policy.loading import PolicyText


class Version(Struct, frozen=True, kw_only=True):
    number: int
    digest: str
    author: str
    created: float
    seq: int
    """Of the record of its publishing. It decided the calls from there to the next version's."""
    note: str = ""
    restores: int | None = None
    """The version that a rollback brought back."""


class Policies:
    def __init__(self, database: Database, projects: Projects) -> None:
        self._database = database
        self._projects = projects

    def add(self, project: str, version: Version, text: PolicyText) -> None:
        """Inside the project's write. It is in force from then on."""
        about, body = (msgspec.json.encode(each).decode() for each in (version, text))
        sql = "INSERT INTO policies VALUES (?, ?, ?, ?)"
        self._database.run(sql, (project, version.number, about, body))
        self._projects.restamp(project, "policy_stamp")
        self._database.notify()

    def latest(self, project: str) -> Version | None:
        return next(self._select(project, "LIMIT 1"), None)

    def newest_first(self, project: str) -> list[Version]:
        return list(self._select(project))

    def text(self, project: str, number: int) -> PolicyText | None:
        from sayso.policy.loading import PolicyText  # listing rules or records needs no policy

        sql = "SELECT body FROM policies WHERE project = ? AND number = ?"
        found = self._database.row(sql, (project, number)) if 0 < number < 2**62 else None
        return msgspec.json.decode(found[0], type=PolicyText) if found else None

    def projects(self) -> list[str]:
        sql = "SELECT name FROM projects WHERE policy_stamp IS NOT NULL ORDER BY name"
        return [name for (name,) in self._database.rows(sql)]

    def _select(self, project: str, limit: str = "") -> Iterator[Version]:
        sql = f"SELECT about FROM policies WHERE project = ? ORDER BY number DESC {limit}"
        rows = self._database.rows(sql, (project,))
        return (msgspec.json.decode(about, type=Version) for (about,) in rows)
