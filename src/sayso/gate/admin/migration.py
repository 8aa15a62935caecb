"""Moves a home's SQLite store into PostgreSQL."""

from contextlib import closing

from sayso.gate.admin.actors import Actor, check_manages
from sayso.store import migration
from sayso.store.store import Store


def migrate(folder: str, url: str, actor: Actor, *, retire: bool) -> tuple[migration.Moved, str]:
    """What was moved, and the database's name, which holds no password."""
    check_manages(actor, "moving the store")
    with closing(Store.open(folder)) as source, closing(Store.open(folder, url)) as target:
        return migration.migrate(source, target, retire=retire), target.database.name
