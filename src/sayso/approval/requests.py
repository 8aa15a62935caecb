"""A request for a person's answer, and the states that it can pass through."""

import unicodedata
from enum import StrEnum

from msgspec import Struct

from sayso.base.errors import RefusedError
from sayso.base.terms import Approval, Risk, Tier
from sayso.core.decision import Proposal, Question, Raised
from sayso.policy.compiled import Approvers
from sayso.relations.relationship import Relationship


class State(StrEnum):
    OPEN = "open"
    APPROVED = "approved"
    REJECTED = "rejected"
    PERSON_MUST_RUN = "person_must_run"
    EXPIRED = "expired"


# An answer is final. Whether the agent has had it yet is `Request.spent`.
_TRANSITIONS = {
    State.OPEN: {State.APPROVED, State.REJECTED, State.PERSON_MUST_RUN, State.EXPIRED},
}


class Person(Struct, frozen=True):
    """Somebody on a human channel: `terminal`, `approver` or `web`."""

    name: str
    channel: str
    relationships: tuple[Relationship, ...] = ()

    @property
    def owns_state(self) -> bool:
        """They run the gate itself, so its users' names are theirs to answer for."""
        return self.channel != "web"


class Yes(Struct, frozen=True):
    """One person's, to a request that needs several."""

    name: str
    channel: str
    at: float
    passkey: bool = False
    relationships: tuple[Relationship, ...] = ()


def name_key(name: str) -> str:
    """The same for spellings that may be one person's, who must not count as two."""
    return unicodedata.normalize("NFKC", name).strip().casefold()


class Challenge(Struct, frozen=True):
    """The phrase last shown, as a keyed hash."""

    digest: str
    expires: float


class Effects(Struct, frozen=True, omit_defaults=True):
    """What a call uses up or leaves behind once it is allowed."""

    rules: tuple[str, ...] = ()
    openings: tuple[str, ...] = ()
    """The requests that opened the exceptions which it relies on."""
    branches: tuple[str, ...] = ()


class Request(Struct, kw_only=True):
    """It holds what answering needs from the policy, so it can be answered from any folder."""

    id: str
    project: str
    policy_file: str
    binding: str
    user: str
    agent: str
    run: str
    """The top of the requester's tree of runs."""
    askers: frozenset[str]
    """The requesting agent, and every agent above it."""
    summary: str
    risk: Risk | None
    tier: Tier
    questions: list[Question]
    created: float
    expires: float
    lifetime: float
    lasts: dict[str, float] = {}
    asked: frozenset[str] = frozenset()
    """A digest of each exception that it puts to the person."""
    person_only: bool = False
    approvers: list[Approvers] = []
    subjects: list[str] = []
    """The targets to which an approver needs a relation."""
    named: bool = False
    """An exception requested by name rather than raised by a call."""
    reason: str = ""
    """The requester's own words."""
    tool: str = ""
    details: str = ""
    """The whole command, diff or arguments, with secrets masked."""
    cwd: str = ""
    remember: list[Proposal] = []
    replaces: dict[str, str] = {}
    """If it can be remembered: a digest of each file on this machine that it would overwrite."""
    state: State = State.OPEN
    spent: bool = False
    escalated: bool = False
    challenge: Challenge | None = None
    by: str = ""
    approval: Approval = Approval.HUMAN
    grant: str | None = None
    note: str = ""
    passkey: bool = False
    effects: Effects = Effects()
    """For a yes in a host's dialog, after which the call is not decided again."""
    asker: str = ""
    """The run that asked last."""
    policy_source: str = ""
    """`file` or `accepted`: which text of the policy it was opened under."""
    ending: str = ""
    """Why it closed with no answer: `rule`, `dialog` or `timeout`."""
    yeses: list[Yes] = []
    """Those that count so far, if it needs several people."""
    challenges: dict[str, Challenge] = {}
    """In place of `challenge` if it needs several people, who may all be typing at once."""
    unanswerable: bool = False
    """When it was last asked for, too few people had the right to answer it."""

    @property
    def needed(self) -> int:
        """How many different people must say yes."""
        return max((named.count for named in self.approvers), default=1)

    @property
    def approved_by(self) -> list[str]:
        return [yes.name for yes in self.yeses]

    @property
    def progress(self) -> str:
        """For people. Empty if one answer settles it."""
        if self.needed == 1:
            return ""
        names, left = self.approved_by, self.needed - len(self.yeses)
        said = f"{_listed(names)} {'has' if len(names) == 1 else 'have'} said yes"
        so_far = f"{said}; {left} more to go" if left else said
        return f"Needs {self.needed} people. {so_far if names else 'Nobody has answered yet'}."

    @property
    def asked_of(self) -> str:
        """Such as "2 people in the role `finance`, other than dana". Empty if none are named."""
        if not self.approvers:
            return ""
        who = "somebody" if self.needed == 1 else f"{self.needed} people"
        kinds = ", and also ".join(dict.fromkeys(map(self._described, self.approvers)))
        others = "" if all(named.own for named in self.approvers) else f", other than {self.user}"
        return f"{who} {kinds}{others}"

    def _described(self, named: Approvers) -> str:
        targets = ", ".join(self.subjects) if 0 < len(self.subjects) <= 3 else "every target"
        role = named.role and f"in the role `{named.role}`"
        related = named.relation and f"with the relation `{named.relation}` to {targets}"
        return " or ".join(filter(None, (role, related)))

    def has_yes_from(self, name: str) -> bool:
        return name_key(name) in map(name_key, self.approved_by)

    def everybody_who_approved(self) -> str:
        return _listed(self.approved_by)

    @property
    def exceptions(self) -> list[Raised]:
        return list(dict.fromkeys(each for q in self.questions for each in q.exceptions))

    def state_at(self, now: float) -> State:
        return State.EXPIRED if self.state is State.OPEN and now >= self.expires else self.state

    def went_unanswered(self, now: float) -> bool:
        """One that a rule or a host's dialog closed did not."""
        return self.state_at(now) is State.EXPIRED and self.ending in ("", "timeout")

    def move_to(self, state: State) -> None:
        if state not in _TRANSITIONS.get(self.state, ()):
            raise RefusedError(f"the request {self.id} is already {self.state}")
        self.state, self.challenge, self.challenges = state, None, {}


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))
