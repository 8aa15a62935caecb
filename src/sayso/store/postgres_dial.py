"""From a database URL to a connection: to the primary, and never a silent one."""

import os
import re
import time
from contextlib import suppress
from typing import Any

import psycopg
from psycopg.abc import RV, PQGen
from psycopg.conninfo import conninfo_to_dict

from sayso.base.errors import StoreError
from sayso.store.database import LOCK_TIMEOUT, Row

_UNLESS_GIVEN = {
    "application_name": "sayso",
    "connect_timeout": "5",
    # A server that vanishes without a word must become an error, not a hang.
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "25000",
}
_LONGEST_SILENCE = LOCK_TIMEOUT + 5
# Not `read-write`, which would turn away a role that may only read.
_PRIMARY: dict[str, Any] = {"target_session_attrs": "primary"}


class Dial:
    def __init__(self, url: str) -> None:
        given = _parameters(url)
        self.name = _name(given)
        self.parameters: dict[str, Any] = _UNLESS_GIVEN | given | {"client_encoding": "UTF8"}
        self._chosen = "target_session_attrs" in given or "PGTARGETSESSIONATTRS" in os.environ
        hosts = (
            given.get(key) or os.getenv(f"PG{key.upper()}", "") for key in ("host", "hostaddr")
        )
        if not self._chosen and "," in "".join(hosts):
            self.parameters |= _PRIMARY

    def __call__(self) -> psycopg.Connection[Row]:
        connection = _Impatient.connect(autocommit=True, **self.parameters)
        if connection.info.parameter_status("in_hot_standby") == "on" and not self._chosen:
            # One name may have several addresses. If it has only this one, it can still be read.
            with suppress(psycopg.OperationalError):
                primary = _Impatient.connect(autocommit=True, **self.parameters | _PRIMARY)
                connection.close()
                return primary
        return connection


def is_pooled(connection: psycopg.Connection[Row]) -> bool:
    """Whether a pooler such as PgBouncer stands between. It makes up the process id that it gives.

    Then each transaction may get another session, which other applications use too.
    """
    return connection.execute("SELECT pg_backend_pid()").fetchone() != (
        connection.info.backend_pid,
    )


class _Impatient(psycopg.Connection[Row]):
    """A frozen server's kernel still answers keep-alives, so only a deadline notices it."""

    def wait(self, gen: PQGen[RV], *args: Any, **options: Any) -> RV:
        return super().wait(self._in_time(gen), *args, **options)

    def _in_time(self, gen: PQGen[RV]) -> PQGen[RV]:
        """psycopg resumes it several times a second, with nothing ready if nothing has come."""
        deadline = time.monotonic() + _LONGEST_SILENCE
        try:
            awaited = next(gen)
            while (ready := (yield awaited)) or time.monotonic() < deadline:
                awaited = gen.send(ready)
        except StopIteration as done:
            result: RV = done.value
            return result
        self.pgconn.finish()
        raise psycopg.OperationalError(f"it gave no answer in {_LONGEST_SILENCE:.0f} seconds")


def _name(given: dict[str, str]) -> str:
    hosts, ports = (given.get(key, "").split(",") for key in ("host", "port"))
    places = zip(hosts, ports * len(hosts), strict=False)  # one port may stand for all
    where = " or ".join(":".join(filter(None, place)) for place in places)
    name = " ".join(filter(None, ("the PostgreSQL database", given.get("dbname"))))
    return f"{name} at {where}" if where else name


def _parameters(url: str) -> dict[str, str]:
    """The URL is never quoted, and nor is a parser's complaint, which quotes it."""
    url = url.strip()
    # With a bare `@` or `/` in it, part of a password would be taken for the host, and shown.
    if re.fullmatch(r"postgres(ql)?://([^@/]*@)?[^@]*", url):
        try:
            return {key: str(value) for key, value in conninfo_to_dict(url).items()}
        except (psycopg.Error, UnicodeError):
            pass
    raise StoreError(
        "the database URL cannot be read. Fix: write it like "
        "postgresql://USER:PASSWORD@HOST:5432/DATABASE, "
        "with any @, / or % in the password written as %40, %2F or %25"
    )
