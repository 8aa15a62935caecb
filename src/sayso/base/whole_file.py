"""Reads a file only once its writer has finished: half of a policy can be a looser policy."""

import os
import time

from sayso.base.errors import InputError
from sayso.base.file_watch import stamp_of
from sayso.base.open_writers import has_writer
from sayso.base.reading import read_text

PATIENCE = 3.0
STILL_BEING_WRITTEN = "is still being written"
# How long a file must have been left alone. `cat a > f; cat b >> f` closes it in between.
_QUIET = 0.01
_QUIET_AFTER_EDIT = 0.05
_QUIET_IF_END_IS_LOST = 0.5
_QUIET_IF_WRITERS_ARE_UNSEEN = 1.0
_PAUSE = 0.005


class StillBeingWritten(InputError):
    def __init__(self, path: str) -> None:
        fix = "let the program that writes it finish, or close it there"
        super().__init__(STILL_BEING_WRITTEN, fix, file=path)


def read_whole(path: str, limit: int, before: str | None = None) -> str:
    """`before` is the text that the file held when it was last read whole."""
    began = unchanged_since = time.monotonic()
    seen = None
    while True:
        stamp, text, now = stamp_of(path), _attempt(path, limit), time.monotonic()
        if isinstance(text, InputError) and not os.path.isfile(path):
            raise text
        if stamp != seen:
            seen, unchanged_since = stamp, now
        # The file's own time saves waiting, but a clock that differs must not make it endless.
        age = max(_age(stamp[0]) if stamp else 0.0, now - unchanged_since)
        writer = has_writer(path, age)
        if not writer and stamp_of(path) == stamp and age >= _quiet_needed(text, before, writer):
            if isinstance(text, InputError):
                raise text
            return text
        if max(age if writer else 0.0, now - began) > PATIENCE:
            raise StillBeingWritten(path)
        time.sleep(_PAUSE)


def reappears(path: str) -> bool:
    """Whether a file that was there still is. git and some editors remove one to write it anew."""
    deadline = time.monotonic() + _QUIET_IF_END_IS_LOST
    while not (found := os.path.isfile(path)) and time.monotonic() < deadline:
        time.sleep(_PAUSE)
    return found


def _attempt(path: str, limit: int) -> str | InputError:
    """An error waits too, since a writer may have stopped in the middle of a character."""
    if os.path.exists(path) and not os.path.isfile(path):  # reading a pipe might never end
        return InputError("cannot be read: it is not an ordinary file", file=path)
    try:
        return read_text(path, limit)
    except InputError as error:
        return error


def _age(changed_ns: int) -> float:
    rounding = 0 if changed_ns % 10**9 else 2  # some file systems keep whole seconds
    return (time.time_ns() - changed_ns) / 1e9 - rounding


def _quiet_needed(text: str | InputError, before: str | None, writer: bool | None) -> float:
    if text == before:
        return 0.0
    if writer is None:
        return _QUIET_IF_WRITERS_ARE_UNSEEN
    if before is None or isinstance(text, InputError):
        return _QUIET
    last_line = before.rstrip().rpartition("\n")[2]
    return _QUIET_AFTER_EDIT if last_line in text else _QUIET_IF_END_IS_LOST
