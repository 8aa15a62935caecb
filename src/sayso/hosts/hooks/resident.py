"""The per-user process that keeps Sayso loaded between hooks. It holds nothing that matters.

It decides nothing itself. It hands each caller to a worker, a fork of itself that takes one call
at a time. Threads would share one interpreter lock, so that a costly call slowed all the others.
"""

import gc
import os
import selectors
import signal
import socket
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from sayso.base.places import state_folder
from sayso.hosts.hooks import residents

IDLE_SECONDS = 1800.0
_MOST_WORKERS = 128
_WORKERS_KEPT = 2
_SPARE_SECONDS = 60.0
_LOOK_EVERY = 0.5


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
        resident = _Resident(os.path.join(folder, name), claim)
        try:
            resident.accept_until_done()
        except BaseException:
            resident.kill_workers()  # a client that is cut off decides by itself
        resident.withdraw()
    finally:
        os._exit(0)  # each worker finishes its call, and then finds its channel closed


def _loaded_work() -> Callable[[socket.socket], None]:
    """Only once the claim is held: each hook that finds no resident process starts one."""
    gc.disable()
    from sayso.hosts.hooks.answering import Hooks
    from sayso.hosts.hooks.resident_worker import work

    hooks = Hooks()
    hooks.warm_up()
    gc.freeze()  # or a worker's first collection would copy every page that it shares
    gc.enable()
    return partial(work, hooks)


class _Resident:
    def __init__(self, path: str, claim: int) -> None:
        self._path = path
        self._claim = claim
        self._started = time.time_ns()
        self._work = _loaded_work()
        self._idle = float(os.environ.get("SAYSO_RESIDENT_IDLE") or IDLE_SECONDS)
        self._workers: dict[socket.socket, int] = {}
        self._free: dict[socket.socket, float] = {}
        """Since when each has been free. The last one has the warmest caches."""
        self._listener = socket.socket(socket.AF_UNIX)
        name = os.path.basename(path)
        with suppress(FileNotFoundError):
            os.unlink(name)
        self._listener.bind(name)
        os.chmod(name, 0o600)
        self._listener.listen(_MOST_WORKERS)
        self._bound = os.stat(name)
        self._selector = selectors.PollSelector()
        self._selector.register(self._listener, selectors.EVENT_READ, self._listener)

    def accept_until_done(self) -> None:
        used = looked = time.monotonic()
        while len(self._free) < len(self._workers) or time.monotonic() - used < self._idle:
            ready = [key.data for key, _ in self._selector.select(_LOOK_EVERY)]
            for channel in filter(self._workers.__contains__, ready):
                self._hear_from(channel)
            if self._listener in ready:
                self._hand_over()
                used = time.monotonic()
            if time.monotonic() - looked >= _LOOK_EVERY:
                looked = time.monotonic()
                if not self._is_reachable() or self._code_has_changed():
                    return
                self._tend_workers()

    def withdraw(self) -> None:
        name = os.path.basename(self._path)
        for each in (name, f"{name}.pid"):
            with suppress(OSError):
                os.unlink(each)

    def kill_workers(self) -> None:
        for channel in list(self._workers):
            self._dismiss(channel)

    def _hand_over(self) -> None:
        """A caller that no worker gets is hung up on, and decides by itself."""
        with suppress(OSError), self._listener.accept()[0] as caller:
            if self._free or len(self._workers) < _MOST_WORKERS:
                channel = self._free.popitem()[0] if self._free else self._fork(caller)
                socket.send_fds(channel, [b"."], [caller.fileno()])

    def _fork(self, caller: socket.socket) -> socket.socket:
        ours, theirs = socket.socketpair()
        if (pid := os.fork()) == 0:
            try:
                signal.signal(signal.SIGTERM, signal.SIG_DFL)
                os.close(self._claim)
                for each in (ours, caller, self._listener, *self._workers):
                    each.close()
                self._work(theirs)
            finally:
                os._exit(0)
        theirs.close()
        self._workers[ours] = pid
        self._selector.register(ours, selectors.EVENT_READ, ours)
        return ours

    def _hear_from(self, channel: socket.socket) -> None:
        with suppress(OSError):
            if channel.recv(1):
                self._free[channel] = time.monotonic()
                return
        self._dismiss(channel)

    def _tend_workers(self) -> None:
        for channel, since in list(self._free.items())[:-_WORKERS_KEPT]:
            if time.monotonic() - since > _SPARE_SECONDS:
                self._dismiss(channel)
        # One that is stopped may hold the store's lock, which only its death gives back.
        for channel, pid in list(self._workers.items()):
            if os.waitpid(pid, os.WNOHANG | os.WUNTRACED)[0]:
                self._dismiss(channel)

    def _dismiss(self, channel: socket.socket) -> None:
        pid = self._workers.pop(channel)
        self._free.pop(channel, None)
        self._selector.unregister(channel)
        channel.close()
        with suppress(ChildProcessError):  # it has ended, and its number may be another's
            if not os.waitpid(pid, os.WNOHANG)[0]:
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)

    def _is_reachable(self) -> bool:
        try:
            return os.path.samestat(os.stat(self._path), self._bound)
        except OSError:
            return False

    def _code_has_changed(self) -> bool:
        """An upgrade also changes the socket's name, so this process has no callers by then."""
        modules = [m for name, m in sys.modules.items() if name.startswith("sayso.")]
        try:
            return any(os.stat(m.__file__ or "").st_ctime_ns > self._started for m in modules)
        except OSError:
            return True
