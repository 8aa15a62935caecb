"""People who use the web inbox: their passkeys, and the tickets that their browsers hold."""

import secrets
from typing import Any, Literal

import msgspec
from msgspec import Struct

from sayso.relations.relationship import Relationship
from sayso.store.database import SHARED, Database
from sayso.store.documents import Documents
from sayso.store.runs import token_hash

Purpose = Literal["session", "link", "challenge", "provider", "attempt", "undo"]
_ADDRESS = "", "inbox-address"


class Ticket(Struct, frozen=True, omit_defaults=True):
    """What a secret stands for, until it expires. The secret is kept only as its hash."""

    name: str
    expires: float
    about: dict[str, Any] = {}
    relationships: tuple[Relationship, ...] = ()


class Passkey(Struct, frozen=True):
    """The id and the public key are in base64url."""

    id: str
    name: str
    public_key: str
    sign_count: int
    created: float
    last_used: float | None = None
    label: str = ""
    """What its holder calls it, such as `Work laptop`."""


class People:
    def __init__(self, database: Database) -> None:
        self._database = database

    def issue(self, purpose: Purpose, ticket: Ticket, now: float, secret: str = "") -> str:
        # The prefix lets the record's redaction recognise one that an agent has got hold of.
        secret = secret or f"sayso_web_{secrets.token_urlsafe(32)}"
        body = msgspec.json.encode(ticket).decode()
        with self._database.write(SHARED):
            self._database.run("DELETE FROM tickets WHERE expires <= ?", (now,))
            self._database.run(
                "INSERT INTO tickets VALUES (?, ?, ?, ?, ?)",
                (token_hash(secret), purpose, ticket.name, ticket.expires, body),
            )
        return secret

    def find(self, purpose: Purpose, secret: str, now: float) -> Ticket | None:
        return next(iter(self._tickets(purpose, now, "hash = ?", token_hash(secret))), None)

    def take(self, purpose: Purpose, secret: str, now: float) -> Ticket | None:
        """Of any number of callers, on any replica, one gets it."""
        with self._database.write(SHARED):
            if ticket := self.find(purpose, secret, now):
                self._database.run("DELETE FROM tickets WHERE hash = ?", (token_hash(secret),))
        return ticket

    def held(self, purpose: Purpose, now: float, name: str | None = None) -> list[Ticket]:
        """The live ones, those that expire last at the end."""
        if name is None:
            return self._tickets(purpose, now, "1 = 1")
        return self._tickets(purpose, now, "user_name = ?", name)

    def revoke(self, purpose: Purpose, name: str, now: float) -> int:
        sql = "DELETE FROM tickets WHERE purpose = ? AND user_name = ? AND expires > ?"
        with self._database.write(SHARED):
            return self._database.run(sql, (purpose, name, now))

    def relationships(self, name: str, now: float) -> tuple[Relationship, ...]:
        """The groups that the provider gave at this person's latest sign-in, while it lasts."""
        sessions = self.held("session", now, name)
        return sessions[-1].relationships if sessions else ()

    def save_passkey(self, passkey: Passkey) -> None:
        self._database.run(
            "INSERT INTO passkeys VALUES (?, ?, ?)"
            " ON CONFLICT (id) DO UPDATE SET body = excluded.body",
            (passkey.id, passkey.name, msgspec.json.encode(passkey).decode()),
        )

    def passkey(self, passkey_id: str) -> Passkey | None:
        return next(iter(self._passkeys("id = ?", passkey_id)), None)

    def passkeys(self, name: str | None = None) -> list[Passkey]:
        return self._passkeys("1 = 1") if name is None else self._passkeys("user_name = ?", name)

    def remove_passkey(self, passkey_id: str) -> None:
        self._database.run("DELETE FROM passkeys WHERE id = ?", (passkey_id,))

    def remove_passkeys(self, name: str) -> int:
        return self._database.run("DELETE FROM passkeys WHERE user_name = ?", (name,))

    def inbox_address(self) -> str | None:
        """Where the server that started last is, for links that are made at a terminal."""
        return Documents(self._database).get(*_ADDRESS)

    def set_inbox_address(self, address: str) -> None:
        with self._database.write(SHARED):
            Documents(self._database).put(*_ADDRESS, address)

    def _tickets(self, purpose: Purpose, now: float, where: str, *values: str) -> list[Ticket]:
        rows = self._database.rows(
            f"SELECT body FROM tickets WHERE purpose = ? AND expires > ? AND {where}"
            " ORDER BY expires",
            (purpose, now, *values),
        )
        return [msgspec.json.decode(body, type=Ticket) for (body,) in rows]

    def _passkeys(self, where: str, *values: str) -> list[Passkey]:
        rows = self._database.rows(f"SELECT body FROM passkeys WHERE {where}", values)
        found = (msgspec.json.decode(body, type=Passkey) for (body,) in rows)
        return sorted(found, key=lambda passkey: passkey.created)
