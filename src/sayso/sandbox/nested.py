"""Confines a command inside a host's own sandbox, from where the keeper cannot be reached.

The view of the files was worked out beforehand, and bubblewrap starts the program itself. It has
no network at either level, and whatever it leaves running ends with it.
"""

import os
import socket
import subprocess
from typing import Any

from sayso.sandbox.environment import confined_environment


def launch_nested(plan: dict[str, Any], argv: list[Any], environ: dict[bytes, bytes]) -> int:
    """Raises OSError if the program did not run."""
    given = {os.fsdecode(name): os.fsdecode(value) for name, value in environ.items()}
    cwd, own_temp = f"{os.getcwd()}/", f"{plan['temp']}/"
    arguments = [*plan["arguments"], "--unshare-pid", "--unshare-ipc", "--new-session"]
    arguments += "--die-with-parent", "--chdir", cwd.replace(own_temp, "/tmp/", 1)
    if not _network_is_cut():  # the host is running this one outside its sandbox after all
        arguments += "--unshare-net", "--proc", "/proc"
    listed = _open_file(b"".join(os.fsencode(each) + b"\0" for each in arguments))
    rules, report = _open_file(plan["seccomp"]), _open_file(b"")
    options = ["--args", listed, "--seccomp", rules, "--json-status-fd", report]
    status = subprocess.call(
        [plan["bwrap"], *map(str, options), "--", *argv],
        env=confined_environment(given, tuple(plan["secrets"]), plan["tmpdir"]),
        close_fds=False,
    )
    if b"exit-code" not in os.pread(report, 4096, 0):
        raise OSError("bubblewrap does not work inside the host's own sandbox")
    return status


def _network_is_cut() -> bool:
    """A filter that refuses sockets is inherited, and cannot be lifted."""
    for family in (socket.AF_INET, socket.AF_INET6):
        try:
            socket.socket(family).close()
        except OSError as error:
            if family == socket.AF_INET and not isinstance(error, PermissionError):
                return False
        else:
            return False
    return True


def _open_file(data: bytes) -> int:
    descriptor = os.memfd_create("sayso", 0)
    os.pwrite(descriptor, data, 0)
    return descriptor
