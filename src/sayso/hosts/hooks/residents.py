"""Tells which resident processes a state folder has, by files that they keep locked."""

import fcntl
import os
import signal
import sys
import time
from contextlib import suppress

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
    from glob import escape, glob

    claims = glob(os.path.join(escape(resident_folder(state)), "*.pid"))
    return sorted(filter(None, map(_holder, claims)))


def stop(state: str) -> list[int]:
    stopping = running(state)
    for number in (signal.SIGTERM, signal.SIGKILL):
        for pid in set(stopping).intersection(running(state)):
            with suppress(ProcessLookupError):
                os.killpg(pid, number)
        deadline = time.monotonic() + _PATIENCE
        while set(stopping).intersection(running(state)) and time.monotonic() < deadline:
            time.sleep(0.02)
    return stopping


def end_if_stuck(state: str, name: str, silent_worker: int) -> bool:
    """For a client that got no answer. Whether the resident process is there afterwards.

    A stopped process may hold the store's lock, and would on waking spend an approval on a call
    that has been answered since. One that is merely slow to pick up is left alone.
    """
    with suppress(OSError):
        if pid := _holder(os.path.join(resident_folder(state), f"{name}.pid")):
            if _is_stopped(pid):
                os.killpg(pid, signal.SIGKILL)
                return False
            if silent_worker and os.getpgid(silent_worker) == pid:
                os.kill(silent_worker, signal.SIGKILL)
            return os.path.exists(os.path.join(resident_folder(state), name))
    return False


def _is_stopped(pid: int) -> bool:
    if sys.platform == "linux":
        with open(f"/proc/{pid}/stat", "rb") as file:
            return file.read().rpartition(b") ")[2][:1] in (b"T", b"t")
    import subprocess

    status = subprocess.run(["/bin/ps", "-o", "stat=", "-p", str(pid)], capture_output=True)
    return status.stdout.strip().startswith(b"T")


def _holder(path: str) -> int | None:
    """Only a file that is locked names a process: any other number may have been reused."""
    with suppress(FileNotFoundError, ValueError), open(path) as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return int(file.read())
    return None
