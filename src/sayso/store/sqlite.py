"""SQLite in the user's state folder. Nothing is created there until something is written."""

import fcntl
import os
import sqlite3
import threading
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from sayso.base.errors import StoreError
from sayso.store import schema
from sayso.store.database import Row, Transaction

DATABASE_FILE = "sayso.db"
LOCK_TIMEOUT = 60.0
_POLL = 0.04


class SqliteDatabase:
    remote = False

    def __init__(self, home: str) -> None:
        self.home = home
        self.path = os.path.join(home, DATABASE_FILE)
        self._local = threading.local()
        self._writers = threading.RLock()
        self._pid = os.getpid()
        self._inherited: list[object] = []
        self._blank: _Session | None = None

    def rows(self, sql: str, values: Sequence[Any] = ()) -> list[Row]:
        try:
            return self._session().connection.execute(sql, values).fetchall()
        except (sqlite3.Error, OSError, UnicodeError) as error:
            raise self.failure(error) from error

    def row(self, sql: str, values: Sequence[Any] = ()) -> Row | None:
        found = self.rows(sql, values)
        return found[0] if found else None

    def run(self, sql: str, values: Sequence[Any] = ()) -> int:
        try:
            return self._writing().execute(sql, values).rowcount
        except (sqlite3.Error, UnicodeError) as error:
            raise self.failure(error) from error

    def run_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        try:
            self._writing().executemany(sql, rows)
        except (sqlite3.Error, UnicodeError) as error:
            raise self.failure(error) from error

    def write(self) -> "_Session":
        try:
            session = self._session(create=True)
            # Records written to a deleted or replaced file would be records of nothing.
            if session.depth == 0 and session.inode != _inode(self.path):
                self.close()
                session = self._session(create=True)
        except (sqlite3.Error, OSError) as error:
            raise self.failure(error) from error
        return session

    def notify(self) -> None:
        """Those who wait poll instead."""

    def wait(self, timeout: float) -> None:
        time.sleep(max(0.0, min(timeout, _POLL)))

    def close(self) -> None:
        """Each thread's connection closes as its last reference goes."""
        self._local = threading.local()

    def failure(self, error: Exception) -> StoreError:
        return StoreError(f"the store in {self.home} cannot be used: {error}")

    def _writing(self) -> sqlite3.Connection:
        connection = self._session().connection
        # SQLite can roll back by itself, as on a full disk; what follows must not commit alone.
        if not connection.in_transaction:
            raise StoreError("the store's transaction has failed")
        return connection

    def _session(self, *, create: bool = False) -> "_Session":
        if self._pid != os.getpid():
            self._inherited.append(self._local)  # closing a parent's connection could corrupt it
            self._local, self._writers = threading.local(), threading.RLock()
            self._pid = os.getpid()
        session: _Session | None = getattr(self._local, "session", None)
        if session:
            return session
        if create or os.path.exists(self.path):
            return self._open(_Session(self.path, self._writers))
        if self._blank is None:
            self._blank = self._open(_Session(None, threading.RLock()))
            del self._local.session
        return self._blank

    def _open(self, session: "_Session") -> "_Session":
        self._local.session = session
        try:
            if session.version() != schema.VERSION:
                with session:
                    schema.upgrade(self)
        except BaseException:
            del self._local.session
            raise
        return session


class _Session:
    """One thread's connection. As a context manager it is that thread's write transaction."""

    def __init__(self, path: str | None, writers: "threading.RLock") -> None:
        self.depth = 0
        self._lock_file: int | None = None
        self._writers = writers
        self._transaction = Transaction()
        self._spoiled = False
        if path:
            os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
            self._lock_file = os.open(f"{path}.lock", os.O_RDWR | os.O_CREAT, 0o600)
        self._lock()
        try:
            if path and not os.path.exists(path):
                os.close(os.open(path, os.O_RDWR | os.O_CREAT, 0o600))
            self.inode = path and _inode(path)
            self.connection = sqlite3.connect(
                path or ":memory:", LOCK_TIMEOUT, isolation_level=None, check_same_thread=False
            )
            self.connection.execute("PRAGMA journal_mode = WAL")
            self.connection.execute("PRAGMA synchronous = FULL")
        finally:
            self._unlock()

    def version(self) -> int:
        if not self.connection.execute(
            "SELECT 1 FROM sqlite_master WHERE name = 'meta'"
        ).fetchall():
            return 0
        found = self.connection.execute("SELECT value FROM meta WHERE name = 'version'").fetchall()
        return int(found[0][0])

    def __enter__(self) -> Transaction:
        if self.depth == 0:
            self._lock()
            try:
                self.connection.execute("BEGIN IMMEDIATE")
            except BaseException as error:
                self._unlock()
                raise StoreError(f"the store cannot be written: {error}") from error
            self._transaction, self._spoiled = Transaction(), False
        self.depth += 1
        return self._transaction

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        self.depth -= 1
        # Half of a nested write must not commit, even if its caller carries on.
        self._spoiled |= error is not None
        if self.depth:
            return
        try:
            if not self._spoiled:
                self.connection.execute("COMMIT")
                return
            self._roll_back()
            if error is None:
                raise StoreError("the store's transaction has failed")
        except sqlite3.Error as failure:
            self._roll_back()
            raise StoreError(f"the store cannot be written: {failure}") from failure
        finally:
            self._unlock()

    def __del__(self) -> None:
        if hasattr(self, "connection"):
            self.connection.close()
        if self._lock_file is not None:
            os.close(self._lock_file)

    def _roll_back(self) -> None:
        for undo in (self.connection.rollback, *reversed(self._transaction.undo)):
            with suppress(sqlite3.Error, StoreError):
                undo()

    def _lock(self) -> None:
        """Writers take turns on a file lock, since older SQLite builds race at checkpoints."""
        deadline = time.monotonic() + LOCK_TIMEOUT
        if not self._writers.acquire(timeout=LOCK_TIMEOUT):
            raise StoreError("the store is locked by another writer")
        pause = 0.0001
        while self._lock_file is not None:
            try:
                return fcntl.flock(self._lock_file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError as error:
                if not isinstance(error, BlockingIOError) or time.monotonic() > deadline:
                    self._writers.release()
                    raise StoreError(f"the store cannot be locked: {error.strerror}") from None
            time.sleep(pause)
            pause = min(pause * 1.5, 0.002)
        return None

    def _unlock(self) -> None:
        if self._lock_file is not None:
            fcntl.flock(self._lock_file, fcntl.LOCK_UN)
        self._writers.release()


def _inode(path: str) -> int | None:
    try:
        return os.stat(path).st_ino
    except FileNotFoundError:
        return None
