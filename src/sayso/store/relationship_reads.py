"""One project's relationships, as the source of a graph.

Each read is one statement that also returns the stamp, so it says which state it saw.
"""

from collections.abc import Sequence

import msgspec

from sayso.relations.relationship import Relationship
from sayso.relations.source import CROWD, End, Loaded, Slice, Stamp
from sayso.store.database import Database, Row
from sayso.store.relationship_changes import RelationshipChanges

COLUMNS = "subject, relation, object, condition, context"
_STAMP = "SELECT NULL, NULL, NULL, NULL, relations_stamp FROM projects WHERE name = ?1"
_FIRST_ROWS = f"project = ?1 AND object = given.value ORDER BY relation, subject LIMIT {CROWD + 1}"

# The list of names leads each join, so that no plan can turn into a scan of the project.
_POSTGRES_NAMES = "json_array_elements_text(?2::json) given"
_POSTGRES_LOAD = f"""
SELECT own.* FROM {_POSTGRES_NAMES},
LATERAL (SELECT {COLUMNS} FROM relationships WHERE {_FIRST_ROWS}) own"""
_SQLITE_LOAD = f"""
SELECT {COLUMNS} FROM json_each(?2) given CROSS JOIN relationships
WHERE relationships.rowid IN (SELECT rowid FROM relationships WHERE {_FIRST_ROWS})"""
_SQLITE_LOAD_ONE = f"""
SELECT * FROM (SELECT {COLUMNS} FROM relationships
WHERE project = ?1 AND object = ?2 LIMIT {CROWD + 1})"""

_SLICE = "project = ?1 AND {0} = given.value AND relation = ?3 AND {1} BETWEEN ?4 AND ?5"
_POSTGRES_SELECT = f"""
SELECT own.* FROM {_POSTGRES_NAMES},
LATERAL (SELECT {COLUMNS} FROM relationships WHERE {_SLICE} ORDER BY {{1}} OFFSET 0) own"""
_SQLITE_SELECT = f"SELECT {COLUMNS} FROM json_each(?2) given CROSS JOIN relationships ON {_SLICE}"

# A guess at what a check will want next, which saves a round trip for each level. It is bounded.
_MOST_OBJECTS = 200
_OWN_ROWS = f"SELECT {COLUMNS} FROM relationships WHERE {_FIRST_ROWS}"
_POSTGRES_REACHABLE = f"""
WITH RECURSIVE reached (value) AS (
    SELECT ?2::text COLLATE "C"
    UNION
    SELECT split_part(subject, '#', 1) FROM reached given, LATERAL ({_OWN_ROWS}) own
    WHERE strpos(subject, '#') > 0 OR (
        SELECT true FROM relationships WHERE project = ?1 AND object = own.subject LIMIT 1))
SELECT subject, relation, value, condition, context
FROM (SELECT value FROM reached LIMIT {_MOST_OBJECTS}) given LEFT JOIN LATERAL ({_OWN_ROWS}) own
ON true"""


class RelationshipReads:
    def __init__(self, database: Database, changes: RelationshipChanges, project: str) -> None:
        self._database = database
        self._changes = changes
        self._project = project

    def load(self, objects: Sequence[str]) -> tuple[Stamp, Loaded]:
        remote = self._database.remote
        if len(objects) == 1:
            stamp, rows = self._read(_POSTGRES_REACHABLE if remote else _SQLITE_LOAD_ONE, *objects)
        else:
            stamp, rows = self._read(_POSTGRES_LOAD if remote else _SQLITE_LOAD, _json(objects))
        found: dict[str, list[Relationship]] = {name: [] for name in objects}
        for row in rows:
            own = found.setdefault(row[2], [])
            if row[0] is not None:
                own.append(relationship(row))
        # Half of an object's rows could hide a `but not`.
        return stamp, {name: own if len(own) <= CROWD else None for name, own in found.items()}

    def select(
        self, end: End, names: Sequence[str], wanted: Slice
    ) -> tuple[Stamp, list[Relationship]]:
        sql = _POSTGRES_SELECT if self._database.remote else _SQLITE_SELECT
        columns = ("object", "subject") if end == "object" else ("subject", "object")
        stamp, rows = self._read(sql.format(*columns), _json(names), *wanted)
        return stamp, [relationship(row) for row in rows]

    def changes(self, since: Stamp) -> tuple[Stamp, set[str] | None]:
        return self._changes.since(self._project, since)

    def _read(self, sql: str, *values: str) -> tuple[Stamp, list[Row]]:
        sql = f"{sql} UNION ALL {_STAMP}"
        if self._database.remote:
            sql = sql.replace("?", "$")
        rows = self._database.rows(sql, (self._project, *values))
        for at in range(len(rows) - 1, -1, -1):  # it comes last, though SQL does not promise that
            if rows[at][2] is None:
                return rows.pop(at)[4], rows
        return None, rows


def relationship(row: Row) -> Relationship:
    context = msgspec.json.decode(row[4]) if row[4] else None
    return Relationship(row[0], row[1], row[2], row[3] or None, context)


def _json(names: Sequence[str]) -> str:
    return msgspec.json.encode(names).decode()
