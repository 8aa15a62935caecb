"""Tells whether some program has a file open for writing."""

import fcntl
import os
import sys
from contextlib import suppress

# Here a writer may be on another machine, or outside the container, where no lease sees it.
_SHARED_FILE_SYSTEMS = ("nfs", "cifs", "smb", "9p", "fuse", "virtiofs", "vboxsf", "ceph", "lustre")
_RECENT_SECONDS = 60


def has_writer(path: str, age: float) -> bool | None:
    """None when it cannot be told. `age` is the time in seconds since the file last changed."""
    found = _by_lease(path, age) if sys.platform == "linux" else None
    if found is None and age < _RECENT_SECONDS and _by_lsof(path):
        return True
    return found


def _by_lease(path: str, age: float) -> bool | None:
    """Linux grants a read lease only on a file that nobody has open for writing."""
    assert sys.platform == "linux"
    from signal import SIGURG

    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    except OSError:
        return None
    try:
        status = os.fstat(descriptor)
        # A writer that arrives meanwhile signals the holder, by default with a fatal SIGIO.
        fcntl.fcntl(descriptor, fcntl.F_SETSIG, SIGURG)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    except BlockingIOError:
        return None if _is_shared(status.st_dev) else not _is_our_temporary_file(status)
    except OSError:  # somebody else's file, or a file system without leases
        return None
    finally:
        os.close(descriptor)
    return None if age < _RECENT_SECONDS and _is_shared(status.st_dev) else False


def _is_shared(device: int) -> bool:
    wanted = f"{os.major(device)}:{os.minor(device)}"
    with suppress(OSError), open("/proc/self/mountinfo", errors="replace") as mounts:
        for line in mounts:
            if line.split()[2] == wanted:
                return line.partition(" - ")[2].startswith(_SHARED_FILE_SYSTEMS)
    return False


def _is_our_temporary_file(status: os.stat_result) -> bool:
    """A program may hand over a `NamedTemporaryFile`, which it keeps open to read and write."""
    for process in (os.getpid(), os.getppid()):
        with suppress(OSError):
            for entry in os.scandir(f"/proc/{process}/fd"):
                with suppress(OSError):
                    both_ways = entry.stat(follow_symlinks=False).st_mode & 0o600 == 0o600
                    if both_ways and os.path.samestat(entry.stat(), status):
                        return True
    return False


def _by_lsof(path: str) -> bool:
    """It sees only this user's programs on this machine, so its silence proves nothing."""
    import subprocess

    places = ("/usr/sbin/lsof", "/usr/bin/lsof", "/usr/local/sbin/lsof")
    if lsof := next(filter(os.path.exists, places), None):
        with suppress(OSError, subprocess.TimeoutExpired):
            command = [lsof, "-w", "-F", "a", "--", path]
            listed = subprocess.run(command, capture_output=True, timeout=3, check=False)
            return b"aw" in listed.stdout.split()
    return False
