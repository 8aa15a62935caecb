"""One row a project, read on every call, that tells caches when they are out of date."""

import os
from typing import Literal

from sayso.base.terms import Mode
from sayso.store.database import Database, Row

_UNTOUCHED = (None, None, None)


class Projects:
    def __init__(self, database: Database) -> None:
        self._database = database

    def state(self, project: str) -> Row:
        """The stamp of its relationships, the stamp of its runs, and the mode a person set."""
        memo = self._database.memo()
        state: Row | None = memo.get(("state", project))
        if state is None:
            sql = "SELECT relations_stamp, runs_stamp, mode FROM projects WHERE name = ?"
            found = self._database.rows(sql, (project,))
            state = memo["state", project] = found[0] if found else _UNTOUCHED
        return state

    def restamp(self, project: str, column: Literal["runs_stamp"]) -> None:
        """Random rather than counted, so that a rollback or a restore cannot repeat a stamp."""
        self._set(project, column, os.urandom(8).hex())

    def set_relations_stamp(self, project: str, stamp: str) -> None:
        self._set(project, "relations_stamp", stamp)

    def set_mode(self, project: str, mode: Mode | None) -> None:
        self._set(project, "mode", mode and mode.value)

    def _set(self, project: str, column: str, value: str | None) -> None:
        self._database.memo().pop(("state", project), None)
        self._database.run(
            f"INSERT INTO projects (name, {column}) VALUES (?, ?)"
            f" ON CONFLICT (name) DO UPDATE SET {column} = excluded.{column}",
            (project, value),
        )
