"""Which objects the latest changes of relationships touched, so that caches keep the others.

Each entry leads from one stamp to the next. A cache that finds no unbroken way from its own stamp
to the present one (after a restore, a rollback or a long pause) starts afresh.
"""

import os
from collections.abc import Collection

import msgspec

from sayso.store.database import Database
from sayso.store.projects import Projects

KEPT = 1000
MOST_OBJECTS = 5000


class RelationshipChanges:
    def __init__(self, database: Database, projects: Projects) -> None:
        self._database = database
        self._projects = projects

    def note(self, project: str, source: str, objects: Collection[str]) -> None:
        """Inside the write that changed their rows."""
        before = self._projects.state(project)[0]
        number = _number(before) + 1
        # Partly random, so that a rollback or a restore cannot repeat a stamp.
        after = f"{number}-{os.urandom(8).hex()}"
        names = msgspec.json.encode([*objects]).decode() if len(objects) <= MOST_OBJECTS else None
        delete = "DELETE FROM relationship_changes WHERE project = ? AND number"
        self._database.run_many(f"{delete} <= ?", [(project, number - KEPT)])
        self._database.run_many(f"{delete} >= ?", [(project, number)])
        self._database.run_many(
            "INSERT INTO relationship_changes VALUES (?, ?, ?, ?, ?, ?)",
            [(project, number, before, after, source, names)],
        )
        self._projects.set_relations_stamp(project, after)

    def since(
        self, project: str, stamp: object, source: str | None = None
    ) -> tuple[str | None, set[str] | None]:
        """The present stamp, and the objects changed since that one. None if any may have.

        Given a `source`, only changes to its rows count.
        """
        rows = self._database.rows(
            "SELECT number, stamp_before, stamp_after, source, objects FROM relationship_changes"
            " WHERE project = ? AND number > ? UNION ALL"
            " SELECT 0, NULL, relations_stamp, NULL, NULL FROM projects WHERE name = ?"
            " ORDER BY 1",
            (project, _number(stamp), project),
        )
        present = rows.pop(0)[2] if rows and rows[0][0] == 0 else None
        touched: set[str] = set()
        for _, before, after, owner, objects in rows:
            counts = source in (None, owner)
            if before != stamp or (counts and objects is None):
                return present, None
            if counts:
                touched.update(msgspec.json.decode(objects))
            stamp = after
        return present, touched if stamp == present else None


def _number(stamp: object) -> int:
    """The first version's stamps have none."""
    number, dash, _ = str(stamp).partition("-")
    return int(number) if dash and number.isdecimal() else 0
