"""Finds and stops the resident processes of a state folder."""

import fcntl
import os
import signal
import time
from contextlib import suppress
from glob import escape, glob

_PATIENCE = 3.0


def resident_folder(state: str) -> str:
    return os.path.join(state, "resident")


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


def _holder(claim: str) -> int | None:
    """Only a file that is locked names a process: any other number may have been reused."""
    with suppress(FileNotFoundError, ValueError), open(claim) as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return int(file.read())
    return None
