"""What the store needs from a database. Statements use `?`, in SQL that both engines accept."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

Row = tuple[Any, ...]


class Transaction:
    """One exclusive write, shared by every `write()` nested inside it."""

    __slots__ = ("memo", "undo")

    def __init__(self) -> None:
        self.memo: dict[Any, Any] = {}
        """For facts that nobody else can change until it ends."""
        self.undo: list[Callable[[], None]] = []
        """Run on failure, still under the lock, for changes made outside the database."""


class Database(Protocol):
    """Safe to share between threads. Every failure is a StoreError."""

    remote: bool
    """Whether each statement costs a round trip."""

    def rows(self, sql: str, values: Sequence[Any] = ()) -> list[Row]: ...

    def row(self, sql: str, values: Sequence[Any] = ()) -> Row | None: ...

    def run(self, sql: str, values: Sequence[Any] = ()) -> int:
        """Only inside `write()`. Returns how many rows it changed."""

    def run_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None: ...

    def write(self) -> AbstractContextManager[Transaction]:
        """One writer at a time across processes. Synced when the outermost one ends."""

    def notify(self) -> None:
        """Inside `write()`: wakes those in `wait`, once it commits."""

    def wait(self, timeout: float) -> None:
        """Returns when something may have changed, at the latest after `timeout`."""

    def close(self) -> None: ...
