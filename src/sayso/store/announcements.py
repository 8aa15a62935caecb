"""Which requests the webhook has yet to announce. Replicas share the work by claiming each."""

from sayso.store.database import Database


class Announcements:
    def __init__(self, database: Database) -> None:
        self._database = database

    def next_due(self, project: str, now: float) -> str | None:
        """The newest open request that nobody holds, so that retries never starve a new one."""
        found = self._database.row(
            "SELECT r.id FROM requests r WHERE r.state = 'open' AND r.expires > ? AND r.project = ?"
            " AND NOT EXISTS (SELECT 1 FROM tickets t WHERE t.hash = r.id AND t.expires > ?)"
            " ORDER BY r.created DESC LIMIT 1",
            (now, project, now),
        )
        return found[0] if found else None

    def hold(self, request: str, until: float) -> None:
        self._database.run("DELETE FROM tickets WHERE hash = ?", (request,))
        sql = "INSERT INTO tickets VALUES (?, 'announcement', '', ?, '')"
        self._database.run(sql, (request, until))
