"""Decisions, and what follows one. The engine decides; this only carries the call to it."""

import time
from functools import partial
from typing import Any

from msgspec.structs import replace

from sayso.base.terms import Reason, Verdict
from sayso.gate.backend import RunHandle
from sayso.gate.engine.remote_calls import RemoteCall
from sayso.gate.remote import wire
from sayso.server.api.callers import Kind
from sayso.server.api.endpoint import Asked, Operation
from sayso.server.api.reported_machine import ReportedMachine

_WAIT_SLICE = 2.0  # nothing announces that a run has expired


async def authorize(asked: Asked[RunHandle], body: wire.ToolCall) -> dict[str, Any]:
    """Decide a call and record it. An `ask` opens a request; repeat the call once it is settled.

    A run token alone gets the agent's view. With an unlimited application key in the `Sayso-Key`
    header as well, the reply holds the evidence. A `traceparent` header is kept in the record.
    """
    service, served, began = asked.service, asked.served, time.perf_counter()
    if asked.traceparent and not body.traceparent:
        body = replace(body, traceparent=asked.traceparent.decode("latin-1"))
    call = RemoteCall(served.calls, asked.caller, body, asked.key, ReportedMachine)
    workers, kind = served.workers, (asked.caller.run.user, body.tool)
    committed = None
    if asked.is_small and call.may_be_quick() and workers.was_quick(kind):
        at_once = partial(workers.try_here, kind, call.decide_at_once)
        committed = await served.groups.commit(call.commit, at_once)
    while not committed:
        await asked.aside(workers.timed, kind, call.decide)
        committed = call.pending is None or await served.groups.commit(call.commit)
    ruling = _ruling(call)
    if "id" in ruling:
        service.metrics.decisions(ruling["verdict"], ruling["reason"]).inc()
        service.metrics.decision_seconds.observe(time.perf_counter() - began)
    return ruling


def check(asked: Asked[RunHandle], body: wire.ToolCall) -> dict[str, Any]:
    """Decide a call as a dry run. It stores nothing, so it permits nothing."""
    call = RemoteCall(asked.served.calls, asked.caller, body, asked.key, ReportedMachine)
    call.check()
    return _ruling(call)


async def wait(asked: Asked[RunHandle], body: wire.Wait) -> wire.Settled:
    """Wait up to `timeout` seconds for a request to be settled. It does not say how."""
    service, handle, deadline = asked.service, asked.caller, time.monotonic() + body.timeout
    # Somebody else's request looks like one that does not exist.
    if not await asked.aside(asked.served.engine.is_own_request, handle, body.request):
        return wire.Settled(True)
    while True:
        change = service.next_change
        settled = await asked.aside(
            asked.served.engine.is_settled, handle, body.request, body.timeout > 0
        )
        if settled or service.stopping or (left := deadline - time.monotonic()) <= 0:
            return wire.Settled(settled)
        await service.changed(min(left, _WAIT_SLICE), change)


def attended(asked: Asked[RunHandle]) -> wire.Attended:
    """Whether somebody who may answer this run's requests has an inbox open."""
    return wire.Attended(asked.served.engine.attended(asked.caller))


def usable(asked: Asked[RunHandle], body: wire.Offer) -> list[str]:
    """Those of the tools that are worth offering to the agent. Each call is still decided."""
    return asked.served.engine.usable(asked.caller, body.names, body.kind, body.definitions)


def finish(asked: Asked[RunHandle], body: wire.Outcome) -> wire.Done:
    """Record how one of this run's allowed calls went."""
    asked.served.engine.finish(asked.caller, body.decision, body.error)
    return wire.Done()


def filter_result(asked: Asked[RunHandle], body: wire.ToolResult) -> wire.Filtered:
    """Drop what the user may not see. Needed whenever the decision had `filters_result`."""
    return wire.Filtered(asked.served.engine.filter(asked.caller, body.decision, body.result))


def _ruling(call: RemoteCall) -> dict[str, Any]:
    decision, machine = call.decision, call.machine
    if machine.unanswered and not decision.id:
        # A denial, so that a client that knows nothing of the questions runs nothing.
        return {
            "verdict": Verdict.DENY,
            "reason": Reason.ERROR,
            "message": "Sayso needs answers about the caller's files before it can decide.",
            "machine_questions": list(machine.unanswered),
        }
    if call.shows_evidence:
        return decision.to_dict()
    view = decision.agent_view()
    if decision.confinement:  # the caller's machine enforces it
        view["confinement"] = decision.confinement
    return view | {"filters_result": True} if decision.filters_result else view


OPERATIONS = (
    Operation("POST /v1/authorize", Kind.RUN, authorize, wire.Ruling),
    Operation("POST /v1/check", Kind.RUN, check, wire.Ruling),
    Operation("POST /v1/wait", Kind.RUN, wait),
    Operation("GET /v1/attended", Kind.RUN, attended),
    Operation("POST /v1/usable", Kind.RUN, usable),
    Operation("POST /v1/finish", Kind.RUN, finish),
    Operation("POST /v1/filter", Kind.RUN, filter_result),
)
