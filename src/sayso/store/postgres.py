"""PostgreSQL, shared by any number of replicas."""

import itertools
import os
import re
import time
import zlib
from collections.abc import Iterable, Sequence
from functools import lru_cache, partial
from typing import Any

import psycopg
from psycopg.abc import RV, PQGen
from psycopg.conninfo import conninfo_to_dict

from sayso.base.errors import StoreError
from sayso.store import identity, schema
from sayso.store.database import LOCK_TIMEOUT, Connection, Row, StaleConnectionError
from sayso.store.pool import Pool
from sayso.store.postgres_bell import CHANNEL, Bell

_UNLESS_GIVEN = {
    "application_name": "sayso",
    "connect_timeout": "5",
    # A server that vanishes without a word must become an error, not a hang.
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "25000",
}
# A frozen replica loses the write lock before those who wait for it give up.
_SETTINGS = f"""
SET lock_timeout = '{LOCK_TIMEOUT:.0f}s';
SET idle_in_transaction_session_timeout = '{LOCK_TIMEOUT * 0.75:.0f}s';
SET jit = off;
SELECT set_config('synchronous_commit', 'on', false)
    WHERE current_setting('synchronous_commit') = 'off'
"""
_LONGEST_SILENCE = LOCK_TIMEOUT + 5
_BATCH = 1000
_PLAIN_INSERT = re.compile(r"INSERT INTO \w+ VALUES (\([?, ]+\))")
_ROWS_A_STATEMENT = 64


class PostgresDatabase(Pool):
    remote = True
    has_named_locks = True
    how_to_start_afresh = "give it an empty database and restart whatever uses Sayso"

    def __init__(self, url: str) -> None:
        given = _parameters(url)
        where = ":".join(given[key] for key in ("host", "port") if key in given)
        name = " ".join(filter(None, ("the PostgreSQL database", given.get("dbname"))))
        super().__init__(f"{name} at {where}" if where else name, (psycopg.Error,))
        self._dial = partial(_dial, _UNLESS_GIVEN | given | {"client_encoding": "UTF8"})
        self._bell = Bell(self._dial)

    def connect(self, *, to_write: bool) -> Connection:
        connection = _Connection(self._dial(), self.identity)
        self.identity = connection.identity
        return connection

    def describe(self, error: Exception) -> str:
        # Only the first line: the rest can quote the values of a row.
        return str(error).strip().partition("\n")[0]

    def notify(self) -> None:
        self.run_many(f"NOTIFY {CHANNEL}", [()])

    def wait(self, timeout: float) -> None:
        self._bell.wait(timeout)

    def close(self) -> None:
        self._bell.stop()
        super().close()


class _Connection:
    """Writes whose outcome nobody reads wait here, and travel with the next statement."""

    def __init__(self, connection: psycopg.Connection[Row], expected: str | None) -> None:
        self._connection, self._pid = connection, os.getpid()
        self._cursor = psycopg.RawCursor(connection)
        self._unsent: list[tuple[str, Sequence[Any]]] = []
        self._next_number: int | None = None
        try:
            if (encoding := connection.info.parameter_status("server_encoding")) != "UTF8":
                raise psycopg.DataError(f"its encoding is {encoding}; create it with UTF8")
            connection.execute(_SETTINGS)
            self.identity = identity.prepared(self, schema.POSTGRES, expected)
        except BaseException:
            connection.close()
            raise

    def rows(self, sql: str, values: Sequence[Any] = ()) -> list[Row]:
        # No stored text holds a NUL, so asking for one finds nothing, as it does in SQLite.
        return self._execute(sql, [None if _has_nul(each) else each for each in values]).fetchall()

    def run(self, sql: str, values: Sequence[Any] = ()) -> int:
        return self._execute(sql, values).rowcount

    def run_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        for row in rows:
            if any(map(_has_nul, row)):  # now, or the commit would fail for a whole group
                raise psycopg.DataError("a name cannot hold a NUL character")
            self._unsent.append((sql, row))
            if len(self._unsent) >= _BATCH:
                self._send()

    def begin(self, synced: bool, lock: str | None = None) -> bool:
        """Each change on the server takes the next number, so no gap means that nobody wrote."""
        cursor = self._execute(_begin(lock), ())
        while cursor.nextset():
            pass
        number, oldest_running = map(int, cursor.fetchall()[0])
        follows = number == self._next_number
        self._next_number = number + 1 if oldest_running == number else None
        return follows

    def lock(self, name: str) -> None:
        self._execute(f"SELECT {_named_lock(name)}", ())

    def commit(self) -> None:
        if self._execute("COMMIT", ()).statusmessage != "COMMIT":
            raise psycopg.DatabaseError("the change was rolled back")

    def rollback(self) -> None:
        self._unsent.clear()
        self._connection.rollback()

    def close(self) -> None:
        self._connection.close()

    def __del__(self) -> None:
        if self._pid == os.getpid():  # a forked child's goodbye would end its parent's session
            self.close()

    def _execute(self, sql: str, values: Sequence[Any]) -> psycopg.RawCursor[Row]:
        try:
            if self._unsent:
                self._send()
            return self._cursor.execute(_numbered(sql), values or None)
        except psycopg.Error as error:
            if self._connection.closed:
                raise StaleConnectionError(str(error)) from None
            raise

    def _send(self) -> None:
        unsent, self._unsent = self._unsent, []
        for sql, group in itertools.groupby(unsent, key=lambda each: each[0]):
            rows = [values for _, values in group]
            if plain := _PLAIN_INSERT.fullmatch(sql):
                for start in range(0, len(rows), _ROWS_A_STATEMENT):
                    some = rows[start : start + _ROWS_A_STATEMENT]
                    longer = sql + f", {plain[1]}" * (len(some) - 1)
                    self._cursor.execute(_numbered(longer), list(itertools.chain(*some)))
            elif len(rows) > 1:
                self._cursor.executemany(_numbered(sql), rows)
            else:
                self._cursor.execute(_numbered(sql), rows[0] or None)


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


@lru_cache(maxsize=512)
def _begin(lock: str | None) -> str:
    """Whoever holds a named lock has a share in the lock on the whole store."""
    whole = f"pg_advisory_xact_lock{'' if lock is None else '_shared'}({int.from_bytes(b'sayso')})"
    locks = whole if lock is None else f"{whole}, {_named_lock(lock)}"
    # At a stricter level the snapshot would date from before the lock was granted.
    return (
        f"BEGIN ISOLATION LEVEL READ COMMITTED; SELECT {locks};"
        " SELECT pg_current_xact_id(), pg_snapshot_xmin(pg_current_snapshot())"
    )


def _named_lock(name: str) -> str:
    """Two names with one checksum would only take turns."""
    number = zlib.crc32(name.encode(errors="replace")) >> 1
    return f"pg_advisory_xact_lock({int.from_bytes(b'says')}, {number})"


def _has_nul(value: object) -> bool:
    return isinstance(value, str) and "\0" in value


def _dial(parameters: dict[str, Any]) -> psycopg.Connection[Row]:
    return _Impatient.connect(autocommit=True, **parameters)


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


@lru_cache(maxsize=512)
def _numbered(sql: str) -> bytes:
    numbers = itertools.count(1)
    return re.sub(r"\?", lambda _: f"${next(numbers)}", sql).encode()
