"""The per-user process that keeps Sayso loaded between hooks. It holds nothing that matters."""

import os
import select
import signal
import socket
import sys
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from sayso.base.places import state_folder
from sayso.hosts.hooks import residents
from sayso.hosts.hooks.wire import LENGTH_DIGITS, MAX_REQUEST_BYTES, TOO_LARGE

IDLE_SECONDS = 1800.0
_MOST_AT_ONCE = 128
_PATIENCE = 30.0
_LOOK_EVERY = 1.0


def serve(name: str) -> None:
    state = os.environ["SAYSO_HOME"] = state_folder()
    folder = residents.resident_folder(state)
    with suppress(FileExistsError):
        os.mkdir(folder, 0o700)
    os.chdir(folder)
    os.chmod(".", 0o700)
    if (claim := residents.claim(f"{name}.pid")) is None:
        return
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        resident = _Resident(os.path.join(folder, name))
        try:
            resident.accept_until_done()
        finally:
            resident.withdraw()
        os.close(claim)
        resident.pool.shutdown()
    finally:
        os._exit(0)  # a client that is cut off decides by itself


class _Resident:
    def __init__(self, path: str) -> None:
        from sayso.hosts.hooks.answering import Hooks

        self._path = path
        self._started = time.time_ns()
        self._hooks = Hooks()
        self._hooks.warm_up()
        self._idle = float(os.environ.get("SAYSO_RESIDENT_IDLE") or IDLE_SECONDS)
        # A pool, because each thread keeps its own connection to the store.
        self.pool = ThreadPoolExecutor(_MOST_AT_ONCE)
        self._busy: set[Future[None]] = set()
        self._listener = socket.socket(socket.AF_UNIX)
        name = os.path.basename(path)
        with suppress(FileNotFoundError):
            os.unlink(name)
        self._listener.bind(name)
        os.chmod(name, 0o600)
        self._listener.listen(_MOST_AT_ONCE)

    def accept_until_done(self) -> None:
        used = looked = time.monotonic()
        while self._busy or time.monotonic() - used < self._idle:
            if select.select([self._listener], [], [], _LOOK_EVERY)[0]:
                work = self.pool.submit(self._answer, self._listener.accept()[0])
                self._busy.add(work)
                work.add_done_callback(self._busy.discard)
                used = time.monotonic()
            if time.monotonic() - looked >= _LOOK_EVERY:
                looked = time.monotonic()
                if not os.path.exists(self._path) or self._code_has_changed():
                    return

    def withdraw(self) -> None:
        name = os.path.basename(self._path)
        for each in (name, f"{name}.pid"):
            with suppress(OSError):
                os.unlink(each)
        self._listener.close()

    def _code_has_changed(self) -> bool:
        """An upgrade also changes the socket's name, so this process has no callers by then."""
        modules = [m for name, m in sys.modules.copy().items() if name.startswith("sayso.")]
        try:
            return any(os.stat(m.__file__ or "").st_ctime_ns > self._started for m in modules)
        except OSError:
            return True

    def _answer(self, connection: socket.socket) -> None:
        with connection, connection.makefile("rb") as stream, suppress(OSError, ValueError):
            connection.settimeout(_PATIENCE)
            connection.sendall(b"+")
            length = int(stream.read(LENGTH_DIGITS))
            request = stream.read(min(length, MAX_REQUEST_BYTES))
            connection.settimeout(None)
            if length > MAX_REQUEST_BYTES:
                left = length - len(request)
                while left and (skipped := stream.read(min(left, 2**20))):
                    left -= len(skipped)
                connection.sendall(TOO_LARGE)
            elif len(request) == length:
                connection.sendall(self._hooks.answer(request, partial(_watch, connection)))
            connection.shutdown(socket.SHUT_RDWR)


def _watch(connection: socket.socket, gone: threading.Event) -> None:
    """A host that gives up kills its hook, and then nobody is left to spend an approval."""

    def wait() -> None:
        with suppress(OSError):
            connection.recv(1)
        gone.set()

    threading.Thread(target=wait, daemon=True).start()
