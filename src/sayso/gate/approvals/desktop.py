"""Raises a desktop notification when a request begins to wait. It needs no server."""

from __future__ import annotations

import os
import sys
import threading
import time
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct

from sayso.approval.requests import Request
from sayso.base.errors import RefusedError
from sayso.base.files import replace_file
from sayso.base.text import shortened, visible
from sayso.gate.project import Project

if TYPE_CHECKING:
    from subprocess import Popen

    from sayso.gate.home import Home

QUIET_SECONDS = 10.0
"""A burst of requests raises one notification."""

_PATIENCE = 10.0
_SESSION = ("DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR", "DISPLAY", "WAYLAND_DISPLAY")
_SCRIPT = "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run"


class Desktop(Struct, frozen=True):
    """As found in the person's own terminal. A host may give its hooks another PATH, or no bus."""

    program: str
    session: dict[str, str]

    def start(self, title: str, *lines: str) -> Popen[bytes]:
        import subprocess

        session = self.session | _session()
        return subprocess.Popen(
            self._words(visible(title), "\n".join(map(visible, lines))),
            env=session | {"HOME": os.path.expanduser("~"), "LC_ALL": "C.UTF-8"},
            cwd="/",
            # A host waits until every holder of its hook's pipes has closed them.
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def _words(self, title: str, body: str) -> list[str]:
        if os.path.basename(self.program) == "osascript":
            return [self.program, "-e", _SCRIPT, "--", title, body]
        import html

        # notify-send expands backslashes in a body, and the desktop then reads it as markup.
        body = html.escape(body, quote=False).replace("\\", "\\\\")
        return [self.program, "--app-name=Sayso", "--", title, body]


def notify_of(project: Project, request: Request) -> None:
    """Inside the write that opens the request. Nothing waits for the desktop, or fails with it."""
    if os.path.exists(setting := _setting(project)):
        project.store.database.on_commit(partial(_notify, setting, request))


def is_on(home: Home) -> bool:
    return os.path.exists(_setting(home))


def turn_on(home: Home) -> None:
    """Only once a first notification has been delivered."""
    import shutil

    name = "osascript" if sys.platform == "darwin" else "notify-send"
    if (program := shutil.which(name)) is None:
        raise RefusedError(f"{name} is not installed. On Debian and Ubuntu it is in libnotify-bin")
    desktop = Desktop(os.path.abspath(program), _session())
    if _status(desktop.start("Sayso", "You will be told here when a request waits for you.")):
        raise RefusedError(f"{name} could not show a notification. Is this a desktop session?")
    os.makedirs(home.store.home, mode=0o700, exist_ok=True)
    replace_file(_setting(home), msgspec.json.encode(desktop).decode(), 0o600)
    os.utime(_setting(home), (0, 0))


def turn_off(home: Home) -> None:
    with suppress(FileNotFoundError):
        os.unlink(_setting(home))


def _notify(setting: str, request: Request) -> None:
    """The setting's modification time is when the last one was raised, by whichever process."""
    with suppress(OSError, ValueError, RuntimeError), open(setting, "rb") as file:
        if abs(time.time() - os.fstat(file.fileno()).st_mtime) < QUIET_SECONDS:
            return
        os.utime(file.fileno())
        process = msgspec.json.decode(file.read(), type=Desktop).start(
            f"Sayso: a request waits in {shortened(os.path.basename(request.project), 60)}",
            f"sayso approve {request.id}",
            f"{shortened(request.agent, 60)}: {shortened(request.summary, 200)}",
        )
        threading.Thread(target=_status, args=[process], daemon=True).start()


def _status(process: Popen[bytes]) -> int:
    from subprocess import TimeoutExpired

    with suppress(TimeoutExpired):
        return process.wait(_PATIENCE)
    process.kill()
    return process.wait()


def _session() -> dict[str, str]:
    return {name: value for name in _SESSION if (value := os.environ.get(name))}


def _setting(holder: Home | Project) -> str:
    return os.path.join(holder.store.home, "notify.json")
