"""The process that keeps a run's sandbox from its first confined command until the run ends."""

import os
import resource
import select
import shutil
import signal
import socket
import threading
import time
from contextlib import suppress
from typing import Any

import msgspec

from sayso.base.errors import SaysoError
from sayso.base.text import visible
from sayso.core.confinement import Confinement
from sayso.sandbox.enclosure import Enclosure, Entry
from sayso.sandbox.launch import receive, send
from sayso.sandbox.relay import serve
from sayso.sandbox.snapshots import Snapshots


class Keeper:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        self._enclosure: Enclosure | None = None
        self._nested: dict[str, tuple[Confinement, Entry]] = {}
        self._ending = False
        self._closed = threading.Event()
        self.wake, self._waker = socket.socketpair()
        self.busy: set[threading.Thread] = set()

    def answer(self, connection: socket.socket) -> None:
        self.busy.add(threading.current_thread())
        try:
            request = receive(connection)[0]
            if "plan" in request:
                self._attend(connection, request)
            elif "nested" in request:
                self._attend_nested(connection, request)
            elif decision := request.get("conclude"):
                self._after(connection, decision, *self._nested.pop(decision))
            else:
                self._waker.send(b"!")
                self._closed.wait()
        except Exception as error:
            cause = str(error) if isinstance(error, SaysoError | OSError) else repr(error)
            send(connection, {"error": visible(cause), "notes": ""})
        finally:
            connection.close()
            self.busy.discard(threading.current_thread())

    def close(self) -> None:
        try:
            with self._lock:
                self._ending = True
            if self._enclosure:
                self._enclosure.close()
        finally:
            shutil.rmtree(self._folder, ignore_errors=True)
            self._closed.set()
        for thread in [*self.busy]:
            thread.join(60)
        if self._enclosure:
            self._enclosure.caches.forget_unused()

    def _attend(self, connection: socket.socket, request: dict[str, Any]) -> None:
        environ = {os.fsdecode(k): os.fsdecode(v) for k, v in request["environ"].items()}
        limits = self._before(request["plan"])
        entry = self._open(limits).admit(limits, environ, request["cwd"])
        try:
            send(connection, entry.setup, entry.namespaces)
        finally:
            for descriptor in entry.namespaces:
                os.close(descriptor)
        pid = receive(connection)[0]["pid"]
        try:
            receive(connection)
        except OSError:  # whoever waited for the command was killed
            with suppress(OSError):
                os.killpg(pid, signal.SIGKILL)
        self._after(connection, request["plan"]["decision"], limits, entry)

    def _attend_nested(self, connection: socket.socket, request: dict[str, Any]) -> None:
        limits = self._before(plan := request["nested"])
        entry = self._open(limits).admit_nested(limits)
        self._nested[plan["decision"]] = limits, entry
        send(connection, entry.setup)

    def _before(self, plan: dict[str, Any]) -> Confinement:
        limits = msgspec.msgpack.decode(plan["limits"], type=Confinement)
        if limits.changes:
            snapshots = Snapshots(limits.state, limits.workspace[0])
            snapshots.take(plan["decision"], plan["summary"], limits.workspace)
        return limits

    def _after(
        self, connection: socket.socket, decision: str, limits: Confinement, entry: Entry
    ) -> None:
        assert self._enclosure
        notes = self._enclosure.see_out(entry)
        with suppress(OSError):
            send(connection, {"notes": "".join(f"Sayso: {visible(note)}\n" for note in notes)})
        if limits.changes:
            Snapshots(limits.state, limits.workspace[0]).note_outcome(decision)

    def _open(self, limits: Confinement) -> Enclosure:
        with self._lock:
            if self._ending:
                raise ConnectionError("the run's sandbox has ended")
            self._enclosure = self._enclosure or Enclosure(limits, self._folder)
            return self._enclosure


def main(folder: str, listener: str, expires: str, owner: str) -> None:
    """`owner` is a pidfd of the process that the run must not outlive, or -1."""
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    keeper = Keeper(folder)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    serve(socket.socket(fileno=int(listener)), keeper.answer)
    ends = select.poll()
    for descriptor in {keeper.wake.fileno(), int(owner)} - {-1}:
        ends.register(descriptor, select.POLLIN)
    with suppress(KeyboardInterrupt):
        # It looks again now and then: the machine may sleep, or the state folder be removed.
        while (left := float(expires) - time.time()) > 0 and os.path.exists(f"{folder}/socket"):
            if ends.poll(min(left, 5) * 1000):
                break
    keeper.close()
