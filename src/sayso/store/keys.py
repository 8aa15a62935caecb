"""Application keys, kept only as hashes, and the runs that each has started."""

import secrets
from typing import Literal

import msgspec
from msgspec import Struct

from sayso.core.call import RunState
from sayso.store.database import Database
from sayso.store.expiry import drop_shared
from sayso.store.runs import token_hash

KEY_PREFIX = "sayso_key_"
_NEVER = 1e18

Purpose = Literal["runs", "relationships", "audit", "policy", "stop"]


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
    can: tuple[Purpose, ...] = ()
    """None named means runs, and relationships too unless it is limited."""
    sources: tuple[str, ...] = ()
    """Those whose relationships it may write. None named means all."""
    rotations: int = 0
    """Tells one of its secrets from another."""
    retires: float | None = None
    """When this secret stops working, since a newer one has replaced it."""

    @property
    def limited(self) -> bool:
        return bool(self.users or self.agents)

    @property
    def sees_evidence(self) -> bool:
        return self.may("runs") and not self.limited

    def may(self, purpose: Purpose) -> bool:
        if self.can:
            return purpose in self.can
        return purpose == "runs" or (purpose == "relationships" and not self.limited)

    def writes(self, source: str) -> bool:
        return self.may("relationships") and source in (self.sources or [source])

    def covers(self, user: str, agent: str) -> bool:
        named = user in (self.users or [user]) and agent in (self.agents or [agent])
        return named and self.may("runs")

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
        key = self.anywhere(secret, now)
        return key if key and key.project == project else None

    def anywhere(self, secret: str, now: float) -> Key | None:
        return next(iter(self._select(now, "hash = ?", token_hash(secret)).values()), None)

    def live(self, project: str, now: float) -> list[Key]:
        """One for each secret, so a key that has just been rotated comes twice."""
        found = (key for key in self._select(now, "1 = 1").values() if key.project == project)
        return sorted(found, key=lambda key: key.created)

    def secrets_of(self, key: Key, now: float) -> list[Key]:
        """As the store has them now."""
        return list(self._select(now, "user_name = ?", key.id).values())

    def retire(self, key: Key, at: float, now: float) -> None:
        """Each of its present secrets stops working then, if not before."""
        for digest, old in self._select(now, "user_name = ?", key.id).items():
            last = min(at, old.retires or at, old.expires or at)
            body = msgspec.json.encode(msgspec.structs.replace(old, retires=last)).decode()
            sql = "UPDATE tickets SET expires = ?, body = ? WHERE hash = ?"
            self._database.run(sql, (last, body, digest))

    def note_run(self, key: Key, run: str, expires: float, now: float) -> None:
        drop_shared(self._database, "tickets", "expires <= ?", now)
        sql = "INSERT INTO tickets VALUES (?, 'key-run', ?, ?, '')"
        self._database.run(sql, (run, key.id, expires))

    def remove(self, key: Key, now: float) -> list[str]:
        """Returns the ids of its runs that have not expired."""
        sql = "SELECT hash FROM tickets WHERE purpose = 'key-run' AND user_name = ? AND expires > ?"
        runs = [run for (run,) in self._database.rows(sql, (key.id, now))]
        sql = "DELETE FROM tickets WHERE purpose IN ('key', 'key-run') AND user_name = ?"
        self._database.run(sql, (key.id,))
        return runs

    def _select(self, now: float, where: str, *values: str) -> dict[str, Key]:
        sql = f"SELECT hash, body FROM tickets WHERE purpose = 'key' AND expires > ? AND {where}"
        rows = self._database.rows(sql, (now, *values))
        return {digest: msgspec.json.decode(body, type=Key) for digest, body in rows}
