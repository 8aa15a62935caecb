"""Tells a store from any other, so that one that has vanished is never quietly made afresh.

A new store would have forgotten every accepted policy, ended run and answered request.
"""

import hashlib
from functools import lru_cache

from sayso.base.errors import StoreError
from sayso.store.database import Connection
from sayso.store.schema import Dialect, upgrade

KEY = "SELECT value FROM meta WHERE name = 'key'"


class StoreLostError(StoreError):
    """The store that was in use has been deleted, emptied or replaced."""


class VanishedError(Exception):
    """What happened to it. The pool adds which store it was, and what to do."""


@lru_cache(maxsize=16)
def identity_of(key: object) -> str:
    return hashlib.sha256(f"identity of {key}".encode()).hexdigest()[:32]


def confirm(connection: Connection, dialect: Dialect, expected: str) -> None:
    if not (connection.rows(dialect.has_meta) and (found := connection.rows(KEY))):
        raise VanishedError("it has been emptied")
    if identity_of(found[0][0]) != expected:
        raise VanishedError("it has been replaced by another")


def prepared(connection: Connection, dialect: Dialect, expected: str | None) -> str:
    """Returns the identity. Tables are made only where no store is expected."""
    if expected:
        confirm(connection, dialect, expected)
    upgrade(connection, dialect)
    if expected:
        return expected
    if not (found := connection.rows(KEY)):
        raise VanishedError("it has been emptied")
    return identity_of(found[0][0])
