"""Requests, the exceptions that they left open, and who is there to answer."""

import hashlib
from collections.abc import Iterator, Sequence

import msgspec

from sayso.approval.requests import Request, State
from sayso.core.decision import Raised
from sayso.store.database import Database

_OPEN = "state = 'open' AND expires > ?"
# A request outlasts its run if a caller waits for it; if named approvers are to answer it, since
# an application resumes it in another run; or if its run only stood in for one command's lack of
# one, which a server needs.
_STILL_WANTED = (
    "(awaited > ? OR audience > '' OR NOT EXISTS (SELECT 1 FROM runs WHERE runs.id = requests.asker"
    " AND (runs.ended = 1 OR runs.expires <= ?) AND coalesce(label, '') <> 'remote one command'))"
)
_AT_ONCE = 500


class Requests:
    def __init__(self, database: Database) -> None:
        self._database = database

    def save(self, request: Request) -> None:
        identity = (request.id, request.project, request.binding, request.user)
        progress = (request.state.value, int(request.spent), request.created, request.expires)
        whose = (request.run, request.asker or request.run, _audience(request))
        self._database.run(
            "INSERT INTO requests (id, project, binding, user_name, state, spent, created,"
            " expires, run, asker, audience, body) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
            " ON CONFLICT (id) DO UPDATE SET state = excluded.state, spent = excluded.spent,"
            " expires = excluded.expires, asker = excluded.asker, body = excluded.body",
            (*identity, *progress, *whose, msgspec.json.encode(request).decode()),
        )
        self._database.notify()

    def get(self, request_id: str) -> Request | None:
        return next(iter(self._select("id = ?", request_id)), None)

    def get_many(self, ids: Sequence[str]) -> list[Request]:
        """`ids` are oldest first."""
        found = (self._select(f"id IN ({marks})", *some) for marks, some in _batches(ids))
        return [request for batch in found for request in batch]

    def is_open(self, request_id: str, now: float) -> bool:
        sql = "SELECT 1 FROM requests WHERE id = ? AND state = 'open' AND expires > ?"
        return self._database.row(sql, (request_id, now)) is not None

    def unspent(self, project: str, binding: str) -> Request | None:
        found = self._select("project = ? AND binding = ? AND spent = 0", project, binding)
        return found[-1] if found else None

    def latest(self, project: str, binding: str) -> Request | None:
        """The last that was opened for one call."""
        last = "SELECT id FROM requests WHERE project = ? AND binding = ? ORDER BY created DESC"
        return next(iter(self._select(f"id = ({last} LIMIT 1)", project, binding)), None)

    def current(self, state: State, now: float, project: str | None = None) -> list[Request]:
        """Those that are neither spent nor expired, oldest first."""
        where = "state = ? AND expires > ? AND spent = 0"
        if project is None:
            return self._select(where, state.value, now)
        return self._select(f"{where} AND project = ?", state.value, now, project)

    def open_of(self, user: str, now: float) -> list[Request]:
        return self._select(f"user_name = ? AND {_OPEN}", user, now)

    def waiting(
        self, now: float, user: str | None = None, audiences: Sequence[str] = ()
    ) -> list[str]:
        """The ids of a user's open requests and of those for `audiences`; with no user, of all."""
        tests: list[tuple[str, tuple[str, ...]]]
        tests = [("1 = 1", ()) if user is None else ("user_name = ?", (user,))]
        tests += [(f"audience IN ({marks})", some) for marks, some in _batches(audiences)]
        sql = f"SELECT created, id FROM requests WHERE {_OPEN} AND {_STILL_WANTED} AND "
        rows = (self._database.rows(sql + test, (now, now, now, *some)) for test, some in tests)
        return [each for _, each in sorted({tuple(row) for batch in rows for row in batch})]

    def is_wanted(self, request_id: str, now: float) -> bool:
        sql = f"SELECT 1 FROM requests WHERE id = ? AND {_OPEN} AND {_STILL_WANTED}"
        return self._database.row(sql, (request_id, now, now, now)) is not None

    def audiences(self, now: float) -> list[str]:
        sql = f"SELECT DISTINCT audience FROM requests WHERE audience > '' AND {_OPEN}"
        return [audience for (audience,) in self._database.rows(sql, (now,))]

    def one_for(self, audience: str) -> Request | None:
        sql = "SELECT body FROM requests WHERE state = 'open' AND audience = ? LIMIT 1"
        found = self._database.row(sql, (audience,))
        return msgspec.json.decode(found[0], type=Request) if found else None

    def awaited(self, now: float) -> set[str]:
        sql = f"SELECT id FROM requests WHERE {_OPEN} AND awaited > ?"
        return {each for (each,) in self._database.rows(sql, (now, now))}

    def needs_mark(self, request_id: str, until: float) -> bool:
        sql = "SELECT 1 FROM requests WHERE id = ? AND state = 'open' AND awaited < ?"
        return self._database.row(sql, (request_id, until)) is not None

    def mark_awaited(self, request_id: str, until: float) -> None:
        self._database.run("UPDATE requests SET awaited = ? WHERE id = ?", (until, request_id))

    def tally(self, now: float) -> tuple[int, float | None]:
        sql = f"SELECT count(*), max(created) FROM requests WHERE {_OPEN}"
        count, newest = self._database.rows(sql, (now,))[0]
        return count, newest

    def count_open(self, project: str, user: str, now: float) -> int:
        sql = f"SELECT count(*) FROM requests WHERE {_OPEN} AND project = ? AND user_name = ?"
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

    def listen(self, listener: str, user: str | None, until: float) -> None:
        """In every project. None stands for every user."""
        self._database.run(
            "INSERT INTO listeners VALUES (?, NULL, ?, ?)"
            " ON CONFLICT (id) DO UPDATE SET expires = excluded.expires",
            (listener, user, until),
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


def _audience(request: Request) -> str:
    """The same for requests that the same approvers may answer. Empty if none are named."""
    if not request.approvers:
        return ""
    subjects = request.subjects if any(named.relation for named in request.approvers) else []
    policy = request.project, request.policy_file, request.policy_source
    return hashlib.sha256(msgspec.json.encode([policy, request.approvers, subjects])).hexdigest()


def _batches(values: Sequence[str]) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each with its placeholders."""
    for start in range(0, len(values), _AT_ONCE):
        some = tuple(values[start : start + _AT_ONCE])
        yield ", ".join("?" * len(some)), some
