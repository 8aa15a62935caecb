"""With no resident process to ask, the client decides by itself, and starts one for next time."""

import gc
import os
import sys
from contextlib import suppress

_START = (
    "import site, sys; sys.path.append(sys.argv[1]); site.main(); "
    "from sayso.hosts.hooks.resident import serve; serve(*sys.argv[2:])"
)


def answer_alone(state: bytes, socket_name: str, request: bytes) -> bytes:
    gc.disable()  # the process ends within moments, and collecting only slows its imports
    from sayso.hosts.hooks.answering import Hooks
    from sayso.hosts.hooks.wire import read_invocation

    folder, given = os.fsdecode(state), read_invocation(request).environ
    os.environ["SAYSO_HOME"] = folder
    if server := given.get("SAYSO_SERVER"):
        os.environ["SAYSO_SERVER"] = server
    reply = Hooks().answer(request)
    if given.get("SAYSO_RESIDENT") != "off":
        with suppress(OSError):
            _start_resident(socket_name)
    return reply


def _start_resident(socket_name: str) -> None:
    packages = __file__.rsplit("/", 4)[0]
    os.posix_spawn(
        sys.executable,
        [sys.executable, "-I", "-S", "-c", _START, packages, socket_name],
        {name: value for name, value in os.environ.items() if name != "SAYSO_RUN"},
        # A host waits until everybody has closed the hook's pipes.
        file_actions=[(os.POSIX_SPAWN_OPEN, each, os.devnull, os.O_RDWR, 0) for each in (0, 1, 2)],
        setsid=True,
    )
