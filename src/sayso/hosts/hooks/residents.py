"""Tells which resident processes a state folder has, by files that they keep locked."""

import fcntl
import os
import signal
import time
from contextlib import suppress
from glob import escape, glob

_PATIENCE = 3.0
_CLAIM_TRIES = 5


def resident_folder(state: str) -> str:
    return os.path.join(state, "resident")


def claim(path: str) -> int | None:
    """The locked file, or None if another process has it. The lock ends with the process."""
    for _ in range(_CLAIM_TRIES):  # `running` takes it too, for an instant
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        with suppress(BlockingIOError, FileNotFoundError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if os.path.samestat(os.fstat(descriptor), os.stat(path)):
                os.ftruncate(descriptor, 0)
                os.write(descriptor, b"%d" % os.getpid())
                return descriptor
        os.close(descriptor)
        time.sleep(0.02)
    return None


def running(state: str) -> list[int]:
    claims = glob(os.path.join(escape(resident_folder(state)), "*.pid"))
    return sorted(filter(None, map(_holder, claims)))


def stop(state: str) -> list[int]:
    stopping = running(state)
    for number in (signal.SIGTERM, signal.SIGKILL):
        for pid in set(stopping).intersection(running(state)):
            with suppress(ProcessLookupError):
                os.kill(pid, number)
        deadline = time.monotonic() + _PATIENCE
        while set(stopping).intersection(running(state)) and time.monotonic() < deadline:
            time.sleep(0.02)
    return stopping


def _holder(path: str) -> int | None:
    """Only a file that is locked names a process: any other number may have been reused."""
    with suppress(FileNotFoundError, ValueError), open(path) as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return int(file.read())
    return None
