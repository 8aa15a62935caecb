"""The namespaces that a run's commands share: its processes, its loopback and its caches."""

import os
import socket
import subprocess
import threading
from typing import Any

from sayso.sandbox.launch import receive, send
from sayso.sandbox.programs import SandboxError, python_running

_KINDS = ("user", "pid", "net", "ipc")
_PATIENCE = 60


class Namespaces:
    def __init__(self, bwrap: str, mounts: list[str]) -> None:
        self._lock = threading.Lock()
        self._holder, theirs = socket.socketpair()
        self._holder.settimeout(_PATIENCE)
        with theirs:
            self._process = subprocess.Popen(
                [
                    *(bwrap, *(f"--unshare-{kind}" for kind in _KINDS), "--as-pid-1"),
                    *("--dev-bind", "/", "/", "--proc", "/proc", *mounts),
                    *(*python_running("holder"), str(theirs.fileno()), bwrap),
                ],
                stdin=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                pass_fds=[theirs.fileno()],
                env={k: v for k, v in os.environ.items() if k in ("PATH", "LD_LIBRARY_PATH")},
            )
        try:
            self.descriptors = receive(self._holder)[1]
        except OSError:
            self._process.kill()
            self._holder.close()
            said = self._process.communicate()[1].decode(errors="replace").strip()
            raise SandboxError(said[-500:] or "bubblewrap ended without a word") from None
        for kind, descriptor in zip(_KINDS, self.descriptors, strict=True):
            if os.path.samestat(os.fstat(descriptor), os.stat(f"/proc/self/ns/{kind}")):
                self.close()
                raise SandboxError(f"{bwrap} made no {kind} namespace")

    def listen(self, address: str, port: int) -> socket.socket:
        """A listener on the run's loopback, for use from outside it."""
        return socket.socket(fileno=self._ask({"address": address, "port": port}, [])[0])

    def view(self, arguments: list[str]) -> list[int]:
        """The mount and user namespaces that bubblewrap makes of these, and their root folder."""
        with open(os.memfd_create("arguments"), "w+b") as file:
            file.write(b"".join(os.fsencode(each) + b"\0" for each in arguments))
            file.seek(0)
            return self._ask({}, [file.fileno()])

    def close(self) -> None:
        """Ends every process of the run."""
        self._holder.close()
        try:
            self._process.communicate(timeout=5)
        except subprocess.TimeoutExpired:
            self._process.kill()

    def _ask(self, request: dict[str, Any], descriptors: list[int]) -> list[int]:
        with self._lock:
            try:
                send(self._holder, request, descriptors)
                answer, made = receive(self._holder)
            except OSError:
                self._holder.close()  # or a late answer would be taken for the next request's
                raise
        if "error" in answer:
            raise SandboxError(answer["error"])
        return made
