"""A call that the gate has allowed, from then until its outcome is recorded."""

import math
import threading
import time

from msgspec.structs import replace

from sayso.base.terms import Verdict
from sayso.core.call import Call
from sayso.core.decision import Decision
from sayso.gate.library.adapters import RunAdapter
from sayso.gate.library.run import Run
from sayso.hosts.mcp.messages import Message, part

# A server never confirms a cancellation, so a call is taken to go on for this long after one.
WINDING_DOWN = 60.0


def foresee(run: Run, call: Call) -> Decision:
    """A dry run, for what is shown or kept up. It starts nothing."""
    return RunAdapter(run).check(call)


class Admitted:
    def __init__(self, run: Run, call: Call, decision: Decision) -> None:
        self.run = run
        self.call = call
        self.decision = decision
        self._runs_until = math.inf
        self._unrecorded = threading.Lock()

    @property
    def filtered(self) -> bool:
        return self.decision.filters_result

    @property
    def running(self) -> bool:
        return time.monotonic() < self._runs_until

    def stopped(self) -> None:
        """The server has said that the call is over, or never had it."""
        self._runs_until = -math.inf

    def finish(self, failure: str | None) -> None:
        """The first outcome is the one recorded."""
        if self._unrecorded.acquire(blocking=False):
            self._runs_until = min(self._runs_until, time.monotonic() + WINDING_DOWN)
            self.run.finish(self.decision, failure)

    def answered(self, body: Message) -> None:
        """Only the kind of a failure is recorded, since its text may hold the tool's data."""
        self.stopped()
        if "error" in body:
            code = part(body, "error").get("code")
            self.finish(f"protocol error {code}" if type(code) is int else "protocol error")
        else:
            self.finish("tool error" if part(body, "result").get("isError") else None)

    def still_covered(self, run: Run) -> bool:
        """Whether the call, decided now, needs nothing that it was not given at first."""
        first, now = self.decision, foresee(run, replace(self.call, counted=True))
        if _substance(now) != _substance(first):
            return False
        # An allowed call has a tier only if it was asked about, and so was answered.
        answered = (now.tier, now.questions) == (first.tier, first.questions)
        return now.allowed or (now.verdict is Verdict.ASK and answered)


def _substance(decision: Decision) -> object:
    return decision.targets, decision.risk, decision.exceptions, decision.filters_result
