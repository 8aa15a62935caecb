"""Relationship rows. Each belongs to a source, so that a sync replaces only its own."""

from collections.abc import Iterable, Mapping, Sequence

import msgspec

from sayso.relations.relationship import Relationship
from sayso.store.database import Database, Row
from sayso.store.projects import Projects

_COLUMNS = "subject, relation, object, condition, context"
_KEY = "project = ? AND object = ? AND relation = ? AND subject = ?"

# A guess at what a check will want next, so it is bounded: a crowded object is left for later.
_CROWD = 200
_MOST_OBJECTS = 200
_OWN_ROWS = f"""
    SELECT {_COLUMNS} FROM relationships WHERE project = $1 AND object = name
    LIMIT CASE WHEN name = $2 THEN NULL ELSE {_CROWD} END"""
_REACHABLE = f"""
WITH RECURSIVE reached (name) AS (
    SELECT $2::text COLLATE "C"
    UNION
    SELECT split_part(subject, '#', 1) FROM reached, LATERAL ({_OWN_ROWS}) own
    WHERE strpos(subject, '#') > 0 OR (
        SELECT true FROM relationships WHERE project = $1 AND object = own.subject LIMIT 1))
SELECT {_COLUMNS}, name FROM (SELECT name FROM reached LIMIT {_MOST_OBJECTS}) near
LEFT JOIN LATERAL ({_OWN_ROWS}) own ON true
ORDER BY name, relation, subject"""


class Relationships:
    def __init__(self, database: Database, projects: Projects) -> None:
        self._database = database
        self._projects = projects

    def around(self, project: str, name: str) -> Mapping[str, Sequence[Relationship]]:
        """All the rows of one object. Over a network, also of the objects that it leads to."""
        if self._database.remote:
            return self._reachable(project, name)
        sql = f"SELECT {_COLUMNS} FROM relationships WHERE project = ? AND object = ?"
        return {name: [_relationship(row) for row in self._database.rows(sql, (project, name))]}

    def find(self, project: str, **equal: str | None) -> list[tuple[Relationship, str]]:
        """Rows and their sources, by `subject`, `relation`, `object` or `source`."""
        given = {column: value for column, value in equal.items() if value is not None}
        where = "".join(f" AND {column} = ?" for column in given)
        rows = self._database.rows(
            f"SELECT {_COLUMNS}, source FROM relationships WHERE project = ?{where}"
            " ORDER BY object, relation, subject, source",
            (project, *given.values()),
        )
        return [(_relationship(row), row[5]) for row in rows]

    def put(self, project: str, source: str, rows: Iterable[Relationship]) -> None:
        self._database.run_many(
            "INSERT INTO relationships VALUES (?, ?, ?, ?, ?, ?, ?)"
            " ON CONFLICT (project, object, relation, subject, source)"
            " DO UPDATE SET condition = excluded.condition, context = excluded.context",
            ((*_key(project, row), source, row.condition or "", _context(row)) for row in rows),
        )
        self._projects.restamp(project, "relations_stamp")

    def drop(self, project: str, source: str, rows: Iterable[Relationship]) -> None:
        sql = f"DELETE FROM relationships WHERE {_KEY} AND source = ?"
        self._database.run_many(sql, ((*_key(project, row), source) for row in rows))
        self._projects.restamp(project, "relations_stamp")

    def _reachable(self, project: str, name: str) -> Mapping[str, Sequence[Relationship]]:
        found: dict[str, list[Relationship]] = {name: []}
        for row in self._database.rows(_REACHABLE, (project, name)):
            rows = found.setdefault(row[5], [])
            if row[0] is not None:
                rows.append(_relationship(row))
        # Half of an object's rows could hide a `but not`.
        return {each: rows for each, rows in found.items() if each == name or len(rows) < _CROWD}


def _key(project: str, row: Relationship) -> Row:
    return project, row.object, row.relation, row.user


def _context(row: Relationship) -> str:
    return msgspec.json.encode(row.context).decode() if row.context else ""


def _relationship(row: Row) -> Relationship:
    context = msgspec.json.decode(row[4]) if row[4] else None
    return Relationship(row[0], row[1], row[2], row[3] or None, context)
