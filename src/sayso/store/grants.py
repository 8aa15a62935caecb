"""Grants, live and past."""

import msgspec

from sayso.core.grants import Grant
from sayso.store.database import Database


class Grants:
    def __init__(self, database: Database) -> None:
        self._database = database

    def save(self, project: str, grant: Grant) -> None:
        self._database.run(
            "INSERT INTO grants VALUES (?, ?, ?)"
            " ON CONFLICT (id) DO UPDATE SET body = excluded.body",
            (grant.id, project, msgspec.json.encode(grant).decode()),
        )

    def get(self, project: str, grant_id: str) -> Grant | None:
        sql = "SELECT body FROM grants WHERE project = ? AND id = ?"
        found = self._database.row(sql, (project, grant_id))
        return msgspec.json.decode(found[0], type=Grant) if found else None

    def all(self, project: str) -> list[Grant]:
        rows = self._database.rows("SELECT body FROM grants WHERE project = ?", (project,))
        grants = (msgspec.json.decode(body, type=Grant) for (body,) in rows)
        return sorted(grants, key=lambda grant: grant.granted_at)
