"""The stop switch. A key made with `--can stop` stops, and only an administrator resumes."""

from sayso.base.errors import InputError
from sayso.gate.admin import stops
from sayso.gate.admin.actors import Actor
from sayso.gate.remote.admin_wire import NewStop, Stopped, StopTarget, StopView, stop_view
from sayso.server.api.callers import FOR_STAFF, Kind
from sayso.server.api.endpoint import Asked, Operation


def stop(asked: Asked[Actor], body: NewStop) -> Stopped:
    """End the runs of a user, of an agent or of everybody, and start no more."""
    return Stopped(stops.stop(asked.project, asked.caller, _target(body), body.note))


def resume(asked: Asked[Actor], body: StopTarget) -> list[StopView]:
    """Lift one stop. The reply lists those that are still in force."""
    return [*map(stop_view, stops.resume(asked.project, asked.caller, _target(body)))]


def list_stops(asked: Asked[Actor]) -> list[StopView]:
    """The stops in force."""
    return [*map(stop_view, stops.stops_in(asked.project, asked.caller))]


def _target(body: StopTarget) -> stops.Target:
    """A script's empty variable must not stop, or resume, everything."""
    if sum(map(bool, (body.user, body.agent, body.all))) != 1:
        raise InputError("give exactly one of `user`, `agent` and `all`")
    return stops.Target(user=body.user, agent=body.agent)


OPERATIONS = (
    Operation("POST /v1/stops", FOR_STAFF, stop, limited=False),
    Operation("GET /v1/stops", FOR_STAFF, list_stops),
    Operation("POST /v1/stops/resume", Kind.PERSON, resume),
)
