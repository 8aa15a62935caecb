"""A pool's places for connections, and the state of a write that is under way on one."""

import threading
from typing import Any

from sayso.store.database import Connection, Transaction


class Slot:
    __slots__ = ("connection", "lock")

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.connection: Connection | None = None

    def empty(self) -> None:
        connection, self.connection = self.connection, None
        if connection:
            connection.close()

    def empty_if_idle(self) -> None:
        if self.lock.acquire(False):
            try:
                self.empty()
            finally:
                self.lock.release()


class Writer(Slot):
    """Threads that want the same lock take turns on one of these."""

    __slots__ = ("further", "memo", "name", "nested", "transaction", "usable")

    def __init__(self, name: str | None) -> None:
        super().__init__()
        self.name = name
        self.further: tuple[str, ...] = ()
        """The other locks that this write has taken."""
        self.nested = 0
        self.usable: Connection | None = None
        """The connection, during a write of which no part has failed."""
        self.transaction = Transaction()
        self.memo: dict[Any, Any] = {}
