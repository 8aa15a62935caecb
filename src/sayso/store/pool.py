"""Shares one writing connection and a few reading ones between a process's threads."""

import threading
from collections.abc import Iterable, Sequence
from contextlib import suppress
from threading import get_ident
from typing import Any

from sayso.base.errors import StoreError
from sayso.store.database import (
    LOCK_TIMEOUT,
    Connection,
    Row,
    StaleConnectionError,
    Transaction,
)
from sayso.store.forks import tell_of_forks

_ERRORS = (StaleConnectionError, OSError, UnicodeError, OverflowError)
_READERS = 4
_FORK_PATIENCE = 10.0


class _Slot:
    __slots__ = ("connection", "lock")

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.connection: Connection | None = None

    def empty(self) -> None:
        connection, self.connection = self.connection, None
        if connection:
            connection.close()


class _Unsynced:
    def __init__(self, pool: "Pool") -> None:
        self._pool = pool

    def __enter__(self) -> Transaction:
        return self._pool.__enter__(False)

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        self._pool.__exit__(kind, error, trace)


class Pool:
    """The part of a Database that is the same for each engine. It is its own `write()`."""

    def __init__(self, name: str, errors: tuple[type[Exception], ...]) -> None:
        self.name = name
        self._errors: tuple[type[Exception], ...] = (*errors, *_ERRORS)
        self._writer = _Slot()
        self._readers = [_Slot() for _ in range(_READERS)]
        self._owner: int | None = None
        self._depth = 0
        self._spoiled = False
        self._inherited = False
        self._transaction = Transaction()
        self._memo: dict[Any, Any] = {}
        self._paused: list[_Slot] = []
        tell_of_forks(self)

    def connect(self, *, to_write: bool) -> Connection:
        raise NotImplementedError

    def describe(self, error: Exception) -> str:
        raise NotImplementedError

    def rows(self, sql: str, values: Sequence[Any] = ()) -> list[Row]:
        try:
            if self._owner == get_ident():
                return self._writing().rows(sql, values)
            for slot in self._readers:
                if slot.lock.acquire(False):
                    break
            else:
                self._take(slot)
            try:
                if slot.connection:
                    try:
                        return slot.connection.rows(sql, values)
                    except StaleConnectionError:
                        pass
                return self._fill(slot).rows(sql, values)
            finally:
                slot.lock.release()
        except self._errors as error:
            raise self._failure(error) from None

    def row(self, sql: str, values: Sequence[Any] = ()) -> Row | None:
        found = self.rows(sql, values)
        return found[0] if found else None

    def run(self, sql: str, values: Sequence[Any] = ()) -> int:
        try:
            return self._writing().run(sql, values)
        except self._errors as error:
            raise self._failure(error) from None

    def run_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        try:
            self._writing().run_many(sql, rows)
        except self._errors as error:
            raise self._failure(error) from None

    def write(self) -> "Pool":
        return self

    def write_unsynced(self) -> "_Unsynced":
        return _Unsynced(self)

    def memo(self) -> dict[Any, Any]:
        return self._memo if self._owner == get_ident() else {}

    def close(self) -> None:
        """A connection that is in use is left to its user."""
        for slot in (*self._readers, self._writer):
            if slot.lock.acquire(False):
                try:
                    slot.empty()
                finally:
                    slot.lock.release()

    def before_fork(self) -> None:
        if self._inherited or self._owner == get_ident():
            return
        for slot in (self._writer, *self._readers):
            if slot.lock.acquire(timeout=_FORK_PATIENCE):
                self._paused.append(slot)
                slot.empty()

    def after_fork(self, *, in_child: bool) -> None:
        paused, self._paused = self._paused, []
        if in_child and len(paused) <= _READERS:  # a connection came along, and is the parent's
            self._inherited, self._owner = True, None
            for slot in self._readers:
                slot.lock.acquire(False)
            return
        for slot in paused:
            slot.lock.release()

    def __enter__(self, synced: bool = True) -> Transaction:
        if self._owner != get_ident():
            self._take(self._writer)
            try:
                self._begin(synced)
            except BaseException as error:
                self._writer.empty()
                self._writer.lock.release()
                if isinstance(error, self._errors):
                    raise self._failure(error) from None
                raise
            self._owner, self._spoiled = get_ident(), False
        self._depth += 1
        return self._transaction

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if self._inherited:
            raise self._refusal()
        self._depth -= 1
        if error is not None:
            # Half of a nested write must not commit, even if its caller carries on.
            self._spoiled = True
        if self._depth:
            return
        committed = False
        try:
            if error is None:
                self._writing().commit()
                committed = True
        except self._errors as failure:
            raise self._failure(failure) from None
        finally:
            try:
                if not committed:
                    self._abandon()
            finally:
                self._transaction.undo.clear()
                self._owner = None
                self._writer.lock.release()

    def _begin(self, synced: bool) -> None:
        if connection := self._writer.connection:
            try:
                if not connection.begin(synced):
                    self._memo.clear()
                return
            except StaleConnectionError:
                self.close()  # the readers lead to the same place
        self._memo.clear()
        self._fill(self._writer).begin(synced)

    def _abandon(self) -> None:
        self._memo.clear()
        try:
            for undo in reversed(self._transaction.undo):
                with suppress(StoreError):
                    undo()
            if connection := self._writer.connection:
                connection.rollback()
        except BaseException as error:
            self._writer.empty()
            if not isinstance(error, self._errors):
                raise

    def _writing(self) -> Connection:
        connection = self._writer.connection
        if connection is None or self._spoiled or self._owner != get_ident():
            raise self._refusal()
        return connection

    def _take(self, slot: _Slot) -> None:
        if self._inherited:
            raise self._refusal()
        if not (slot.lock.acquire(False) or slot.lock.acquire(timeout=LOCK_TIMEOUT)):
            raise StoreError(f"{self.name} is kept busy by another thread")

    def _fill(self, slot: _Slot) -> Connection:
        slot.empty()
        slot.connection = self.connect(to_write=slot is self._writer)
        return slot.connection

    def _refusal(self) -> StoreError:
        if self._inherited:
            return StoreError(f"{self.name} cannot be used by a process forked during a write")
        if self._owner != get_ident():
            return StoreError(f"{self.name} is changed only inside `write()`")
        return StoreError(f"{self.name} cannot be written: an earlier part of the change failed")

    def _failure(self, error: Exception) -> StoreError:
        if self._owner == get_ident():
            # An engine may have rolled back by itself; what follows must not commit alone.
            self._spoiled = True
        return StoreError(f"{self.name} cannot be used: {self.describe(error)}")
