"""Requests, the exceptions that they left open, and who is there to answer."""

import msgspec

from sayso.approval.requests import Request, State
from sayso.core.decision import Raised
from sayso.store.database import Database


class Requests:
    def __init__(self, database: Database) -> None:
        self._database = database

    def save(self, request: Request) -> None:
        identity = (request.id, request.project, request.binding, request.user)
        progress = (request.state.value, int(request.spent), request.created, request.expires)
        self._database.run(
            "INSERT INTO requests"
            " (id, project, binding, user_name, state, spent, created, expires, run, body)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id)"
            " DO UPDATE SET state = excluded.state, spent = excluded.spent,"
            " expires = excluded.expires, body = excluded.body",
            (*identity, *progress, request.run, msgspec.json.encode(request).decode()),
        )
        self._database.notify()

    def get(self, request_id: str) -> Request | None:
        return next(iter(self._select("id = ?", request_id)), None)

    def is_open(self, request_id: str, now: float) -> bool:
        sql = "SELECT 1 FROM requests WHERE id = ? AND state = 'open' AND expires > ?"
        return self._database.row(sql, (request_id, now)) is not None

    def unspent(self, project: str, binding: str) -> Request | None:
        found = self._select("project = ? AND binding = ? AND spent = 0", project, binding)
        return found[-1] if found else None

    def current(self, state: State, now: float, project: str | None = None) -> list[Request]:
        """Those that are neither spent nor expired, oldest first."""
        where = "state = ? AND expires > ? AND spent = 0"
        if project is None:
            return self._select(where, state.value, now)
        return self._select(f"{where} AND project = ?", state.value, now, project)

    def count_open(self, project: str, user: str, now: float) -> int:
        sql = (
            "SELECT count(*) FROM requests"
            " WHERE state = 'open' AND expires > ? AND project = ? AND user_name = ?"
        )
        return int(self._database.rows(sql, (now, project, user))[0][0])

    def claim_nonce(self, run: str, digest: str) -> bool:
        sql = "INSERT INTO nonces VALUES (?, ?) ON CONFLICT DO NOTHING"
        return self._database.run(sql, (run, digest)) == 1

    def add_opening(self, request: Request, raised: Raised, expires: float, *, once: bool) -> None:
        holder = (request.project, request.user, request.agent, raised.kind, raised.target)
        sql = "INSERT INTO openings VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
        self._database.run(sql, (*holder, request.id, expires, int(once)))

    def openings(
        self, project: str, user: str, agent: str, kind: str, target: str, now: float
    ) -> list[tuple[Request, float]]:
        """Each with its expiry; lasting ones first."""
        rows = self._database.rows(
            "SELECT r.body, o.expires FROM openings o JOIN requests r ON r.id = o.request"
            " WHERE o.project = ? AND o.user_name = ? AND o.agent = ? AND o.kind = ?"
            " AND o.target = ? AND o.expires > ? ORDER BY o.once, o.expires DESC",
            (project, user, agent, kind, target, now),
        )
        return [(msgspec.json.decode(body, type=Request), expires) for body, expires in rows]

    def use_opening(self, request_id: str) -> None:
        self._database.run("DELETE FROM openings WHERE request = ? AND once = 1", (request_id,))

    def listen(self, listener: str, project: str | None, user: str | None, until: float) -> None:
        """None stands for every project, or every user."""
        self._database.run(
            "INSERT INTO listeners VALUES (?, ?, ?, ?)"
            " ON CONFLICT (id) DO UPDATE SET expires = excluded.expires",
            (listener, project, user, until),
        )

    def stop_listening(self, listener: str, now: float) -> None:
        self._database.run("DELETE FROM listeners WHERE id = ? OR expires < ?", (listener, now))

    def listeners(self, project: str, now: float) -> set[str | None]:
        sql = (
            "SELECT user_name FROM listeners WHERE expires > ? AND (project IS NULL OR project = ?)"
        )
        return {user for (user,) in self._database.rows(sql, (now, project))}

    def _select(self, where: str, *values: object) -> list[Request]:
        rows = self._database.rows(
            f"SELECT body FROM requests WHERE {where} ORDER BY created", values
        )
        return [msgspec.json.decode(body, type=Request) for (body,) in rows]
