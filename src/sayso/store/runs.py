"""Runs. A token is kept only as its hash."""

import hashlib

import msgspec

from sayso.core.call import RunState
from sayso.store.database import Database
from sayso.store.projects import Projects


def token_hash(token: str) -> str:
    return hashlib.sha256(token.strip().encode(errors="replace")).hexdigest()


class Runs:
    def __init__(self, database: Database, projects: Projects) -> None:
        self._database = database
        self._projects = projects

    def add(self, project: str, run: RunState, token: str, label: str | None) -> None:
        parent = run.ancestors[-1].run if run.ancestors else None
        body = msgspec.json.encode(run).decode()
        self._database.run(
            "INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?, 0, ?)",
            (run.id, project, token_hash(token), parent, label, run.expires, body),
        )

    def by_id(self, project: str, run_id: str) -> RunState | None:
        return next(iter(self._select("project = ? AND id = ?", project, run_id)), None)

    def by_token(self, project: str, token: str) -> RunState | None:
        found = self._select("project = ? AND token_hash = ?", project, token_hash(token))
        return next(iter(found), None)

    def project_of(self, token: str) -> str | None:
        sql = "SELECT project FROM runs WHERE token_hash = ?"
        found = self._database.row(sql, (token_hash(token),))
        return found[0] if found else None

    def live(self, project: str, now: float) -> list[RunState]:
        return self._select("project = ? AND ended = 0 AND expires > ?", project, now)

    def end(self, project: str, run_id: str) -> int:
        """Ends every run below it too."""
        ended, generation = 0, [run_id]
        while generation:
            current = generation.pop()
            sql = "UPDATE runs SET ended = 1 WHERE id = ? AND project = ? AND ended = 0"
            ended += self._database.run(sql, (current, project))
            children = self._database.rows("SELECT id FROM runs WHERE parent = ?", (current,))
            generation += [child for (child,) in children]
        self._projects.restamp(project, "runs_stamp")
        self._database.notify()
        return ended

    def _select(self, where: str, *values: object, order: str = "ASC") -> list[RunState]:
        sql = f"SELECT body, ended FROM runs WHERE {where} ORDER BY expires {order}"
        return [
            msgspec.structs.replace(msgspec.json.decode(body, type=RunState), ended=bool(ended))
            for body, ended in self._database.rows(sql, values)
        ]
