"""With no resident process to ask, the client decides by itself, and starts one for next time."""

import os
import signal
import sys
from contextlib import suppress

from sayso.hosts.hooks import residents
from sayso.hosts.hooks.quick_start import start_quickly

_START = (
    "import site, sys; sys.path.append(sys.argv[1]); site.main(); "
    "from sayso.hosts.hooks.resident import serve; serve(*sys.argv[2:])"
)


def answer_alone(state: bytes, socket_name: str, request: bytes, silent_worker: int) -> bytes:
    # Ctrl-Z on the host would stop this process too, perhaps with the store's lock in hand.
    signal.signal(signal.SIGTSTP, signal.SIG_IGN)
    is_there = residents.end_if_stuck(os.fsdecode(state), socket_name, silent_worker)
    start_quickly()
    from sayso.hosts.hooks.answering import Hooks
    from sayso.hosts.hooks.wire import read_invocation

    folder, given = os.fsdecode(state), read_invocation(request).environ
    os.environ["SAYSO_HOME"] = folder
    if server := given.get("SAYSO_SERVER"):
        os.environ["SAYSO_SERVER"] = server
    hooks = Hooks()
    reply = hooks.answer(request)
    hooks.close()  # the client ends without Python's own clean-up
    if given.get("SAYSO_RESIDENT") != "off" and not is_there:
        with suppress(OSError):
            _start_resident(socket_name)
    return reply


def _start_resident(socket_name: str) -> None:
    import subprocess  # os.posix_spawn cannot start a session in builds such as conda's

    packages = __file__.rsplit("/", 4)[0]
    subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", _START, packages, socket_name],
        env={name: value for name, value in os.environ.items() if name != "SAYSO_RUN"},
        # A host waits until everybody has closed the hook's pipes.
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
