"""Tells who an HTTP client is from its bearer: a run's token, or a user's access token."""

import hashlib
import threading
import time
from contextlib import suppress

from msgspec import Struct

from sayso.base.errors import RefusedError, SaysoError
from sayso.gate.library.adapters import RunAdapter
from sayso.gate.library.gate import Gate
from sayso.gate.library.run import Run

_RUN_TOKEN = "sayso_run_"


class Caller(Struct, frozen=True):
    identity: str
    """Whom a session belongs to. It stays the same when an access token is refreshed."""
    run: Run


class Bearers:
    def __init__(self, gate: Gate, agent: str | None, issuer: str | None) -> None:
        """A user's access token, which clients get from `issuer`, starts a run for `agent`."""
        self.issuer = issuer if agent else None
        self._gate = gate
        self._agent = agent
        self._started: dict[bytes, Run] = {}
        self._lock = threading.Lock()

    def caller(self, bearer: str) -> Caller:
        """Raises RefusedError for a bearer that stands for no live run."""
        if bearer.startswith(_RUN_TOKEN):
            run = self._attach(bearer)
            return Caller(f"run {run.id}", run)
        run = self._attach(self._run_for(bearer).token)
        return Caller(f"user {run.user}", run)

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

    def _run_for(self, access_token: str) -> Run:
        if self._agent is None:
            raise RefusedError("the bearer is not a run's token")
        key = hashlib.sha256(access_token.encode()).digest()
        if (run := self._started.get(key)) and time.time() < run.expires:
            return run
        with self._lock:  # a client's first requests come together, and should share one run
            now = time.time()
            self._started = {k: run for k, run in self._started.items() if now < run.expires}
            if key not in self._started:
                self._started[key] = self._gate.start_with_token(access_token, self._agent)
            return self._started[key]
