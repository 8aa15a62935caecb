"""PostgreSQL, shared by any number of replicas."""

import itertools
import os
import re
import zlib
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import psycopg

from sayso.store import identity
from sayso.store.database import LOCK_TIMEOUT, Connection, Row, StaleConnectionError
from sayso.store.pool import Pool
from sayso.store.postgres_bell import CHANNEL, Bell
from sayso.store.postgres_dial import Dial, is_pooled
from sayso.store.postgres_names import dialect, prefixed_names, renamed

# A frozen replica loses the write lock before those who wait for it give up.
_SETTINGS = f"""
SET lock_timeout = '{LOCK_TIMEOUT:.0f}s';
SET idle_in_transaction_session_timeout = '{LOCK_TIMEOUT * 0.75:.0f}s';
SET jit = off;
SELECT set_config('synchronous_commit', 'on', false)
    WHERE current_setting('synchronous_commit') = 'off'
"""
# A pooler's connection outlasts a restart, a failover and even the database. This does not.
_WHICH_DATABASE = (
    "extract(epoch FROM pg_postmaster_start_time())::text || ' ' ||"
    " (SELECT oid FROM pg_database WHERE datname = current_database())"
)
_BATCH = 1000
_PLAIN_INSERT = re.compile(r"INSERT INTO \w+ VALUES (\([?, ]+\))")
_ROWS_A_STATEMENT = 64


class PostgresDatabase(Pool):
    remote = True
    has_named_locks = True
    how_to_start_afresh = "give it an empty database and restart whatever uses Sayso"

    def __init__(self, url: str) -> None:
        self._dial = Dial(url)
        super().__init__(self._dial.name, (psycopg.Error,))
        self._pooled = False
        self._bell = Bell(self._dial)

    def connect(self, *, to_write: bool) -> Connection:
        connection = _Connection(self._dial(), self.identity)
        self.identity, self._pooled = connection.identity, connection.pooled
        return connection

    def confirm(self) -> None:
        if self._pooled:
            try:
                self.connect(to_write=False).close()
            except self._errors as error:
                raise self._failure(error) from None

    def describe(self, error: Exception) -> str:
        # One line, or one for each host that was tried: the rest can quote the values of a row.
        first, *rest = str(error).strip().split("\n")
        tried = [line.partition("': ")[2] or line for line in rest if line.startswith("- host: ")]
        return "; ".join(dict.fromkeys(tried)) or first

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
            self.pooled = is_pooled(connection)
            if self.pooled:
                connection.prepare_threshold = None
                self._database = connection.execute(f"SELECT {_WHICH_DATABASE}").fetchall()[0][0]
            else:
                connection.execute(_SETTINGS)
            self._prefixed = prefixed_names(connection)
            self.identity = identity.prepared(self, dialect(self._prefixed), expected)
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
            for value in row:  # now, or the commit would fail for a whole group
                if isinstance(value, str) and "\0" in value:
                    raise psycopg.DataError("a name cannot hold a NUL character")
            self._unsent.append((sql, row))
            if len(self._unsent) >= _BATCH:
                self._send()

    def begin(self, synced: bool, lock: str | None = None) -> bool:
        """Each change on the server takes the next number, so no gap means that nobody wrote."""
        cursor = self._execute(_begin(lock, self.pooled), ())
        while cursor.nextset():
            pass
        row = cursor.fetchall()[0]
        if self.pooled and row[2] != self._database:
            raise StaleConnectionError("the pooler now leads to another database")
        number, oldest_running = int(row[0]), int(row[1])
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
            return self._cursor.execute(_worded(sql, self._prefixed), values or None)
        except psycopg.Error as error:
            if self._connection.closed:
                raise StaleConnectionError(str(error)) from None
            raise

    def _send(self) -> None:
        unsent, self._unsent, prefixed = self._unsent, [], self._prefixed
        for sql, group in itertools.groupby(unsent, key=lambda each: each[0]):
            rows = [values for _, values in group]
            if plain := _PLAIN_INSERT.fullmatch(sql):
                for start in range(0, len(rows), _ROWS_A_STATEMENT):
                    some = rows[start : start + _ROWS_A_STATEMENT]
                    longer = sql + f", {plain[1]}" * (len(some) - 1)
                    self._cursor.execute(_worded(longer, prefixed), list(itertools.chain(*some)))
            elif len(rows) > 1:
                self._cursor.executemany(_worded(sql, prefixed), rows)
            else:
                self._cursor.execute(_worded(sql, prefixed), rows[0] or None)


@lru_cache(maxsize=512)
def _begin(lock: str | None, pooled: bool) -> str:
    """Whoever holds a named lock has a share in the lock on the whole store."""
    whole = f"pg_advisory_xact_lock{'' if lock is None else '_shared'}({int.from_bytes(b'sayso')})"
    locks = whole if lock is None else f"{whole}, {_named_lock(lock)}"
    settings, facts = "", "pg_current_xact_id(), pg_snapshot_xmin(pg_current_snapshot())"
    if pooled:  # a session's settings would be lost to Sayso, and left for another application
        settings = _SETTINGS.replace("SET ", "SET LOCAL ").replace("false)", "true)") + ";"
        facts += f", {_WHICH_DATABASE}"
    # At a stricter level the snapshot would date from before the lock was granted.
    return f"BEGIN ISOLATION LEVEL READ COMMITTED;{settings} SELECT {locks}; SELECT {facts}"


def _named_lock(name: str) -> str:
    """Two names with one checksum would only take turns."""
    number = zlib.crc32(name.encode(errors="replace")) >> 1
    return f"pg_advisory_xact_lock({int.from_bytes(b'says')}, {number})"


def _has_nul(value: object) -> bool:
    return isinstance(value, str) and "\0" in value


@lru_cache(maxsize=512)
def _worded(sql: str, prefixed: frozenset[str]) -> bytes:
    """As this database takes it."""
    numbers, sql = itertools.count(1), renamed(sql, prefixed) if prefixed else sql
    return re.sub(r"\?", lambda _: f"${next(numbers)}", sql).encode()
