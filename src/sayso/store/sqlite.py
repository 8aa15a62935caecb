"""SQLite in the user's state folder. Nothing is created there until something is written."""

import fcntl
import os
import sqlite3
import time
from collections.abc import Iterable, Sequence
from typing import Any

from sayso.store import schema
from sayso.store.database import LOCK_TIMEOUT, Connection, Row, StaleConnectionError
from sayso.store.pool import Pool

DATABASE_FILE = "sayso.db"
_POLL = 0.04


class SqliteDatabase(Pool):
    remote = False

    def __init__(self, home: str) -> None:
        super().__init__(f"the store in {home}", (sqlite3.Error,))
        self.path = os.path.join(home, DATABASE_FILE)

    def connect(self, *, to_write: bool) -> Connection:
        if to_write or os.path.exists(self.path):
            return _File(self.path)
        return _Blank(self.path)

    def describe(self, error: Exception) -> str:
        if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            return f"{DATABASE_FILE} is damaged ({error}); restore a backup, or move it away"
        return str(error)

    def notify(self) -> None:
        """Those who wait poll instead."""

    def wait(self, timeout: float) -> None:
        time.sleep(max(0.0, min(timeout, _POLL)))


class _Connection:
    def __init__(self, path: str) -> None:
        self._sqlite = sqlite3.connect(
            path, timeout=LOCK_TIMEOUT, isolation_level=None, check_same_thread=False
        )
        self._execute = self._sqlite.cursor().execute

    def rows(self, sql: str, values: Sequence[Any] = ()) -> list[Row]:
        return self._execute(sql, values).fetchall()

    def run(self, sql: str, values: Sequence[Any] = ()) -> int:
        return self._execute(sql, values).rowcount

    def run_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        self._sqlite.executemany(sql, rows)

    def begin(self, synced: bool) -> bool:
        self._execute("BEGIN IMMEDIATE")
        return False

    def commit(self) -> None:
        self._execute("COMMIT")

    def rollback(self) -> None:
        self._sqlite.rollback()

    def close(self) -> None:
        if hasattr(self, "_sqlite"):
            # An open statement would keep the connection, and its transaction, alive.
            del self._execute
            self.__dict__.pop("_sqlite").close()

    def __del__(self) -> None:
        self.close()


class _Blank(_Connection):
    """Empty tables to read from, until the file exists."""

    def __init__(self, path: str) -> None:
        super().__init__(":memory:")
        self._path, self._used = "", False
        schema.upgrade(self, schema.SQLITE)
        self._path, self._used = path, False

    def rows(self, sql: str, values: Sequence[Any] = ()) -> list[Row]:
        # The first read follows the look that found no file.
        if self._used and os.path.exists(self._path):
            raise StaleConnectionError("its file has been created")
        self._used = True
        return super().rows(sql, values)


class _File(_Connection):
    _lock_file: int | None = None
    _synced = True

    def __init__(self, path: str) -> None:
        self._path = path
        self._data_version: list[Row] = []
        os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
        self._lock_file = os.open(f"{path}.lock", os.O_RDWR | os.O_CREAT, 0o600)
        try:
            self._open()
        except BaseException:
            self.close()
            raise

    def begin(self, synced: bool) -> bool:
        self._lock()
        # Records written to a deleted or replaced file would be records of nothing.
        try:
            if os.stat(self._path).st_ino != self._inode:
                raise StaleConnectionError("its file was replaced")
        except FileNotFoundError:
            raise StaleConnectionError("its file was deleted") from None
        if synced != self._synced:
            self._execute(f"PRAGMA synchronous = {'FULL' if synced else 'NORMAL'}")
            self._synced = synced
        self._execute("BEGIN IMMEDIATE")
        before, self._data_version = self._data_version, self.rows("PRAGMA data_version")
        return before == self._data_version

    def commit(self) -> None:
        self._execute("COMMIT")
        self._unlock()

    def rollback(self) -> None:
        super().rollback()
        self._unlock()

    def close(self) -> None:
        super().close()
        if self._lock_file is not None:
            os.close(self._lock_file)
            self._lock_file = None

    def _open(self) -> None:
        if not os.path.exists(self._path):
            # Under the lock: closing a descriptor drops every lock that SQLite has on its file.
            self._lock()
            if not os.path.exists(self._path):
                os.close(os.open(self._path, os.O_RDWR | os.O_CREAT, 0o600))
        self._inode = os.stat(self._path).st_ino
        super().__init__(self._path)
        self._execute("PRAGMA synchronous = FULL")
        if self.rows("PRAGMA journal_mode") != [("wal",)]:
            self._lock()
            self.rows("PRAGMA journal_mode = WAL")
        schema.upgrade(self, schema.SQLITE)
        self._unlock()

    def _lock(self) -> None:
        """Writers take turns on a file lock, since older SQLite builds race at checkpoints."""
        assert self._lock_file is not None
        pause, deadline = 0.0001, 0.0
        while True:
            try:
                return fcntl.flock(self._lock_file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                deadline = deadline or time.monotonic() + LOCK_TIMEOUT
                if time.monotonic() > deadline:
                    raise TimeoutError("another process keeps it locked") from None
            time.sleep(pause)
            pause = min(pause * 1.5, 0.002)

    def _unlock(self) -> None:
        assert self._lock_file is not None
        fcntl.flock(self._lock_file, fcntl.LOCK_UN)
