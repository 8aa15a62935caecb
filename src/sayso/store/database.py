"""What the store needs from a database. Statements use `?`, in SQL that both engines accept."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

Row = tuple[Any, ...]
LOCK_TIMEOUT = 60.0


class Transaction:
    """One exclusive write, shared by every `write()` nested inside it."""

    __slots__ = ("undo",)

    def __init__(self) -> None:
        self.undo: list[Callable[[], None]] = []
        """Run on failure, still under the lock, for changes made outside the database."""


class Database(Protocol):
    """Safe to share between threads, and across a fork. Every failure is a StoreError."""

    name: str
    """For messages. It holds no password."""

    remote: bool
    """Whether each statement costs a round trip."""

    def rows(self, sql: str, values: Sequence[Any] = ()) -> list[Row]: ...

    def row(self, sql: str, values: Sequence[Any] = ()) -> Row | None: ...

    def run(self, sql: str, values: Sequence[Any] = ()) -> int:
        """Only inside `write()`. Returns how many rows it changed."""

    def run_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        """Only inside `write()`. It may be sent, and fail, with a later statement."""

    def write(self) -> AbstractContextManager[Transaction]:
        """One writer at a time across processes. Synced when the outermost one ends.

        A failed statement, or an exception that leaves a nested write, fails the whole of it.
        """

    def write_unsynced(self) -> AbstractContextManager[Transaction]:
        """For what permits nothing: a power cut before the next `write()` may undo it, whole."""

    def memo(self) -> dict[Any, Any]:
        """Inside `write()`, facts that hold while nobody else writes. Outside it, nothing."""

    def notify(self) -> None:
        """Inside `write()`: wakes those in `wait`, once it commits."""

    def wait(self, timeout: float) -> None:
        """Returns when something may have changed, at the latest after `timeout`."""

    def close(self) -> None:
        """Lets go of its connections. Using it again opens new ones."""


class StaleConnectionError(Exception):
    """The connection no longer leads to the database, though a new one might."""


class Connection(Protocol):
    """One engine's connection, used by one thread at a time."""

    def rows(self, sql: str, values: Sequence[Any] = ()) -> list[Row]: ...

    def run(self, sql: str, values: Sequence[Any] = ()) -> int: ...

    def run_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None: ...

    def begin(self, synced: bool) -> bool:
        """Takes the write lock. True only if nobody else has written since this one last did."""

    def commit(self) -> None: ...

    def rollback(self) -> None: ...

    def close(self) -> None:
        """Abandons its transaction, if it has one, and so frees the write lock."""
