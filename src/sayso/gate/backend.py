"""What the library needs from a gate, whether it is in this process or on a server."""

from typing import Any, Protocol

from msgspec import Struct

from sayso.approval.approver import Answer, ApprovalRequest
from sayso.base.terms import Tier
from sayso.core.call import Call, CallKind, Delegation
from sayso.core.decision import Decision, Raised
from sayso.relations.relationship import Relationship


class Start(Struct, frozen=True, kw_only=True):
    """A run that somebody wants. A child takes its user, context and root from its parent."""

    user: str = ""
    agent: str = ""
    scope: tuple[str, ...] | None = None
    lifetime: float | None = None
    context: dict[str, Any] = {}
    cwd: str | None = None
    root: str | None = None
    """The project's folder, when the caller's machine is not this one."""
    by: str | None = None
    """What vouched for the user, for the record."""
    relationships: tuple[Relationship, ...] = ()
    label: str | None = None
    """Names the host session or subagent that the run stands for."""
    stored: bool = True
    """False for a user and agent named for a single command, with no token."""


class Handle:
    """A hold on a run. The backend keeps `run` fresh."""

    __slots__ = ("run", "stamp", "token")

    def __init__(self, run: Delegation, token: str = "") -> None:
        self.run = run
        self.token = token
        self.stamp: object = self


class ExceptionRequest(Struct, frozen=True):
    """What an agent may know of a request for an exception."""

    request: str
    state: str
    user: str
    agent: str
    tier: Tier
    exceptions: list[Raised]
    summary: str
    reason: str
    expires: str
    escalated: bool
    message: str = ""


class Backend(Protocol):
    def start(self, start: Start, parent: Handle | None = None) -> Handle: ...

    def is_leader(self, agent: str) -> bool: ...

    def attach(self, token: str) -> Handle: ...

    def end(self, handle: Handle) -> None: ...

    def check(self, handle: Handle, call: Call) -> Decision:
        """Never raises: whatever breaks is a denial."""

    def authorize(self, handle: Handle, call: Call) -> Decision:
        """Never raises, and never waits for a person."""

    def usable(self, handle: Handle, names: list[str], kind: CallKind) -> list[str]: ...

    def finish(self, handle: Handle, decision_id: str, error: str | None) -> None: ...

    def filter(self, handle: Handle, decision_id: str, result: Any) -> Any:
        """Raises a SaysoError when the result must be withheld."""

    def attended(self, handle: Handle) -> bool:
        """Whether somebody has an inbox open."""

    def wait(self, handle: Handle, request: str, timeout: float) -> bool:
        """True as soon as the request is no longer open, or the run is over."""

    def show(self, handle: Handle, request: str) -> ApprovalRequest:
        """For the application's own approver. Only a gate in this process has one."""

    def answer(self, handle: Handle, request: str, answer: Answer) -> None: ...

    def request_exception(
        self, handle: Handle, kind: str, target: str, reason: str
    ) -> ExceptionRequest: ...

    def exception_is_open(
        self, handle: Handle, kind: str, target: str, agent: str | None
    ) -> bool: ...

    def exception_requests(self, handle: Handle) -> list[ExceptionRequest]: ...

    def approve_exception(self, handle: Handle, request: str) -> ExceptionRequest: ...

    def escalate_exception(self, handle: Handle, request: str, reason: str) -> ExceptionRequest: ...

    def close(self) -> None: ...
