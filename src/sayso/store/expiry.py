"""Deletes rows that can no longer bear on any decision."""

from sayso.approval.requests import State
from sayso.store.database import Database

KEEP_REQUESTS = 30 * 86400.0
"""Past its expiry, so that an application that paused on a request still gets its answer."""

_STATES = ", ".join(f"'{state}'" for state in State)  # lets the index on them serve
_RUN_IS_OVER = "(SELECT ended = 1 OR expires < ? FROM runs WHERE id = {}.run)"


def sweep(database: Database, now: float) -> None:
    """Inside `write()`."""
    for table in ("tickets", "listeners", "openings"):
        database.run(f"DELETE FROM {table} WHERE expires < ?", (now,))
    for table in ("branch_writes", "made_files"):
        database.run(f"DELETE FROM {table} WHERE {_RUN_IS_OVER.format(table)}", (now,))
    database.run(
        f"DELETE FROM requests WHERE state IN ({_STATES}) AND expires < ?"
        " AND id NOT IN (SELECT request FROM openings)",
        (now - KEEP_REQUESTS,),
    )
    database.run(
        f"DELETE FROM nonces WHERE coalesce({_RUN_IS_OVER.format('nonces')}, true)"
        " AND NOT EXISTS (SELECT 1 FROM requests WHERE run = nonces.run)",
        (now,),
    )


def drop_runs(database: Database, project: str, before: float) -> None:
    """A replay needs each record's run, so a run goes only when its records have been pruned."""
    sweep(database, before)  # while it can still be told that these runs are over
    database.run("DELETE FROM runs WHERE project = ? AND expires < ?", (project, before))
