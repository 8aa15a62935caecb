"""Moves a SQLite home into PostgreSQL, all or nothing."""

import os
from collections.abc import Iterator

from msgspec import Struct

from sayso.audit import chain
from sayso.base.errors import InputError, RefusedError
from sayso.store import schema
from sayso.store.database import Database, Row
from sayso.store.limits import KEYS
from sayso.store.sqlite import DATABASE_FILE
from sayso.store.store import Store

_PAGE = 1000
# Two live copies would fork the chain, miss each other's revocations and spend an approval twice.
_RETIRE = (
    "CREATE TRIGGER IF NOT EXISTS moved BEFORE INSERT ON records BEGIN SELECT"
    " RAISE(ABORT, 'it was moved to PostgreSQL. Fix: set SAYSO_DATABASE_URL'); END"
)


class Moved(Struct, frozen=True):
    rows: dict[str, int]
    rules: int
    checkpoints: dict[str, str]
    """The end of each project's chain, the same in both stores."""


def migrate(source: Store, target: Store, *, retire: bool) -> Moved:
    """Unless it is to `retire`, the source can still be written afterwards."""
    kept = (os.path.join(source.home, DATABASE_FILE), source.rules.storage.name)
    if not any(map(os.path.exists, kept)):
        raise InputError(f"there is nothing to move in {source.home}", "set SAYSO_HOME")
    with source.write(), target.write():
        _require_empty(target.database)
        rules = len(source.rules.entries())
        for table in schema.TABLES:
            _copy(table, source.database, target.database)
        target.database.run("UPDATE meta SET value = ? WHERE name = 'key'", [source.key.hex()])
        rows = {table: _same_count(table, source, target) for table in schema.TABLES}
        if text := source.rules.storage.read():
            target.rules.storage.write(text)
        heads = {name: _verified(name, source, target) for name in source.records.projects()}
        if retire:
            source.database.run(_RETIRE)
    target.database.identity = source.database.identity
    return Moved(rows, rules, heads)


def _require_empty(database: Database) -> None:
    for table in schema.TABLES:
        if database.row(f"SELECT 1 FROM {table} LIMIT 1"):
            raise RefusedError(
                f"nothing was moved, because {database.name} is in use (it has {table}). "
                "Fix: name a new, empty database, and start no server on it until afterwards"
            )


def _copy(table: str, source: Database, target: Database) -> None:
    for page in _pages(table, source):
        target.run_many(f"INSERT INTO {table} VALUES ({', '.join('?' * len(page[0]))})", page)


def _pages(table: str, source: Database) -> Iterator[list[Row]]:
    after: Row
    key, after = (f"project, {KEYS[table]}", ("", "", "")) if table in KEYS else ("rowid", (0,))
    marks = ", ".join("?" * len(after))
    sql = f"SELECT {key}, * FROM {table} WHERE ({key}) > ({marks}) ORDER BY {key} LIMIT {_PAGE}"
    while page := source.rows(sql, after):
        yield [row[len(after) :] for row in page]
        after = page[-1][: len(after)]


def _same_count(table: str, source: Store, target: Store) -> int:
    had, has = (each.database.rows(f"SELECT count(*) FROM {table}") for each in (source, target))
    if had != has:
        raise RefusedError(f"nothing was moved, because the copy of {table} is not complete")
    return int(has[0][0])


def _verified(project: str, source: Store, target: Store) -> str:
    head = source.records.head(project)
    if not (found := chain.verify(target.records.links(project), head)).ok:
        raise RefusedError(f"nothing was moved, because in {project} {found.problem}")
    return str(head)
