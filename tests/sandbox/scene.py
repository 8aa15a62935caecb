"""What the sandbox's tests share: a policy, listeners of their own, and other accounts."""

import os
import pwd
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

POLICY = "version: 1\nextends: coding\nmode: accept-edits\nsandbox: true\n"
PYTHON = os.path.realpath(sys.executable)
CLIENT = """\
import socket, sys
with socket.create_connection(("localhost", int(sys.argv[1]))) as client:
    client.sendall(b"hi")
    print(client.recv(99).decode())
"""


class Listener:
    """Sends `reply` to whoever connects, and keeps what they sent first."""

    def __init__(self, family=socket.AF_INET, address=("127.0.0.1", 0), reply=b"hello"):
        self.socket = socket.socket(family)
        self.socket.bind(address)
        self.socket.listen()
        self.address = self.socket.getsockname()
        self.heard = []
        threading.Thread(target=self._serve, args=[reply], daemon=True).start()

    def _serve(self, reply):
        with suppress(OSError):
            while True:
                with self.socket.accept()[0] as client:
                    self.heard.append(client.recv(65536))
                    client.sendall(reply)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.shutdown(socket.SHUT_RDWR)
        self.socket.close()


class Account:
    """`root` or `ordinary`. The one that the tests do not run as is borrowed."""

    def __init__(self, kind):
        self.prefix, self.python, self.owner = [], PYTHON, None
        if kind == "root" and os.getuid():
            self.prefix = ["unshare", "--map-root-user"]
        elif kind == "ordinary" and not os.getuid():
            if python := _python_for_nobody():
                self.prefix, self.python, self.owner = _as_nobody(), python, pwd.getpwnam("nobody")
            else:
                self.prefix = ["unshare", "--map-user=4242", "--map-group=4242"]

    def give(self, folder):
        if self.owner:
            subprocess.run(["chown", "-Rh", f"{self.owner.pw_uid}:{self.owner.pw_gid}", folder])

    def sayso(self):
        paths = [path for path in sys.path if os.path.isdir(path) and path != os.getcwd()]
        libraries = [p for p in paths if not p.startswith(sys.base_prefix) or "-packages" in p]
        code = f"import sys; sys.path += {libraries!r}; from sayso.cli.main import main; main()"
        return [*self.prefix, self.python, "-I", "-c", code]


def _as_nobody():
    nobody = pwd.getpwnam("nobody")
    return ["setpriv", f"--reuid={nobody.pw_uid}", f"--regid={nobody.pw_gid}", "--clear-groups"]


@cache
def _python_for_nobody():
    import msgspec

    import sayso

    check = f"open({sayso.__file__!r}); open({msgspec.__file__!r})"
    for python in (PYTHON, "/usr/bin/python{}.{}".format(*sys.version_info)):
        tried = ["env", "-C", "/", python, "-I", "-c", check]
        if not subprocess.run([*_as_nobody(), *tried], capture_output=True).returncode:
            return python
    return None


def forget_temp_files(name):
    for path in Path("/tmp").glob(f"{name}*"):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()


def eventually(holds, seconds=30):
    deadline = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def processes_with(word):
    """The ids of the processes that have this word on their command line."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if word.encode() in (process / "cmdline").read_bytes().split(b"\0"):
                found.append(int(process.name))
    return found
