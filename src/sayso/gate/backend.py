"""What the library needs from a gate, whether it is in this process or on a server."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Protocol

from msgspec import Struct

from sayso.approval.approver import Answer, ApprovalRequest
from sayso.base.terms import Tier
from sayso.core.call import Call, CallKind, RunState
from sayso.core.decision import Decision, Raised
from sayso.relations.relationship import Relationship

if TYPE_CHECKING:
    from sayso.relations.listing import Listing, Page

Definitions = dict[str, str] | None
"""For each MCP tool's name, the digest that `Call.definition` would hold."""


class RunSpec(Struct, frozen=True, kw_only=True):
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


class RunHandle:
    """A hold on a run. The backend keeps `run` fresh."""

    __slots__ = ("run", "stamp", "token")

    def __init__(self, run: RunState, token: str = "") -> None:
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
    def start(self, start: RunSpec, parent: RunHandle | None = None) -> RunHandle: ...

    def is_leader(self, agent: str) -> bool: ...

    def attach(self, token: str) -> RunHandle: ...

    def end(self, handle: RunHandle) -> None: ...

    def check(self, handle: RunHandle, call: Call) -> Decision:
        """Never raises: whatever breaks is a denial."""

    def authorize(self, handle: RunHandle, call: Call) -> Decision:
        """Never raises, and never waits for a person."""

    def usable(
        self, handle: RunHandle, names: list[str], kind: CallKind, definitions: Definitions = None
    ) -> list[str]: ...

    def finish(self, handle: RunHandle, decision_id: str, error: str | None) -> None:
        """Raises RefusedError unless the decision allowed a call of this run."""

    def offer_dialog(self, handle: RunHandle, call: Call, decision: Decision) -> bool:
        """Whether a host's own dialog may answer this `ask`. Never so on a server."""

    def finish_dialog(
        self, handle: RunHandle, decision_id: str, host: str, error: str | None
    ) -> None: ...

    def filter(self, handle: RunHandle, decision_id: str, result: Any) -> Any:
        """Raises a SaysoError when the result must be withheld."""

    def visible(self, handle: RunHandle, type: str, relation: str, page: Page) -> Listing: ...

    def attended(self, handle: RunHandle) -> bool:
        """Whether somebody has an inbox open."""

    def wait(self, handle: RunHandle, request: str, timeout: float) -> bool:
        """True as soon as the request is no longer open, or the run is over."""

    def show(self, handle: RunHandle, request: str) -> ApprovalRequest:
        """For the application's own approver. Only a gate in this process has one."""

    def answer(self, handle: RunHandle, request: str, answer: Answer) -> None: ...

    def request_exception(
        self, handle: RunHandle, kind: str, target: str, reason: str
    ) -> ExceptionRequest: ...

    def exception_is_open(
        self, handle: RunHandle, kind: str, target: str, agent: str | None
    ) -> bool: ...

    def exception_requests(self, handle: RunHandle) -> list[ExceptionRequest]: ...

    def approve_exception(self, handle: RunHandle, request: str) -> ExceptionRequest: ...

    def escalate_exception(
        self, handle: RunHandle, request: str, reason: str
    ) -> ExceptionRequest: ...

    def close(self) -> None: ...
