"""One row a project, read on every call, that tells caches when they are out of date."""

import os
from typing import Literal

from sayso.base.terms import Mode
from sayso.store.database import Database, Row

_UNTOUCHED = (None, None, None, None)
COLUMNS = "relations_stamp, runs_stamp, mode, policy_stamp"
_ONE = f"SELECT {COLUMNS} FROM projects WHERE name = ?"


class Projects:
    def __init__(self, database: Database) -> None:
        self._database = database

    def state(self, project: str) -> Row:
        """The stamps of its relationships and its runs, the mode a person set, and the stamp of
        its published policy."""
        memo = self._database.memo()
        row: Row | None = memo.get(("state", project))
        if row is None:
            found = self._database.rows(_ONE, (project,))
            row = memo["state", project] = found[0] if found else _UNTOUCHED
        return row

    def note_state(self, project: str, row: Row) -> None:
        """For a write that has read it along with something else."""
        self._database.memo()["state", project] = row

    def policy_stamp(self, project: str) -> str | None:
        """None until a policy is published. Inside a write, it costs nothing beyond `state`."""
        stamp: str | None = self.state(project)[3]
        return stamp

    def every_state(self) -> list[Row]:
        return self._database.rows(f"SELECT name, {COLUMNS} FROM projects ORDER BY name")

    def restamp(self, project: str, column: Literal["runs_stamp", "policy_stamp"]) -> None:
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
