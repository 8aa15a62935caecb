"""Tells cheaply whether files have changed since they were read."""

import os
import time
from collections.abc import Iterable

Stamp = tuple[int, int, int, int] | None

# File times are coarse, so a second edit this soon after the first could leave them unchanged.
_SETTLING_NS = 50_000_000
_WHOLE_SECOND_SETTLING_NS = 2_000_000_000


class Watch:
    """Add each file just before reading it."""

    def __init__(self, paths: Iterable[str] = ()) -> None:
        self._stamps: list[tuple[bytes, Stamp]] = []
        self._settled = True
        for path in paths:
            self.add(path)

    def add(self, path: str) -> None:
        stamp = stamp_of(path)
        self._stamps.append((os.fsencode(path), stamp))  # once, since every call looks at it
        if stamp:
            self._settled &= has_settled(stamp[0])

    def unchanged(self) -> bool:
        for path, stamp in self._stamps:
            if stamp_of(path) != stamp:
                return False
        return self._settled

    def expire(self) -> None:
        self._settled = False

    def moved(self) -> bool:
        """Whether a file has surely changed, where `unchanged` also doubts a very recent one."""
        return any(stamp_of(path) != stamp for path, stamp in self._stamps)


def has_settled(changed_ns: int) -> bool:
    """Whether a further change would be sure to show in the file's times."""
    settling = _SETTLING_NS if changed_ns % 10**9 else _WHOLE_SECOND_SETTLING_NS
    return abs(time.time_ns() - changed_ns) > settling


def stamp_of(path: str | bytes) -> Stamp:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino
