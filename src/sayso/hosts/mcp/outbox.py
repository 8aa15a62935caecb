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
        self._changed = threading.Condition()
        os.set_blocking(pipe.fileno(), False)

    def put(self, line: bytes) -> bool:
        """False if too much is unread already. If the reader has gone, the line is dropped."""
        with self._changed:
            if self._size + len(line) > MOST_UNREAD:
                return False
            self._unsent.append(memoryview(line))
            self._size += len(line)
            if len(self._unsent) == 1 and not self._flush():
                threading.Thread(target=self._drain, daemon=True).start()
        return True

    def close(self, patience: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._unsent, patience)
            self._pipe.close()

    def _flush(self) -> bool:
        """True once nothing is left."""
        try:
            while self._unsent:
                written = os.write(self._pipe.fileno(), self._unsent[0])
                self._size -= written
                if rest := self._unsent.popleft()[written:]:
                    self._unsent.appendleft(rest)
        except BlockingIOError:
            return False
        except (OSError, ValueError):  # closed, at either end
            self._unsent.clear()
            self._size = 0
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
