"""One project's relationships, as the source of a graph.

Each read is one statement that also returns the stamp, so it says which state it saw.
"""

from collections.abc import Sequence
from functools import cache
from itertools import groupby
from operator import attrgetter
from typing import Any

import msgspec

from sayso.base.errors import StoreError
from sayso.relations.relationship import Relationship
from sayso.relations.source import CROWD, End, Loaded, Slice, Stamp
from sayso.store.database import Database
from sayso.store.relationship_changes import RelationshipChanges

COLUMNS = "subject, relation, object, condition, context"
_FIRST_ROWS = f"project = ?1 AND object = given.value ORDER BY relation, subject LIMIT {CROWD + 1}"

# The list of names leads each join, so that no plan can turn into a scan of the project.
_POSTGRES_NAMES = "json_array_elements_text(?2::json) given"
_POSTGRES_LOAD = f"""
SELECT own.* FROM {_POSTGRES_NAMES},
LATERAL (SELECT {COLUMNS} FROM relationships WHERE {_FIRST_ROWS}) own"""
_SQLITE_LOAD = f"""
SELECT {COLUMNS} FROM json_each(?2) given CROSS JOIN relationships
WHERE relationships.rowid IN (SELECT rowid FROM relationships WHERE {_FIRST_ROWS})"""
# A limit for each object adds much to SQLite's work, so with many, one for all is tried first.
# Only row numbers pass through the limit, since SQLite copies whatever does.
_MANY_OBJECTS = 500
_USUAL_ROWS = 16
_SQLITE_LOAD_ALL = f"""
SELECT {COLUMNS} FROM (
    SELECT relationships.rowid AS place FROM json_each(?2) given CROSS JOIN relationships
    ON project = ?1 AND object = given.value LIMIT ?3
) CROSS JOIN relationships ON relationships.rowid = place"""
_SQLITE_LOAD_ONE = f"""
SELECT relations_stamp, {COLUMNS} FROM (SELECT 1) LEFT JOIN projects ON name = ?1
LEFT JOIN relationships ON project = ?1 AND object = ?2 LIMIT {CROWD + 1}"""

# Without statistics PostgreSQL finds the two indexes equally good, though the wrong one means a
# scan. So the index by subject serves only queries with this test, which every row passes, and
# `|| ''` keeps those queries off the other.
BY_SUBJECT = "source <> ''"
_SLICES = {
    "object": "object = given.value AND subject BETWEEN ?4 AND ?5",
    "user": f"subject = given.value AND {BY_SUBJECT} AND object || '' BETWEEN ?4 AND ?5",
}
_SLICE = "project = ?1 AND relation = ?3 AND {}"
_POSTGRES_SELECT = f"""
SELECT own.* FROM {_POSTGRES_NAMES},
LATERAL (SELECT {COLUMNS} FROM relationships WHERE {_SLICE} OFFSET 0) own"""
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
SELECT subject, relation, value AS object, condition, context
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
            if not remote:
                return self._load_one(objects[0])
            stamp, rows = self._read(_POSTGRES_REACHABLE, *objects)
        elif remote or len(objects) < _MANY_OBJECTS:
            sql = _POSTGRES_LOAD if remote else _SQLITE_LOAD
            stamp, rows = self._read(sql, _json(sorted(objects)))
        else:
            names, most = _json(sorted(objects)), _USUAL_ROWS * len(objects)
            stamp, rows = self._read(_SQLITE_LOAD_ALL, names, most)
            if len(rows) == most:
                stamp, rows = self._read(_SQLITE_LOAD, names)
        found: dict[str, tuple[Relationship, ...]] = dict.fromkeys(objects, ())
        for name, group in groupby(rows, attrgetter("object")):
            # A row without a user only says that its object has none.
            if (own := tuple(group))[0].user:
                found[name] = found.get(name, ()) + own
            else:
                found[name] = ()
        if max(map(len, found.values())) <= CROWD:
            return stamp, found
        # Half of an object's rows could hide a `but not`.
        return stamp, {name: own if len(own) <= CROWD else None for name, own in found.items()}

    def select(
        self, end: End, names: Sequence[str], wanted: Slice
    ) -> tuple[Stamp, list[Relationship]]:
        sql = _POSTGRES_SELECT if self._database.remote else _SQLITE_SELECT
        return self._read(sql.format(_SLICES[end]), _json(names), *wanted)

    def changes(self, since: Stamp) -> tuple[Stamp, set[str] | None]:
        return self._changes.since(self._project, since)

    def _load_one(self, object: str) -> tuple[Stamp, Loaded]:
        found = self._database.few_rows(_SQLITE_LOAD_ONE, (self._project, object))
        own = [
            Relationship(user, relation, object, condition or None, _context(context))
            for _, user, relation, _, condition, context in found
            if user
        ]
        return found[0][0], {object: tuple(own) if len(own) <= CROWD else None}

    def _read(self, sql: str, *values: str | int) -> tuple[Stamp, list[Relationship]]:
        sql = _as_one_row(sql, self._database.remote)
        stamp, *columns = self._database.rows(sql, (self._project, *values))[0]
        if columns[0] is None:
            return stamp, []
        # Some versions of SQLite join one empty text to NULL.
        *fields, conditions, contexts = ((column or "").split("\n") for column in columns)
        if len({len(each) for each in (*fields, conditions, contexts)}) > 1:
            raise StoreError("a stored relationship holds a line break, so the store was edited")
        if any(conditions):
            fields.append([name or None for name in conditions])
            fields.append([*map(_context, contexts)])
        return stamp, list(map(Relationship, *fields))


@cache
def _as_one_row(sql: str, postgres: bool) -> str:
    """The stamp, and each column as lines of text: drivers are slow to hand over many rows."""
    joined = "string_agg" if postgres else "group_concat"
    columns = (f"{joined}(coalesce({name}, ''), '\n')" for name in COLUMNS.split(", "))
    stamp = "(SELECT relations_stamp FROM projects WHERE name = ?1)"
    whole = f"SELECT {stamp}, {', '.join(columns)} FROM ({sql}) found"
    return whole.replace("?", "$") if postgres else whole


def _context(text: str) -> Any:
    return msgspec.json.decode(text) if text else None


def _json(names: Sequence[str]) -> str:
    return msgspec.json.encode(names).decode()
