"""Keeps Sayso's tables apart from another application's in the same schema.

A name that is taken gets the prefix `sayso_`, and every statement is rewritten to match. That takes
no further right, and unlike a `search_path` it needs no session, which a pooler does not keep.
"""

import re

import psycopg

from sayso.store import schema
from sayso.store.database import Row

PREFIX = "sayso_"

_MADE = re.compile(r"CREATE (?:UNIQUE )?(?:TABLE|INDEX) (\w+)")
_ALL = frozenset({"meta", *_MADE.findall("".join(schema.STEPS))})
# Any application may have a `meta` with a version in it. None has two of these as well.
_TELLTALES = frozenset({"record_blocks", "branch_writes", "made_files", "rule_uses"})
_TAKEN = """
WITH here AS (SELECT oid FROM pg_namespace WHERE nspname = current_schema())
SELECT relname FROM pg_class WHERE relname = ANY(%(names)s::name[]) AND relnamespace IN (TABLE here)
UNION
SELECT typname FROM pg_type WHERE typname = ANY(%(names)s::name[]) AND typnamespace IN (TABLE here)
"""
_TEXT_OR_WORD = re.compile(r"'[^']*'|\w+")


def prefixed_names(connection: psycopg.Connection[Row]) -> frozenset[str]:
    """Which of the schema's tables and indexes have the prefix here, or will when they are made."""
    names = [*_ALL, *(PREFIX + name for name in _ALL)]
    taken = {name for (name,) in connection.execute(_TAKEN, {"names": names})}
    if f"{PREFIX}meta" in taken:
        return _ALL
    if len(taken & _TELLTALES) < 2:
        return _ALL if taken & _ALL else frozenset()
    # Read second: if another process upgrades meanwhile, its new tables are not taken for foreign.
    to_make = _MADE.findall("".join(schema.STEPS[_version(connection, taken) :]))
    clashing = taken.intersection(to_make)
    return frozenset(name for name in _ALL if name in clashing or PREFIX + name in taken)


def dialect(prefixed: frozenset[str]) -> schema.Dialect:
    has_meta = schema.POSTGRES.has_meta.replace("'meta'", f"'{renamed('meta', prefixed)}'")
    return schema.POSTGRES._replace(has_meta=has_meta)


def renamed(sql: str, prefixed: frozenset[str]) -> str:
    """A column of the same name is renamed too, and in every statement alike."""
    return _TEXT_OR_WORD.sub(lambda word: PREFIX * (word[0] in prefixed) + word[0], sql)


def _version(connection: psycopg.Connection[Row], taken: set[str]) -> int:
    """A store with no version is damaged, which is reported when it is opened."""
    sql = "SELECT value FROM meta WHERE name = 'version'"
    found = connection.execute(sql).fetchone() if "meta" in taken else None
    return int(found[0]) if found and found[0].isdecimal() else schema.VERSION
