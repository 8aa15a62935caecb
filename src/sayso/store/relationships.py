"""Relationship rows. Each belongs to a source, so that a sync replaces only its own."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

import msgspec

from sayso.relations.relationship import Relationship
from sayso.store.database import Database, Row
from sayso.store.projects import Projects
from sayso.store.relationship_changes import RelationshipChanges
from sayso.store.relationship_reads import BY_SUBJECT, COLUMNS, RelationshipReads

_ROWS_A_STATEMENT = 128  # SQLite may take no more than 999 values
_WITH_KEYS = {
    False: f"""WITH given (o, r, s) AS (VALUES {{}}) SELECT {COLUMNS}, source FROM given
        CROSS JOIN relationships ON project = ? AND object = o AND relation = r AND subject = s""",
    True: f"""WITH given (o, r, s) AS (VALUES {{}}) SELECT own.* FROM given, LATERAL (
        SELECT {COLUMNS}, source FROM relationships
        WHERE project = ? AND object = o AND relation = r AND subject = s OFFSET 0) own""",
}


class Relationships:
    def __init__(self, database: Database, projects: Projects) -> None:
        self._database = database
        self.changes = RelationshipChanges(database, projects)

    def reads(self, project: str) -> RelationshipReads:
        return RelationshipReads(self._database, self.changes, project)

    def find(self, project: str, **equal: str | None) -> list[tuple[Relationship, str]]:
        """Rows and their sources, by `subject`, `relation`, `object` or `source`."""
        given = {column: value for column, value in equal.items() if value is not None}
        where = "".join(f" AND {column} = ?" for column in given)
        order = "object, relation, subject"
        if "subject" in given:  # in its index's order, or the other index would be preferred
            where, order = f"{where} AND {BY_SUBJECT}", "subject, relation, object"
        rows = self._database.rows(
            f"SELECT {COLUMNS}, source FROM relationships WHERE project = ?{where}"
            f" ORDER BY {order}, source",
            (project, *given.values()),
        )
        if "subject" in given:
            rows.sort(key=lambda row: row[2])
        return [(_relationship(row), row[5]) for row in rows]

    def matching(
        self, project: str, rows: Iterable[Relationship]
    ) -> list[tuple[Relationship, str]]:
        """The stored rows with the same user, relation and object as these, and their sources."""
        keys = dict.fromkeys((row.object, row.relation, row.user) for row in rows)
        found: list[Row] = []
        for some in _batches(keys):
            sql = _WITH_KEYS[self._database.remote].format(_places(some))
            found += self._database.rows(sql, [*chain(*some), project])
        return [(_relationship(row), row[5]) for row in found]

    def put(self, project: str, source: str, rows: Iterable[Relationship]) -> None:
        touched: set[str] = set()
        values = (
            (project, row.object, row.relation, row.user, source, row.condition or "", _json(row))
            for row in rows
        )
        for some in _batches(values):
            some = [*{each[:4]: each for each in some}.values()]  # or PostgreSQL refuses them all
            touched.update(each[1] for each in some)
            self._database.run(
                f"INSERT INTO relationships VALUES {_places(some)}"
                " ON CONFLICT (project, object, relation, subject, source)"
                " DO UPDATE SET condition = excluded.condition, context = excluded.context",
                [*chain(*some)],
            )
        if touched:
            self.changes.note(project, source, touched)

    def drop(self, project: str, source: str, rows: Iterable[Relationship]) -> None:
        keys = [(project, row.object, row.relation, row.user, source) for row in rows]
        self._database.run_many(
            "DELETE FROM relationships"
            " WHERE project = ? AND object = ? AND relation = ? AND subject = ? AND source = ?",
            keys,
        )
        if keys:
            self.changes.note(project, source, {key[1] for key in keys})


def _relationship(row: Row) -> Relationship:
    context = msgspec.json.decode(row[4]) if row[4] else None
    return Relationship(row[0], row[1], row[2], row[3] or None, context)


def _batches(rows: Iterable[Row]) -> Iterator[list[Row]]:
    rest = iter(rows)
    while some := list(islice(rest, _ROWS_A_STATEMENT)):
        yield some


def _places(rows: Sequence[Row]) -> str:
    return ", ".join([f"({', '.join('?' * len(rows[0]))})"] * len(rows))


def _json(row: Relationship) -> str:
    return msgspec.json.encode(row.context).decode() if row.context else ""
