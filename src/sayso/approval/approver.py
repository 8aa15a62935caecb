"""The contract between the gate and whatever puts a question to a person."""

from collections.abc import Awaitable, Callable
from typing import Any, Literal, Protocol

from msgspec import Struct

from sayso.base.terms import Risk, Tier
from sayso.core.decision import Proposal, Question


class ApprovalRequest(Struct, frozen=True, kw_only=True):
    """What a person is shown. Never pass it to an agent: it holds the phrase."""

    id: str
    summary: str
    details: str
    user: str
    agent: str
    project: str
    tool: str
    cwd: str
    risk: Risk | None
    tier: Tier
    questions: list[Question]
    reason: str
    remember: list[Proposal]
    expires: float
    escalated: bool = False
    takes_passkey: bool = False
    """It is of the high tier, and a passkey in the web inbox can approve it."""
    phrase: str | None = None
    """What the person must type, at the low and medium tiers."""
    asked_of: str = ""
    """Whom the policy names to answer, in words. Empty if the user does."""
    needed: int = 1
    """How many different people must say yes. An approver is asked once for each."""
    approved_by: list[str] = []
    """Those who have said yes so far, if it needs several."""
    progress: str = ""
    """Those two in words. Empty if one answer settles it."""

    @property
    def rememberable(self) -> bool:
        return bool(self.remember)

    def __repr__(self) -> str:
        return (
            f"ApprovalRequest(id={self.id!r}, summary={self.summary!r}, tier={self.tier.value!r})"
        )


class Answer(Struct, frozen=True):
    """`by` names the person, if it is not the run's own user."""

    choice: Literal["once", "always", "no", "phrase"]
    text: str = ""
    by: str | None = None
    timed_out: bool = False
    """A no that nobody gave: the time for an answer ran out."""

    @classmethod
    def once(cls, *, by: str | None = None) -> "Answer":
        return cls("once", by=by)

    @classmethod
    def always(cls, *, by: str | None = None) -> "Answer":
        return cls("always", by=by)

    @classmethod
    def no(cls, reason: str = "", *, by: str | None = None) -> "Answer":
        return cls("no", reason, by)

    @classmethod
    def confirm(cls, typed: str, *, by: str | None = None) -> "Answer":
        """What the person typed when shown the phrase."""
        return cls("phrase", typed, by)

    def __bool__(self) -> bool:
        return self.choice != "no"


Reply = Answer | str | bool


class Decider(Protocol):
    def decide(self, request: ApprovalRequest, /) -> Reply | Awaitable[Reply]: ...


Approver = Decider | Callable[[ApprovalRequest], Reply | Awaitable[Reply]]


def as_answer(reply: Any) -> Answer:
    """Anything that is not clearly a yes is a no."""
    if isinstance(reply, Answer):
        return reply
    if reply is True or reply == "once":
        return Answer.once()
    if reply == "always":
        return Answer.always()
    if isinstance(reply, str) and reply.strip().startswith("CONFIRM"):
        return Answer.confirm(reply)
    return Answer.no()
