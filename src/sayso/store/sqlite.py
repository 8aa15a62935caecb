"""SQLite in the user's state folder. Nothing is created there until something is written."""

import atexit
import fcntl
import os
import sqlite3
import time
import weakref
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from sayso.base.files import replace_file
from sayso.store import identity, schema
from sayso.store.database import LOCK_TIMEOUT, Connection, Row, StaleConnectionError
from sayso.store.identity import VanishedError
from sayso.store.pool import Pool

DATABASE_FILE = "sayso.db"
IDENTITY_FILE = "store-id"
"""Tells a new process that the folder has had a database, and which."""
_POLL = 0.04
_COMMITS_A_CHECKPOINT = 200
_TRY_TO_LOCK = fcntl.LOCK_EX | fcntl.LOCK_NB
_CLOSED = -1
_LONGEST_LOG = 8 * 1024 * 1024
_LOG_KEPT = 6 * 1024 * 1024  # more than its usual size, since a sync that extends it is slower
_databases: "weakref.WeakSet[SqliteDatabase]" = weakref.WeakSet()


class SqliteDatabase(Pool):
    remote = False
    has_named_locks = False

    def __init__(self, home: str) -> None:
        super().__init__(f"the store in {home}", (sqlite3.Error,))
        self.path = os.path.join(home, DATABASE_FILE)
        self._identity_file = os.path.join(home, IDENTITY_FILE)
        self.how_to_start_afresh = f"move {home} away and restart whatever uses Sayso"
        _databases.add(self)

    def connect(self, *, to_write: bool) -> Connection:
        noted = self._noted_identity()
        expected = self.identity or noted
        if not os.path.exists(self.path):
            if expected:
                raise VanishedError(f"{DATABASE_FILE} has been deleted")
            if not to_write:
                return _Blank(self.path)
        connection = _File(self.path, expected)
        self.identity = connection.identity
        if to_write:  # 32 MB at most: each limited call goes to another page of a large table
            connection.run("PRAGMA cache_size = -32000")
            connection.shorten_log()
        if not noted:
            with suppress(OSError):  # a backup may be read where nothing can be written
                replace_file(self._identity_file, f"{self.identity}\n", 0o600)
        return connection

    def few_rows(self, sql: str, values: Sequence[Any] = ()) -> list[Row]:
        """On the writer's connection if that is free: each commit empties a reader's cache."""
        writer = self._writers.get(None)
        if writer and not (self._inherited or self.hurried) and writer.lock.acquire(False):
            try:
                if isinstance(file := writer.connection, _File) and file.is_as_it_was_left():
                    return file.rows(sql, values)
            except self._errors as error:
                raise self._failure(error) from None
            finally:
                writer.lock.release()
        return self.rows(sql, values)

    def confirm(self) -> None:
        """An open connection goes on reading a file that has been deleted."""
        try:
            self.connect(to_write=False).close()
        except self._errors as error:
            raise self._failure(error) from None

    def describe(self, error: Exception) -> str:
        if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            fix = "restore a backup, or move its folder away"
            return f"{DATABASE_FILE} is damaged ({error}); {fix}"
        return str(error)

    def notify(self) -> None:
        """Those who wait poll instead."""

    def wait(self, timeout: float) -> None:
        time.sleep(max(0.0, min(timeout, _POLL)))

    def _noted_identity(self) -> str | None:
        try:
            with open(self._identity_file, encoding="ascii", errors="replace") as file:
                return file.read().strip() or None
        except (FileNotFoundError, NotADirectoryError):
            return None


@atexit.register
def _close_all() -> None:
    """The last to close removes SQLite's log, which the next process would have to read whole."""
    for database in list(_databases):
        database.close()


class _Connection:
    def __init__(self, path: str) -> None:
        self._sqlite = sqlite3.connect(
            path, timeout=LOCK_TIMEOUT, isolation_level=None, check_same_thread=False
        )
        cursor = self._sqlite.cursor()
        self._execute, self._execute_many = cursor.execute, cursor.executemany

    def rows(self, sql: str, values: Sequence[Any] = ()) -> list[Row]:
        return self._execute(sql, values).fetchall()

    def run(self, sql: str, values: Sequence[Any] = ()) -> int:
        return self._execute(sql, values).rowcount

    def run_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        self._execute_many(sql, rows)

    def begin(self, synced: bool, lock: str | None = None) -> bool:
        self._execute("BEGIN IMMEDIATE")
        return False

    def lock(self, name: str) -> None:
        """It has the only one."""

    def commit(self) -> None:
        self._execute("COMMIT")

    def rollback(self) -> None:
        self._sqlite.rollback()

    def close(self) -> None:
        if hasattr(self, "_sqlite"):
            # An open statement would keep the connection, and its transaction, alive.
            del self._execute, self._execute_many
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
    _lock_file = _CLOSED

    def __init__(self, path: str, expected: str | None) -> None:
        self._path, self._encoded_path = path, os.fsencode(path)  # every write looks at it
        self._synced, self._commits, self._changed = True, 0, 0
        self._data_version: list[Row] = []
        os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
        self._lock_file = os.open(f"{path}.lock", os.O_RDWR | os.O_CREAT, 0o600)
        try:
            self._open(expected)
        except BaseException:
            self.close()
            raise

    def begin(self, synced: bool, lock: str | None = None) -> bool:
        self._lock()
        # Records written to a deleted or replaced file would be records of nothing.
        try:
            file = os.stat(self._encoded_path)
        except FileNotFoundError:
            raise StaleConnectionError("its file was deleted") from None
        if file.st_ino != self._inode or not file.st_size:
            raise StaleConnectionError("its file was replaced")
        if file.st_mtime_ns != self._changed:
            # By a checkpoint, or by a copy over it, which SQLite's own cache would hide.
            self._changed, self._data_version = file.st_mtime_ns, []
            self._execute("PRAGMA shrink_memory")
        if synced != self._synced:
            self._execute(f"PRAGMA synchronous = {'FULL' if synced else 'NORMAL'}")
            self._synced = synced
        self._execute("BEGIN IMMEDIATE")
        before = self._data_version
        self._data_version = self._execute("PRAGMA data_version").fetchall()
        if before == self._data_version:
            return True
        self._commits = 0  # beside other writers, there are no caches for `_checkpoint` to keep
        return False

    def commit(self) -> None:
        self._execute("COMMIT")
        self._commits += 1
        if self._commits % _COMMITS_A_CHECKPOINT == 0:
            self._checkpoint()
        self._unlock()

    def rollback(self) -> None:
        super().rollback()
        self._unlock()

    def close(self) -> None:
        super().close()
        if self._lock_file != _CLOSED:
            os.close(self._lock_file)
            self._lock_file = _CLOSED

    def is_as_it_was_left(self) -> bool:
        """If not, its cache may be out of date until the next `begin`."""
        try:
            file = os.stat(self._encoded_path)
        except OSError:
            return False
        return file.st_ino == self._inode and file.st_mtime_ns == self._changed

    def shorten_log(self) -> None:
        """Processes that each write once, and never close, would add to it for ever."""
        self._execute(f"PRAGMA journal_size_limit = {_LOG_KEPT}").fetchall()
        with suppress(FileNotFoundError):
            if os.path.getsize(f"{self._path}-wal") > _LONGEST_LOG:
                self._lock()
                self._checkpoint()
                self._unlock()

    def _open(self, expected: str | None) -> None:
        if not os.path.exists(self._path):
            # Under the lock: closing a descriptor drops every lock that SQLite has on its file.
            self._lock()
            if not os.path.exists(self._path):
                os.close(os.open(self._path, os.O_RDWR | os.O_CREAT, 0o600))
        file = os.stat(self._path)
        self._inode, self._changed = file.st_ino, file.st_mtime_ns
        if expected and not file.st_size:  # SQLite would delete the log, which may hold the rest
            raise VanishedError(f"{DATABASE_FILE} has been emptied")
        super().__init__(self._path)
        self._execute("PRAGMA synchronous = FULL")
        self._execute("PRAGMA fullfsync = ON")  # on macOS, fsync leaves it in the drive's cache
        if self.rows("PRAGMA journal_mode") != [("wal",)]:
            self._lock()
            self.rows("PRAGMA journal_mode = WAL")
        self.identity = identity.prepared(self, schema.SQLITE, expected)
        self._unlock()

    def _checkpoint(self) -> None:
        """Before SQLite would, so that `begin` knows the change as its own and keeps its caches."""
        with suppress(sqlite3.Error, OSError):  # the commit stands
            if os.stat(self._path).st_mtime_ns == self._changed:
                self.rows("PRAGMA wal_checkpoint(PASSIVE)")
                self._changed = os.stat(self._path).st_mtime_ns

    def _lock(self) -> None:
        """Writers take turns on a file lock, since older SQLite builds race at checkpoints."""
        pause, deadline = 0.0001, 0.0
        while True:
            try:
                return fcntl.flock(self._lock_file, _TRY_TO_LOCK)
            except BlockingIOError:
                deadline = deadline or time.monotonic() + LOCK_TIMEOUT
                if time.monotonic() > deadline:
                    raise TimeoutError("another process keeps it locked") from None
            time.sleep(pause)
            pause = min(pause * 1.5, 0.002)

    def _unlock(self) -> None:
        fcntl.flock(self._lock_file, fcntl.LOCK_UN)
