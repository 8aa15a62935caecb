"""What the gate answers, with its evidence."""

from typing import Any, Literal

import msgspec
from msgspec import Struct

from sayso.base.errors import SaysoError
from sayso.base.terms import Approval, Reason, Risk, Tier, Verdict
from sayso.core.confinement import Confinement

_LEFT_OUT_IF_EMPTY = (
    *("message", "questions", "remember", "filters_result", "id", "request"),
    *("confinement", "advice"),
)
_SHOWN_IF_SET = ("message", "id", "request", "sandbox", "advice")


class Raised(Struct, frozen=True):
    """An exception that a call matched. The target is None when it cannot be told."""

    kind: str
    target: str | None
    tier: Tier


class Question(Struct, frozen=True):
    """One part of a call that needs asking."""

    text: str
    risk: Risk
    why: tuple[str, ...]
    exceptions: tuple[Raised, ...] = ()
    sensitive: bool = False
    """It reaches outside the project, a secret, or a file that makes tools run code."""
    destinations: tuple[str, ...] = ()
    """Where on the network this part goes."""
    unmapped: str = ""
    """The tool or program that `sayso map` would make known, if that is why it is asked."""


class Proposal(Struct, frozen=True):
    """A rule that "always" would save."""

    operation: str
    match: str


class Decision(Struct):
    """The evidence is for people. An agent gets `message`, or `agent_view()`."""

    verdict: Verdict
    reason: Reason
    approval: Approval | None = None
    operation: str | None = None
    summary: str = ""
    targets: list[str] = []
    risk: Risk | None = None
    tier: Tier | None = None
    exceptions: list[str] = []
    rememberable: bool = False
    checks: list[dict[str, Any]] = []
    message: str = ""
    questions: list[Question] = []
    remember: list[Proposal] = []
    filters_result: bool = False
    """The tool's result must go through `Run.filter` before the agent sees it."""
    id: str | None = None
    request: str | None = None
    destinations: list[str] = []
    """Hosts, repositories and clusters that the call reaches. `?` is one that cannot be told."""
    sandbox: Literal["offline", "online"] | None = None
    """The level at which the caller must confine the command."""
    confinement: Confinement | None = None
    """The limits of that level."""
    advice: str = ""
    """For the agent, beside `message`."""

    @property
    def allowed(self) -> bool:
        return self.verdict is Verdict.ALLOW

    def __bool__(self) -> bool:
        """So that `if run.authorize(...)` cannot run a refused call."""
        return self.allowed

    def to_dict(self) -> dict[str, Any]:
        fields: dict[str, Any] = msgspec.to_builtins(self)
        for optional in _LEFT_OUT_IF_EMPTY:
            if not fields[optional]:
                del fields[optional]
        return fields

    def agent_view(self) -> dict[str, Any]:
        """Nothing here shows whether a target exists or who is related to it."""
        view = {
            "verdict": str(self.verdict),
            "reason": str(self.reason),
            "tier": self.tier and str(self.tier),
            "exceptions": [*self.exceptions],
        }
        return view | {key: value for key in _SHOWN_IF_SET if (value := getattr(self, key))}


class Denied(SaysoError):
    """A call did not run. Its text is safe to give to the agent."""

    def __init__(self, decision: Decision) -> None:
        super().__init__(decision)
        self.decision = decision

    def __str__(self) -> str:
        return self.decision.message


def failure(tool: str, cause: object) -> Decision:
    """The answer when the gate itself cannot work."""
    return Decision(
        Verdict.DENY,
        Reason.ERROR,
        summary=tool,
        checks=[{"step": "gate", "ok": False, "detail": str(cause)}],
        message="Sayso could not decide and record this call, so it did not run. Tell the user.",
    )
