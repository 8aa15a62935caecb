"""What a way in needs beyond the public API. Only this package touches a run's private parts."""

import time
from typing import Any

from sayso.approval.approver import Answer
from sayso.core.call import Call, CallKind
from sayso.core.decision import Decision
from sayso.gate.backend import Backend, Definitions, ExceptionRequest, RunHandle, RunSpec
from sayso.gate.library.asking import Asking
from sayso.gate.library.gate import Gate
from sayso.gate.library.run import Run


class RunAdapter:
    """A run that takes whole calls, and never waits for a person by itself."""

    __slots__ = ("_backend", "_run", "handle")

    def __init__(self, run: Run) -> None:
        self._run = run
        self._backend = run._backend
        self.handle: RunHandle = run._handle

    @property
    def has_approver(self) -> bool:
        return self._run._gate._approver is not None

    @property
    def live(self) -> bool:
        """As far as this process has heard. Only a decision looks at the store."""
        return self.handle.run.live(time.time())

    def call(self, tool: str, args: Any, cwd: str | None = None) -> Call:
        return self._run._call(tool, args, None, cwd, None)

    def check(self, call: Call) -> Decision:
        return self._backend.check(self.handle, call)

    def authorize(self, call: Call) -> Decision:
        return self._backend.authorize(self.handle, call)

    def usable(
        self, names: list[str], kind: CallKind, definitions: Definitions = None
    ) -> list[str]:
        return self._backend.usable(self.handle, names, kind, definitions)

    def asking(self) -> Asking:
        """Waits for an answer as the gate was set up to."""
        return self._run._asking(None)

    def answer(self, request: str, answer: Answer) -> None:
        self._backend.answer(self.handle, request, answer)

    def exception_requests(self) -> list[ExceptionRequest]:
        return self._backend.exception_requests(self.handle)

    def approve_exception(self, request: str) -> ExceptionRequest:
        return self._backend.approve_exception(self.handle, request)

    def escalate_exception(self, request: str, reason: str) -> ExceptionRequest:
        return self._backend.escalate_exception(self.handle, request, reason)


def backend_of(gate: Gate) -> Backend:
    return gate._backend


def unowned_run(gate: Gate, wanted: RunSpec) -> Run:
    """Leaving a `with` block on it does not end it."""
    return Run(gate, gate._backend.start(wanted), owned=False, cwd=wanted.cwd)
