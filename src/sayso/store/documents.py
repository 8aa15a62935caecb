"""Named texts that belong to a project, such as the policy that a person last trusted."""

import os
from collections.abc import Callable
from contextlib import nullcontext

from sayso.store.database import Database

_EVERY_PROJECT = ""
_RULES_LOCK = "\0rules"  # no project has this name


class Documents:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, project: str, name: str) -> str | None:
        return self._column("body", project, name)

    def stamp(self, project: str, name: str) -> str | None:
        """Changes whenever the text does."""
        memo, key = self._database.memo(), ("stamp", project, name)
        if key not in memo:
            memo[key] = self._column("stamp", project, name)
        stamp: str | None = memo[key]
        return stamp

    def put(self, project: str, name: str, text: str) -> None:
        self._database.memo().pop(("stamp", project, name), None)
        self._database.run(
            "INSERT INTO documents VALUES (?, ?, ?, ?) ON CONFLICT (project, name)"
            " DO UPDATE SET stamp = excluded.stamp, body = excluded.body",
            (project, name, os.urandom(8).hex(), text),
        )

    def _column(self, column: str, project: str, name: str) -> str | None:
        sql = f"SELECT {column} FROM documents WHERE project = ? AND name = ?"
        found = self._database.row(sql, (project, name))
        return found[0] if found else None


class RuleDocument:
    """The rule file's text, where replicas can share it."""

    name = "the rules in the database"

    def __init__(self, database: Database, documents: Documents) -> None:
        self._database = database
        self._documents = documents

    def watch(self) -> Callable[[], bool]:
        stamp = self._documents.stamp(_EVERY_PROJECT, "rules")
        return lambda: self._documents.stamp(_EVERY_PROJECT, "rules") == stamp

    def read(self) -> str:
        """Every project's rules are in it, so a writer locks it before reading what it edits."""
        with self._database.write(_RULES_LOCK) if self._database.is_writing() else nullcontext():
            return self._documents.get(_EVERY_PROJECT, "rules") or ""

    def write(self, text: str) -> None:
        self._documents.put(_EVERY_PROJECT, "rules", text)
