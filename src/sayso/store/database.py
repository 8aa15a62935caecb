"""What the store needs from a database. Statements use `?`, in SQL that both engines accept."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

from sayso.base.errors import StoreError

Row = tuple[Any, ...]
LOCK_TIMEOUT = 60.0
SHARED = ""
"""The lock for what belongs to no project: people's sessions, passkeys and open inboxes."""


class WouldWait(BaseException):
    """A thread that must not wait needed the database. No `except Exception` makes it a denial."""


class Transaction:
    """One exclusive write, shared by every `write()` nested inside it."""

    __slots__ = ("then", "undo")

    def __init__(self) -> None:
        self.undo: list[Callable[[], None]] = []
        """Run on failure, still under the lock, for changes made outside the database."""
        self.then: list[Callable[[], None]] = []
        """Run once it has committed, still in this process's turn."""


class Database(Protocol):
    """Safe to share between threads, and across a fork. Every failure is a StoreError."""

    name: str
    """For messages. It holds no password."""

    remote: bool
    """Whether each statement costs a round trip."""

    identity: str | None
    """Known from the first use of a store that exists. No other store is used from then on."""

    hurried: int | None
    """A thread that gets WouldWait in place of any statement."""

    def rows(self, sql: str, values: Sequence[Any] = ()) -> list[Row]: ...

    def row(self, sql: str, values: Sequence[Any] = ()) -> Row | None: ...

    def few_rows(self, sql: str, values: Sequence[Any] = ()) -> list[Row]:
        """As `rows`, for a look-up so short that a writer may be made to wait for it."""

    def run(self, sql: str, values: Sequence[Any] = ()) -> int:
        """Only inside `write()`. Returns how many rows it changed."""

    def run_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        """Only inside `write()`. It may be sent, and fail, with a later statement."""

    def write(self, lock: str | None = None) -> AbstractContextManager[Transaction]:
        """One writer at a time for each lock, across processes. Synced when the outermost ends.

        `lock` is a project's name, or SHARED. None takes them all, as every write does in SQLite.
        A nested write takes its lock as well, if it names one.
        A failed statement, or an exception that leaves a nested write, fails the whole of it.
        """

    def write_unsynced(self, lock: str | None = None) -> AbstractContextManager[Transaction]:
        """For what permits nothing: a power cut before the next `write()` may undo it, whole."""

    def is_writing(self) -> bool:
        """Whether this thread is inside `write()`."""

    def on_commit(self, action: Callable[[], None]) -> None:
        """Inside `write()`: for what this process remembers of it."""

    def lost(self, what_happened: object) -> StoreError:
        """The error for a store that has been deleted, emptied or replaced."""

    def confirm(self) -> None:
        """Raises if the connections for reading lead to a store that is no longer there."""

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

    def begin(self, synced: bool, lock: str | None = None) -> bool:
        """Takes the write lock. True only if nobody else has written since this one last did."""

    def lock(self, name: str) -> None:
        """Takes a further lock, until the transaction ends."""

    def commit(self) -> None: ...

    def rollback(self) -> None: ...

    def close(self) -> None:
        """Abandons its transaction, if it has one, and so frees the write lock."""
