"""A real `sayso serve` process on a free loopback port."""

import json
import os
import select
import subprocess
import tempfile
import time
from contextlib import contextmanager

import httpx

from sayso import Gate
from sayso.gate.admin.keys import make_key
from tests.workspace import PERSON, SAYSO

DEADLINE = 90


def plain_client(address, **options):
    """There is no TLS to verify, and loading certificates is slow."""
    return httpx.Client(
        base_url=address, timeout=DEADLINE, trust_env=False, verify=False, **options
    )


class Server:
    """`url` is its public URL, and `address` is where it really listens."""

    def __init__(self, workspace, *options, env=None, port=0):
        self.workspace = workspace
        self.env = env or {}
        self._log = tempfile.TemporaryFile("a+")  # noqa: SIM115 (closed by `stop`)
        self.process = subprocess.Popen(
            [*SAYSO, "serve", "--json", "--port", str(port), *map(str, options)],
            cwd=workspace.folder,
            env=os.environ | {"SAYSO_HOME": str(workspace.home)} | self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=self._log,
        )
        spoke = select.select([self.process.stdout], [], [], DEADLINE)[0]
        facts = json.loads(self.process.stdout.readline() or "{}") if spoke else {}
        if "url" not in facts:
            self.kill()
            raise AssertionError(f"the server did not start:\n{self.log()}")
        self.url, self.port = facts["url"], facts["port"]
        self.address = f"http://127.0.0.1:{self.port}"
        # Its socket is listening already, so a first request waits in the queue.
        self.http = plain_client(self.address)

    def key(self, name=None, **limits):
        """A new application key, made in the store that this process's environment names."""
        name = name or f"app-{os.urandom(4).hex()}"
        return make_key(self.workspace.project(), name, PERSON, **limits)[1]

    def gate(self, key=None, wait=0):
        return Gate.connect(self.address, key=key or self.key(), wait=wait)

    def call(self, route, bearer, body=None, **headers):
        """`route` is a method and a path."""
        headers = {"authorization": f"Bearer {bearer}", **headers}
        return self.http.request(*route.split(), json=body, headers=headers)

    def log(self):
        """Its standard error so far."""
        self._log.seek(0)
        return self._log.read()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.http.close()
        self.process.terminate()
        try:
            self.process.wait(20)
        finally:
            self.kill()
            self.process.stdout.close()
            self._log.close()


@contextmanager
def serving(workspace, *options, env=None, port=0):
    server = Server(workspace, *options, env=env, port=port)
    try:
        yield server
    finally:
        server.stop()


def eventually(probe):
    """The first true value that `probe` gives."""
    deadline = time.monotonic() + DEADLINE
    while not (found := probe()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.05)
    return found
