"""What a client and a server say to each other. The docstrings go into /openapi.json."""

from datetime import UTC, datetime
from operator import attrgetter
from typing import Annotated, Any

from msgspec import Meta, Struct

from sayso.base.terms import Mode
from sayso.core.call import Call, CallKind, RunState
from sayso.core.decision import Decision
from sayso.gate.remote.machine_questions import Ask
from sayso.relations.relationship import Relationship

KEY_HEADER = "Sayso-Key"
LONGEST_WAIT = 30.0

_NO_NUL = r"^[^\x00]*$"
Name = Annotated[str, Meta(min_length=1, max_length=256, pattern=_NO_NUL)]
Text = Annotated[str, Meta(max_length=8192, pattern=_NO_NUL)]
Path = Annotated[str, Meta(max_length=8192, pattern=r"^/[^\x00]*$")]


class Body(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """A misspelt limit must not start a wider run, so unknown keys are refused."""


class NewChild(Body, frozen=True, kw_only=True):
    """`lifetime` is in seconds. A `label` marks a host's session, which is never a leader."""

    agent: Name | None = None
    scope: Annotated[tuple[Name, ...], Meta(max_length=1000)] | None = None
    lifetime: Annotated[float, Meta(gt=0)] | None = None
    label: Text | None = None


class NewUserRun(NewChild, frozen=True, kw_only=True):
    """`root` is the project's folder on the caller's machine. Without it, every path is outside."""

    agent: Name
    root: Path | None = None


class NewRun(NewUserRun, frozen=True, kw_only=True):
    """`context` is what conditions see. `root` is the project's folder on the caller's machine."""

    user: Name
    context: dict[str, Any] = {}


class RunId(Body, frozen=True):
    id: Name


class RunView(Struct, frozen=True):
    """`token` is given once, when the run starts."""

    id: str
    user: str
    agent: str
    root: str
    expires: datetime
    ended: bool
    leader: bool
    parent: str | None
    token: str | None


def view_of(run: RunState, token: str | None = None) -> RunView:
    expires = datetime.fromtimestamp(run.expires, UTC)
    parent = run.ancestors[-1].run if run.ancestors else None
    who = run.id, run.user, run.agent
    return RunView(*who, run.root, expires, run.ended, run.leader, parent, token)


class MachineQuestion(Body, frozen=True):
    """Something that the decision must know about the caller's file system."""

    ask: Ask
    of: tuple[str, ...] = ()


class MachineAnswer(MachineQuestion, frozen=True):
    answer: Any = None
    error: Text | None = None


class ToolCall(Body, frozen=True):
    """`mode` only tightens, except in a dry run. So does `host_mode`, unless a key comes too."""

    tool: Text
    args: Any = {}
    cwd: Text | None = None
    mode: Mode | None = None
    host_mode: Mode | None = None
    kind: CallKind = "tool"
    absolute_paths: bool = False
    resumes: Name | None = None
    sandbox: bool = False
    search: tuple[Text, ...] = ()
    definition: Name | None = None
    counted: bool = False
    machine: list[MachineAnswer] = []
    traceparent: Text | None = None


_CALL_FIELDS = attrgetter(*Call.__struct_fields__)


def call_of(body: ToolCall) -> Call:
    return Call(*_CALL_FIELDS(body))


class Ruling(Decision):
    """Run the tool only on `allow`. With `machine_questions`, answer them and send it again."""

    machine_questions: list[MachineQuestion] = []  # noqa: RUF012 (a struct copies it)


class Offer(Body, frozen=True):
    names: Annotated[list[Text], Meta(max_length=10_000)]
    kind: CallKind = "tool"
    definitions: dict[str, Name] | None = None


class Outcome(Body, frozen=True):
    decision: Name
    error: Text | None = None


class ToolResult(Body, frozen=True):
    decision: Name
    result: Any


class Filtered(Struct, frozen=True):
    result: Any


class Wait(Body, frozen=True):
    request: Name
    timeout: Annotated[float, Meta(ge=0, le=LONGEST_WAIT)] = 0


class Settled(Struct, frozen=True):
    settled: bool


class Attended(Struct, frozen=True):
    attended: bool


class WantedException(Body, frozen=True):
    kind: Name
    target: Text
    reason: Text = ""


class ClaimedException(Body, frozen=True):
    kind: Name
    target: Text
    agent: Name | None = None


class Opened(Struct, frozen=True):
    open: bool


class RequestId(Body, frozen=True):
    request: Name


class Escalation(RequestId, frozen=True):
    reason: Text = ""


class Leaders(Struct, frozen=True):
    leaders: list[str]


class Row(Body, frozen=True):
    """A relationship, such as user `user:dana`, relation `head`, object `org:eng`."""

    user: Text
    relation: Name
    object: Text
    condition: Name | None = None
    context: dict[str, Any] | None = None

    def relationship(self) -> Relationship:
        return Relationship(self.user, self.relation, self.object, self.condition, self.context)


class RowEdit(Body, frozen=True):
    """All or nothing. A removal takes the row from every source, and comes before the additions."""

    add: list[Row] = []
    remove: list[Row] = []
    source: Name = "manual"


class RowSync(Body, frozen=True):
    """All of one source's rows. A suspiciously large removal is refused without `force`."""

    source: Name
    relationships: list[Row]
    force: bool = False
    dry_run: bool = False


class RowCounts(Struct, frozen=True):
    added: int
    removed: int
    unchanged: int


class Done(Struct, frozen=True):
    pass


class Failure(Struct, frozen=True):
    """`reason` is `stopped` for a run that the stop switch keeps from starting."""

    error: str
    reason: str = ""
