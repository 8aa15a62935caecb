"""Deletes rows that can no longer bear on any decision."""

import msgspec

from sayso.approval.requests import State
from sayso.store import limits
from sayso.store.database import Database
from sayso.store.documents import Documents

KEEP_REQUESTS = 30 * 86400.0
"""Past its expiry, so that an application that paused on a request still gets its answer."""

STRETCH = 10_000
_MOST_STRETCHES = 10
_STATES = ", ".join(f"'{state}'" for state in State)  # lets the index on them serve
_RUN_IS_OVER = "(SELECT ended = 1 OR expires < ? FROM runs WHERE id = {}.run)"


def sweep(database: Database, project: str, now: float) -> None:
    """Inside the project's write. It leaves other projects' rows to them."""
    for table in ("openings", "limit_holds"):
        database.run(f"DELETE FROM {table} WHERE project = ? AND expires < ?", (project, now))
    for table in limits.KEYS:
        _sweep_uses(database, table, project, now)
    for table in ("branch_writes", "made_files"):
        sql = f"DELETE FROM {table} WHERE project = ? AND {_RUN_IS_OVER.format(table)}"
        database.run(sql, (project, now))
    database.run(
        f"DELETE FROM requests WHERE state IN ({_STATES}) AND expires < ? AND project = ?"
        " AND id NOT IN (SELECT request FROM openings)",
        (now - KEEP_REQUESTS, project),
    )
    for table in ("tickets", "listeners"):
        drop_shared(database, table, "expires < ?", now)
    unused = (
        f"coalesce({_RUN_IS_OVER.format('nonces')}, true)"
        " AND NOT EXISTS (SELECT 1 FROM requests WHERE run = nonces.run)"
    )
    drop_shared(database, "nonces", unused, now)


def _sweep_uses(database: Database, table: str, project: str, now: float) -> None:
    """A stretch at a time, from where the last sweep stopped, for as long as it finds much.

    An index by expiry would add a page to the commit of every limited call.
    """
    documents, note, key = Documents(database), f"sweep of {table}", limits.KEYS[table]
    after = start = msgspec.json.decode(documents.get(project, note) or "[]")
    for _ in range(_MOST_STRETCHES):
        rows = f"FROM {table} WHERE project = ?" + f" AND ({key}) > (?, ?)" * bool(after)
        last = f"SELECT {key} {rows} ORDER BY {key} LIMIT 1 OFFSET {STRETCH}"
        through = list(database.row(last, (project, *after)) or ())
        sql = f"DELETE {rows} AND expires < ?" + f" AND ({key}) <= (?, ?)" * bool(through)
        dropped, after = database.run(sql, (project, *after, now, *through)), through
        if not after or dropped < STRETCH / 4:
            break
    if after != start:
        documents.put(project, note, msgspec.json.encode(after).decode())


def drop_shared(database: Database, table: str, where: str, *values: object) -> None:
    """It passes over rows that a writer with another lock is busy with, and so never waits."""
    if database.remote:
        where = (
            f"ctid = ANY (ARRAY (SELECT ctid FROM {table} WHERE {where} FOR UPDATE SKIP LOCKED))"
        )
    database.run(f"DELETE FROM {table} WHERE {where}", values)


def drop_runs(database: Database, project: str, before: float) -> None:
    """A replay needs each record's run, so a run goes only when its records have been pruned."""
    sweep(database, project, before)  # while it can still be told that these runs are over
    database.run("DELETE FROM runs WHERE project = ? AND expires < ?", (project, before))
