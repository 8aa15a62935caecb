"""A handoff's claims, tested against the part of the record that is the run's user's."""

from typing import Annotated, Any

from msgspec import Meta

from sayso.gate.analysis import handoffs
from sayso.gate.backend import RunHandle
from sayso.gate.remote.admin_wire import Moment
from sayso.gate.remote.wire import Body, Text
from sayso.server.api.callers import Kind
from sayso.server.api.endpoint import Asked, Operation


class Handoff(Body, frozen=True):
    """`commands` are its next steps, which the caller has put to /v1/check."""

    text: Annotated[str, Meta(max_length=handoffs.MAX_HANDOFF_BYTES)]
    file: Text = ""
    commands: Annotated[tuple[handoffs.Step, ...], Meta(max_length=handoffs.MAX_COMMANDS + 1)] = ()


class Since(Body, frozen=True):
    since: Moment | None = None


def check_handoff(asked: Asked[RunHandle], body: Handoff) -> handoffs.Review:
    """Test each claim of approval in a handoff. Whatever does not pass is recorded."""
    engine, handle = asked.served.engine, asked.caller
    return handoffs.review_for_caller(engine, handle, body.text, body.file, [*body.commands])


def handoff_events(asked: Asked[RunHandle], query: Since) -> list[dict[str, Any]]:
    """The true `authority_events` of the run's user."""
    since = query.since.timestamp() if query.since else None
    return handoffs.events_for_caller(asked.project, asked.caller, since)


OPERATIONS = (
    Operation("POST /v1/handoff", Kind.RUN, check_handoff),
    Operation("GET /v1/handoff/events", Kind.RUN, handoff_events),
)
