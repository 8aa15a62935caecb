"""Shares a writing connection for each lock, and a few reading ones, between threads."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from threading import get_ident
from typing import Any

from msgspec import Struct

from sayso.base.errors import StoreError
from sayso.store.database import (
    LOCK_TIMEOUT,
    Connection,
    Row,
    StaleConnectionError,
    Transaction,
    WouldWait,
)
from sayso.store.forks import PATIENCE, tell_of_forks
from sayso.store.identity import StoreLostError, VanishedError
from sayso.store.writers import Slot, Writer

_ERRORS = (StaleConnectionError, VanishedError, OSError, UnicodeError, OverflowError)
_READERS = 4
_WRITERS_KEPT = 6


class _Write(Struct, gc=False):
    pool: "Pool"
    name: str | None
    synced: bool

    def __enter__(self) -> Transaction:
        return self.pool.enter(self.name, self.synced)

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        self.pool.leave(error)


class Pool:
    """The part of a Database that is the same for each engine."""

    has_named_locks: bool
    how_to_start_afresh: str

    def __init__(self, name: str, errors: tuple[type[Exception], ...]) -> None:
        self.name = name
        self.identity: str | None = None
        self.hurried: int | None = None
        self._errors: tuple[type[Exception], ...] = (*errors, *_ERRORS)
        self._readers = [Slot() for _ in range(_READERS)]
        self._writers: dict[str | None, Writer] = {}
        self._by_thread: dict[int, Writer] = {}
        self._growing = Slot()  # only its lock is used, which keeps a fork from missing a writer
        self._inherited = False
        self._paused: list[Slot] = []
        tell_of_forks(self)

    def connect(self, *, to_write: bool) -> Connection:
        """Sets `identity`, or raises VanishedError if the store does not have it."""
        raise NotImplementedError

    def describe(self, error: Exception) -> str:
        raise NotImplementedError

    def rows(self, sql: str, values: Sequence[Any] = ()) -> list[Row]:
        try:
            if (thread := get_ident()) in self._by_thread:
                return self._writing().rows(sql, values)
            if thread == self.hurried:
                raise WouldWait
            for slot in self._readers:
                if slot.lock.acquire(False):
                    break
            else:
                slot = self._next_free_reader()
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

    def few_rows(self, sql: str, values: Sequence[Any] = ()) -> list[Row]:
        return self.rows(sql, values)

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

    def write(self, lock: str | None = None) -> _Write:
        return _Write(self, lock, True)

    def write_unsynced(self, lock: str | None = None) -> _Write:
        return _Write(self, lock, False)

    def is_writing(self) -> bool:
        return get_ident() in self._by_thread

    def on_commit(self, action: Callable[[], None]) -> None:
        self._by_thread[get_ident()].transaction.then.append(action)

    def confirm(self) -> None:
        """For an engine whose connections can outlive their database."""

    def memo(self) -> dict[Any, Any]:
        writer = self._by_thread.get(get_ident())
        return {} if writer is None else writer.memo

    def lost(self, what_happened: object) -> StoreLostError:
        fix = f"restore a backup, or to start afresh {self.how_to_start_afresh}"
        return StoreLostError(f"{self.name} is lost: {what_happened}. Fix: {fix}")

    def close(self) -> None:
        """A connection that is in use is left to its user, and an inherited one to the parent."""
        for slot in () if self._inherited else self._slots():
            slot.empty_if_idle()

    def before_fork(self) -> None:
        if self._inherited or self.is_writing():
            return
        self._growing.lock.acquire()
        self._paused.append(self._growing)
        for slot in self._slots():
            if slot.lock.acquire(timeout=PATIENCE):
                self._paused.append(slot)
                slot.empty()

    def after_fork(self, *, in_child: bool) -> None:
        paused, self._paused = self._paused, []
        if in_child and len(paused) <= len(self._slots()):  # one came along, and is the parent's
            self._inherited, self._by_thread = True, {}
            for slot in self._readers:
                slot.lock.acquire(False)
            return
        for slot in paused:
            slot.lock.release()

    def enter(self, name: str | None, synced: bool) -> Transaction:
        thread = get_ident()
        if not self.has_named_locks:
            name = None
        if thread in self._by_thread:
            return self._nest(self._by_thread[thread], name)
        if thread == self.hurried:
            raise WouldWait
        writer = self._writers.get(name) or self._new_writer(name)
        if self._inherited or not writer.lock.acquire(False):
            self._wait_for(writer)
        try:
            writer.usable = self._begin(writer, synced)
        except BaseException as error:
            writer.empty()
            writer.lock.release()
            if isinstance(error, self._errors):
                raise self._failure(error) from None
            raise
        self._by_thread[thread] = writer
        return writer.transaction

    def leave(self, error: BaseException | None) -> None:
        if self._inherited:
            raise self._refusal()
        writer = self._by_thread[thread := get_ident()]
        if writer.nested:
            writer.nested -= 1
            if error is not None:
                # Half of a nested write must not commit, even if its caller carries on.
                writer.usable = None
            return
        committed, transaction = False, writer.transaction
        try:
            if error is None:
                if writer.usable is None:
                    raise self._refusal()
                writer.usable.commit()
                committed = True
                for action in transaction.then:
                    action()
        except self._errors as failure:
            raise self._failure(failure) from None
        finally:
            try:
                if not committed:
                    self._abandon(writer)
            finally:
                transaction.undo.clear()
                transaction.then.clear()
                writer.further, writer.usable = (), None
                del self._by_thread[thread]
                writer.lock.release()

    def _slots(self) -> list[Slot]:
        return [*self._writers.values(), *self._readers]

    def _new_writer(self, name: str | None) -> Writer:
        if self._inherited:
            raise self._refusal()
        with self._growing.lock:
            return self._writers.setdefault(name, Writer(name))

    def _next_free_reader(self) -> Slot:
        """Whichever comes free first, since any one of them may be in a long query."""
        if self._inherited:
            raise self._refusal()
        pause = 0.0005
        for turn in range(int(LOCK_TIMEOUT / pause)):
            if (slot := self._readers[turn % _READERS]).lock.acquire(timeout=pause):
                return slot
        raise StoreError(f"{self.name} is kept busy by other threads")

    def _begin(self, writer: Writer, synced: bool) -> Connection:
        if connection := writer.connection:
            try:
                if not connection.begin(synced, writer.name):
                    writer.memo.clear()
                return connection
            except StaleConnectionError:
                self.close()  # the readers lead to the same place
        writer.memo.clear()
        connected = [each for each in [*self._writers.values()] if each.connection]
        for surplus in connected[_WRITERS_KEPT - 1 :]:
            surplus.empty_if_idle()
        connection = self._fill(writer)
        connection.begin(synced, writer.name)
        return connection

    def _nest(self, writer: Writer, name: str | None) -> Transaction:
        held = writer.name, *writer.further
        if name is not None and name not in held and None not in held:
            try:
                self._writing().lock(name)
            except self._errors as error:
                raise self._failure(error) from None
            writer.further += (name,)
            writer.memo.clear()  # its last holder may have changed what was read without it
        writer.nested += 1
        return writer.transaction

    def _abandon(self, writer: Writer) -> None:
        writer.usable = None
        writer.memo.clear()
        try:
            for undo in reversed(writer.transaction.undo):
                with suppress(StoreError):
                    undo()
            if writer.connection:
                writer.connection.rollback()
        except BaseException as error:
            writer.empty()
            if not isinstance(error, self._errors):
                raise

    def _writing(self) -> Connection:
        writer = self._by_thread.get(get_ident())
        if writer is None or writer.usable is None:
            raise self._refusal()
        return writer.usable

    def _wait_for(self, slot: Slot) -> None:
        if self._inherited:
            raise self._refusal()
        if not slot.lock.acquire(timeout=LOCK_TIMEOUT):
            raise StoreError(f"{self.name} is kept busy by another thread")

    def _fill(self, slot: Slot) -> Connection:
        slot.empty()
        slot.connection = self.connect(to_write=isinstance(slot, Writer))
        return slot.connection

    def _refusal(self) -> StoreError:
        if self._inherited:
            return StoreError(f"{self.name} cannot be used by a process forked during a write")
        if not self.is_writing():
            return StoreError(f"{self.name} is changed only inside `write()`")
        return StoreError(f"{self.name} cannot be written: an earlier part of the change failed")

    def _failure(self, error: Exception) -> StoreError:
        if writer := self._by_thread.get(get_ident()):
            # An engine may have rolled back by itself; what follows must not commit alone.
            writer.usable = None
        if isinstance(error, VanishedError):
            return self.lost(error)
        return StoreError(f"{self.name} cannot be used: {self.describe(error)}")
