"""Wakes a process's waiting threads when any replica notifies."""

import os
import threading
from contextlib import suppress

import psycopg

from sayso.store.database import Row
from sayso.store.postgres_dial import Dial, is_pooled

CHANNEL = "sayso"
_GLANCE = 0.5
_POLL = 0.2


class Bell:
    """It listens, on one connection, from the first `wait` until `stop`."""

    def __init__(self, dial: Dial) -> None:
        self._dial = dial
        self._by_process: dict[int, _Listener] = {}  # a thread does not survive a fork

    def wait(self, timeout: float) -> None:
        if (listener := self._by_process.get(os.getpid())) is None:
            new = _Listener(self._dial)
            if (listener := self._by_process.setdefault(os.getpid(), new)) is new:
                new.start()
        listener.wait(timeout)

    def stop(self) -> None:
        if listener := self._by_process.pop(os.getpid(), None):
            listener.stopped.set()

    def __del__(self) -> None:
        self.stop()


class _Listener(threading.Thread):
    def __init__(self, dial: Dial) -> None:
        super().__init__(name="sayso-listen", daemon=True)
        self.stopped = threading.Event()
        self._dial = dial
        self._rung = threading.Condition()
        self._rings = 0
        self._heard = threading.local()

    def wait(self, timeout: float) -> None:
        """A ring since this thread last waited counts: it may have come just after it looked."""
        with self._rung:
            heard = getattr(self._heard, "rings", 0)
            self._rung.wait_for(lambda: self._rings != heard, max(0.0, timeout))
            self._heard.rings = self._rings

    def run(self) -> None:
        while not self.stopped.is_set():
            with suppress(psycopg.Error, OSError), self._dial() as connection:
                (self._poll if is_pooled(connection) else self._listen)(connection)
            self.stopped.wait(_GLANCE)

    def _listen(self, connection: psycopg.Connection[Row]) -> None:
        connection.execute(f"LISTEN {CHANNEL}")
        self._ring()  # for whatever happened while nobody listened
        while not self.stopped.is_set():
            for _ in connection.notifies(timeout=_GLANCE):
                self._ring()

    def _poll(self, connection: psycopg.Connection[Row]) -> None:
        """A pooler would hand the notices to other clients. Every commit changes the snapshot."""
        seen = None
        while not self.stopped.is_set():
            snapshot = connection.execute("SELECT pg_current_snapshot()", prepare=False).fetchone()
            if snapshot != seen:
                seen = snapshot
                self._ring()
            self.stopped.wait(_POLL)

    def _ring(self) -> None:
        with self._rung:
            self._rings += 1
            self._rung.notify_all()
