"""Writes to a pipe without ever waiting for whoever reads it."""

import os
import select
import threading
from collections import deque
from typing import IO

from sayso.hosts.mcp.reading import MAX_MESSAGE_SIZE

MOST_UNREAD = 2 * MAX_MESSAGE_SIZE
_GLANCE_MS = 100


class Outbox:
    """What the pipe takes at once is written by the sender, and the rest by a thread, in order."""

    def __init__(self, pipe: IO[bytes]) -> None:
        self._pipe = pipe
        self._unsent: deque[memoryview] = deque()
        self._size = 0
        self._lock = threading.Lock()
        self._changed = threading.Condition(self._lock)
        os.set_blocking(pipe.fileno(), False)

    def put(self, line: bytes) -> bool:
        """False if too much is unread already. If the reader has gone, the line is dropped."""
        with self._lock:
            if self._size + len(line) > MOST_UNREAD:
                return False
            written = 0 if self._unsent else self._write(line)
            if written < len(line):
                self._unsent.append(memoryview(line)[written:])
                self._size += len(line) - written
                if len(self._unsent) == 1:
                    threading.Thread(target=self._drain, daemon=True).start()
        return True

    def close(self, patience: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._unsent, patience)
            self._pipe.close()

    def _write(self, data: bytes | memoryview) -> int:
        """How much of it is dealt with."""
        try:
            return os.write(self._pipe.fileno(), data)
        except BlockingIOError:
            return 0
        except (OSError, ValueError):  # closed, at either end
            return len(data)

    def _flush(self) -> bool:
        """True once nothing is left."""
        while self._unsent:
            if not (written := self._write(self._unsent[0])):
                return False
            self._size -= written
            if rest := self._unsent.popleft()[written:]:
                self._unsent.appendleft(rest)
        self._changed.notify_all()
        return True

    def _drain(self) -> None:
        room = select.poll()
        while True:
            with self._changed:
                if self._flush():
                    return
                room.register(self._pipe, select.POLLOUT)
            room.poll(_GLANCE_MS)
