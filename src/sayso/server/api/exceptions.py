"""Exceptions, as far as a run may have to do with them."""

from sayso.gate.backend import ExceptionRequest, RunHandle
from sayso.gate.remote import wire
from sayso.server.api.callers import Kind
from sayso.server.api.endpoint import Asked, Operation


def request_exception(asked: Asked[RunHandle], body: wire.WantedException) -> ExceptionRequest:
    """Ask for an exception by name. Only a person, or a leader under a grant, opens it."""
    engine = asked.served.engine
    return engine.request_exception(asked.caller, body.kind, body.target, body.reason)


def list_exceptions(asked: Asked[RunHandle]) -> list[ExceptionRequest]:
    """The open requests: a leader's whole team's, or an agent's own."""
    return asked.served.engine.exception_requests(asked.caller)


def check_exception(asked: Asked[RunHandle], body: wire.ClaimedException) -> wire.Opened:
    """Whether an exception is open for this run's agent, or for another agent of its user."""
    engine = asked.served.engine
    return wire.Opened(engine.exception_is_open(asked.caller, body.kind, body.target, body.agent))


def approve_exception(asked: Asked[RunHandle], body: wire.RequestId) -> ExceptionRequest:
    """As a leader, use a person's grant. Outside the grant, the request goes to a person."""
    return asked.served.engine.approve_exception(asked.caller, body.request)


def escalate_exception(asked: Asked[RunHandle], body: wire.Escalation) -> ExceptionRequest:
    """As a leader, pass a request on to a person."""
    engine = asked.served.engine
    return engine.escalate_exception(asked.caller, body.request, body.reason)


OPERATIONS = (
    Operation("POST /v1/exceptions", Kind.RUN, request_exception),
    Operation("GET /v1/exceptions", Kind.RUN, list_exceptions),
    Operation("POST /v1/exceptions/check", Kind.RUN, check_exception),
    Operation("POST /v1/exceptions/approve", Kind.RUN, approve_exception),
    Operation("POST /v1/exceptions/escalate", Kind.RUN, escalate_exception),
)
