"""A worker of the resident process. It answers one hook at a time, and shows that it is alive."""

import os
import socket
import threading
import time
from contextlib import suppress
from functools import partial

from sayso.hosts.hooks.answering import Hooks
from sayso.hosts.hooks.wire import LENGTH_DIGITS, MAX_REQUEST_BYTES, TOO_LARGE

_PATIENCE = 30.0
_PULSE_SECONDS = 0.1


def work(hooks: Hooks, channel: socket.socket) -> None:
    """Until the resident process closes the channel."""
    pulse = _Pulse()
    while descriptors := socket.recv_fds(channel, 1, 1)[1]:
        with socket.socket(fileno=descriptors[0]) as caller, suppress(OSError, ValueError):
            caller.set_inheritable(False)
            caller.sendall(b"%16d" % os.getpid())
            if reply := _reply(hooks, caller, pulse):
                caller.sendall(reply)
            caller.shutdown(socket.SHUT_RDWR)
        channel.sendall(b".")


def _reply(hooks: Hooks, caller: socket.socket, pulse: "_Pulse") -> bytes | None:
    with caller.makefile("rb") as stream:
        caller.settimeout(_PATIENCE)
        length = int(stream.read(LENGTH_DIGITS))
        request = stream.read(min(length, MAX_REQUEST_BYTES))
        if length > MAX_REQUEST_BYTES:
            left = length - len(request)
            while left and (skipped := stream.read(min(left, 2**20))):
                left -= len(skipped)
            return TOO_LARGE
    if len(request) < length:
        return None
    caller.settimeout(None)
    pulse.send_to(caller)
    try:
        return hooks.answer(request, partial(_watch, caller))
    finally:
        pulse.send_to(None)


class _Pulse:
    """Blanks before the reply, by which a client tells a long wait from a stopped worker."""

    def __init__(self) -> None:
        self._caller: socket.socket | None = None
        self._changed = threading.Condition()
        threading.Thread(target=self._beat, daemon=True).start()

    def send_to(self, caller: socket.socket | None) -> None:
        with self._changed:
            self._caller = caller
            self._changed.notify()

    def _beat(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._caller)
            time.sleep(_PULSE_SECONDS)
            with self._changed, suppress(OSError):
                if self._caller:
                    self._caller.send(b" ", socket.MSG_DONTWAIT)


def _watch(caller: socket.socket, gone: threading.Event) -> None:
    """A host that gives up kills its hook, and then nobody is left to spend an approval."""

    def wait() -> None:
        with suppress(OSError):
            caller.recv(1)
        gone.set()

    threading.Thread(target=wait, daemon=True).start()
