"""What administrators, auditors and their tools say to a server. See also `wire`."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from sayso.base.clock import timestamp
from sayso.base.terms import Mode
from sayso.gate.remote.wire import Body, Name, Text
from sayso.store.filters import Filter
from sayso.store.keys import Key, Purpose
from sayso.store.stops import Stop

LONGEST_PAGE = 1000

Number = Annotated[int, Meta(ge=0, le=2**53)]
Limit = Annotated[int, Meta(ge=1, le=LONGEST_PAGE)]
Moment = Annotated[datetime, Meta(tz=True)]
Names = Annotated[tuple[Name, ...], Meta(max_length=1000)]


class RecordQuery(Body, frozen=True, kw_only=True):
    user: Name | None = None
    agent: Name | None = None
    target: Text | None = None
    verdict: Literal["allow", "ask", "deny"] | None = None
    event: Annotated[tuple[Name, ...], Meta(max_length=50)] = ()
    since: Moment | None = None
    until: Moment | None = None
    after: Number = 0
    limit: Limit = LONGEST_PAGE

    def filter(self) -> Filter:
        since, until = (each.timestamp() if each else None for each in (self.since, self.until))
        named: dict[str, Any] = {
            n: getattr(self, n) for n in ("user", "agent", "target", "verdict")
        }
        return Filter(**named, events=self.event, since=since, until=until, after=self.after)


class LatestQuery(RecordQuery, frozen=True, kw_only=True):
    before: Number | None = None


class RecordId(Body, frozen=True):
    id: Name


class Records(Struct, frozen=True):
    """Ask again with `after` set to `next`. `more` says that there is more already."""

    records: list[dict[str, Any]]
    next: int
    more: bool


class Checkpoints(Body, frozen=True):
    checkpoints: tuple[Text, ...] = ()


class CheckpointView(Struct, frozen=True):
    checkpoint: str
    seq: int
    hash: str


class RowQuery(Body, frozen=True):
    user: Text | None = None
    relation: Name | None = None
    object: Text | None = None
    source: Name | None = None


class NewRule(Body, frozen=True):
    """For the caller alone. Give `operation` and `match`, or the `record` of a call that asked."""

    operation: Name | None = None
    match: Text | None = None
    record: Name | None = None
    agent: Name | None = None
    expires: Text | None = None


class RuleList(Body, frozen=True):
    """The `rules` of a rule file."""

    rules: Annotated[list[dict[str, Any]], Meta(max_length=1000)]


class NewGrant(Body, frozen=True):
    """`expires` is in seconds since 1970."""

    agent: Name
    kinds: Names
    target: Text
    expires: Annotated[float, Meta(ge=0, le=1e11)]


class NewMode(Body, frozen=True):
    """Null hands the choice back to the host and the policy."""

    mode: Mode | None


class AdviceQuery(Body, frozen=True):
    """A rule counts as unused after `unused` seconds."""

    since: Moment | None = None
    unused: Annotated[float, Meta(ge=0)] = 30 * 86400
    limit: Limit = 20


class NewKey(Body, frozen=True):
    """`lifetime` is in seconds."""

    name: Name
    can: tuple[Purpose, ...] = ()
    sources: Names = ()
    users: Names = ()
    agents: Names = ()
    leaders: bool = False
    lifetime: Annotated[float, Meta(gt=0, le=1e10)] | None = None


class KeyName(Body, frozen=True):
    name: Name


class Rotation(Body, frozen=True):
    """Without a `name`, the caller's own key. The old secret works for `overlap` seconds more."""

    name: Name | None = None
    overlap: Annotated[float, Meta(ge=0)] = 3600


class KeyView(Struct, frozen=True, omit_defaults=True):
    """`key` is the secret, given once. `retires` is set on one that has been rotated out."""

    name: str
    can: tuple[str, ...]
    sources: tuple[str, ...]
    users: tuple[str, ...]
    agents: tuple[str, ...]
    leaders: bool
    created_by: str
    created_at: str
    expires: str | None
    retires: str | None
    key: str | None = None


class Revoked(Struct, frozen=True):
    revoked: str
    runs_ended: int


class StopTarget(Body, frozen=True):
    """Exactly one of `user`, `agent` and `all`."""

    user: Name | None = None
    agent: Name | None = None
    all: bool = False


class NewStop(StopTarget, frozen=True):
    """Exactly one of `user`, `agent` and `all`."""

    note: Text = ""


class StopView(Struct, frozen=True):
    """With neither a `user` nor an `agent`, everything is stopped."""

    user: str | None
    agent: str | None
    by: str
    since: str
    note: str


class Stopped(Struct, frozen=True):
    runs_ended: int


def query_of(wanted: Filter) -> dict[str, Any]:
    """The parameters of a `RecordQuery`."""
    moments = {"since": wanted.since, "until": wanted.until}
    times = {n: datetime.fromtimestamp(t, UTC).isoformat() for n, t in moments.items() if t}
    named = {n: getattr(wanted, n) for n in ("user", "agent", "target", "verdict", "after")}
    return named | times | {"event": wanted.events}


def key_view(key: Key, secret: str | None = None) -> KeyView:
    return KeyView(
        key.name,
        key.can or tuple(each for each in ("runs", "relationships") if key.may(each)),
        key.sources,
        key.users,
        key.agents,
        key.leaders,
        key.created_by,
        timestamp(key.created),
        timestamp(key.expires) if key.expires else None,
        timestamp(key.retires) if key.retires else None,
        secret,
    )


def stop_view(stop: Stop) -> StopView:
    return StopView(stop.user, stop.agent, stop.by, timestamp(stop.since), stop.note)
