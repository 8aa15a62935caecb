"""Tells the operator why tokens are refused. A client seldom shows its user the cause."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from sayso.base.errors import RefusedError, StoreError
from sayso.base.warn import warn

_PERIOD = 60.0
_MOST_IN_A_PERIOD = 50


class RefusalLog:
    """Anybody can send a token, so a line is written once a minute, and only so many of them."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._written: set[str] = set()
        self._since = time.monotonic()

    @contextmanager
    def watching(self, what: str) -> Iterator[None]:
        try:
            yield
        except (RefusedError, StoreError) as error:
            self._write(f"{what} was refused: {error}")
            raise

    def _write(self, line: str) -> None:
        with self._lock:
            if (now := time.monotonic()) - self._since > _PERIOD:
                self._written, self._since = set(), now
            if len(self._written) >= _MOST_IN_A_PERIOD:
                line = "more tokens were refused in this minute than are logged"
            if line in self._written:
                return
            self._written.add(line)
        warn(line)
