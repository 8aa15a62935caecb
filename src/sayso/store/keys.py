"""Application keys, kept only as hashes, and the runs that each has started."""

import secrets

import msgspec
from msgspec import Struct

from sayso.core.call import RunState
from sayso.store.database import Database
from sayso.store.runs import token_hash

KEY_PREFIX = "sayso_key_"
_NEVER = 1e18


class Key(Struct, frozen=True, kw_only=True):
    id: str
    project: str
    name: str
    users: tuple[str, ...] = ()
    """Those it may start runs for. None named means anybody, and likewise for `agents`."""
    agents: tuple[str, ...] = ()
    leaders: bool = False
    created: float
    created_by: str
    expires: float | None = None

    @property
    def limited(self) -> bool:
        return bool(self.users or self.agents)

    def covers(self, user: str, agent: str) -> bool:
        return user in (self.users or [user]) and agent in (self.agents or [agent])

    def covers_run(self, run: RunState) -> bool:
        """Whether it could have started the run at the top of this one's tree."""
        return self.covers(run.user, run.ancestors[0].agent if run.ancestors else run.agent)


class Keys:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, key: Key) -> str:
        """Returns the secret, which cannot be had again."""
        secret, body = KEY_PREFIX + secrets.token_urlsafe(32), msgspec.json.encode(key).decode()
        values = (token_hash(secret), key.id, key.expires or _NEVER, body)
        self._database.run("INSERT INTO tickets VALUES (?, 'key', ?, ?, ?)", values)
        return secret

    def find(self, project: str, secret: str, now: float) -> Key | None:
        return next(iter(self._select(project, now, "hash = ?", token_hash(secret))), None)

    def live(self, project: str, now: float) -> list[Key]:
        return sorted(self._select(project, now, "1 = 1"), key=lambda key: key.created)

    def note_run(self, key: Key, run: str, expires: float, now: float) -> None:
        self._database.run("DELETE FROM tickets WHERE expires <= ?", (now,))
        sql = "INSERT INTO tickets VALUES (?, 'key-run', ?, ?, '')"
        self._database.run(sql, (run, key.id, expires))

    def remove(self, key: Key, now: float) -> list[str]:
        """Returns the ids of its runs that have not expired."""
        sql = "SELECT hash FROM tickets WHERE purpose = 'key-run' AND user_name = ? AND expires > ?"
        runs = [run for (run,) in self._database.rows(sql, (key.id, now))]
        sql = "DELETE FROM tickets WHERE purpose IN ('key', 'key-run') AND user_name = ?"
        self._database.run(sql, (key.id,))
        return runs

    def _select(self, project: str, now: float, where: str, *values: str) -> list[Key]:
        sql = f"SELECT body FROM tickets WHERE purpose = 'key' AND expires > ? AND {where}"
        rows = self._database.rows(sql, (now, *values))
        found = (msgspec.json.decode(body, type=Key) for (body,) in rows)
        return [key for key in found if key.project == project]
