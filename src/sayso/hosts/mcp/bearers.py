"""Tells who an HTTP client is from its bearer: a run's token, or a user's access token."""

import asyncio
import hashlib
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from msgspec import Struct

from sayso.base.errors import RefusedError, SaysoError
from sayso.gate.library.adapters import RunAdapter, backend_of
from sayso.gate.library.gate import Gate
from sayso.gate.library.run import Run
from sayso.gate.sign_on.settings import required_scopes

_RUN_TOKEN = "sayso_run_"
_SIGN_ON_THREADS = 16


class Caller(Struct, frozen=True):
    identity: str
    """Whom a session belongs to. It stays the same when an access token is refreshed."""
    run: Run


class Bearers:
    def __init__(self, gate: Gate, agent: str | None, issuer: str | None) -> None:
        """A user's access token, which clients get from `issuer`, starts a run for `agent`."""
        self.issuer = issuer if agent else None
        self.scopes = required_scopes() if self.issuer else []
        self._gate = gate
        self._agent = agent
        self._started: dict[bytes, Run] = {}
        self._starting: dict[bytes, threading.Lock] = {}
        self._lock = threading.Lock()
        self._signing_on = ThreadPoolExecutor(_SIGN_ON_THREADS, "sayso-sign-on")

    async def caller(self, bearer: str) -> Caller:
        """Raises RefusedError for a bearer that stands for no live run."""
        if bearer.startswith(_RUN_TOKEN):
            run = await asyncio.to_thread(self._attach, bearer)
            return Caller(f"run {run.id}", run)
        key = hashlib.sha256(bearer.encode()).digest()
        started = self._started.get(key)
        if started is None or time.time() >= started.expires:
            # On threads of its own, so that a silent provider holds up only those who need it.
            started = await asyncio.wrap_future(self._signing_on.submit(self._start, key, bearer))
        run = await asyncio.to_thread(self._attach, started.token)
        return Caller(f"user {run.user}", run)

    def gate_answers(self) -> bool:
        """Only a policy that loads and a store in reach can say that a token is nobody's."""
        try:
            backend_of(self._gate).is_leader("")
            self._gate.attach(_RUN_TOKEN)
        except SaysoError as error:
            return isinstance(error, RefusedError)
        return False

    def close(self) -> None:
        with suppress(SaysoError):  # they expire by themselves
            for run in self._started.values():
                run.end()

    def _attach(self, token: str) -> Run:
        """Looked up for every request, so that a run that has ended opens nothing."""
        run = self._gate.attach(token)
        if not RunAdapter(run).live:
            raise RefusedError("the run is over")
        return run

    def _start(self, key: bytes, access_token: str) -> Run:
        if self._agent is None:
            raise RefusedError("the bearer is not a run's token")
        with self._lock:
            now = time.time()
            self._started = {k: run for k, run in self._started.items() if now < run.expires}
            starting = self._starting.setdefault(key, threading.Lock())
        try:
            with starting:  # a client's first requests come together, and should share one run
                run = self._started.get(key)
                run = run or self._gate.start_with_token(access_token, self._agent)
                with self._lock:
                    self._started[key] = run
                return run
        finally:
            self._starting.pop(key, None)
