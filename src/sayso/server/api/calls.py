"""Decisions, and what follows one. The engine decides; this only carries the call to it."""

import time
from typing import Any

from starlette.concurrency import run_in_threadpool

from sayso.base.errors import RefusedError
from sayso.base.terms import MODE_ORDER, Reason, Tier, Verdict
from sayso.core.call import Call
from sayso.core.case import Case
from sayso.core.decision import Decision
from sayso.gate.backend import RunHandle
from sayso.gate.remote import wire
from sayso.server.api.callers import Kind, key_for
from sayso.server.api.endpoint import Asked, Operation
from sayso.server.api.reported_machine import ReportedMachine
from sayso.server.group_commit import Shared
from sayso.server.settings import Settings
from sayso.store.keys import Key

_WAIT_SLICE = 2.0  # nothing announces that a run has expired


async def authorize(asked: Asked[RunHandle], body: wire.ToolCall) -> dict[str, Any]:
    """Decide a call and record it. An `ask` opens a request; repeat the call once it is settled.

    A run token alone gets the agent's view. With an unlimited application key in the `Sayso-Key`
    header as well, the reply holds the evidence.
    """
    service, began = asked.service, time.perf_counter()
    machine = ReportedMachine(body.machine)

    def work(shared: Shared) -> dict[str, Any]:
        key = _key_beside(asked, shared)
        case = _case(asked, body, machine, key, dry_run=False)
        if not machine.unanswered:
            service.engine.commit(case)
        return _ruling(case.decision, machine, key, service.settings)

    ruling = await service.groups.commit(work)
    if "id" in ruling:
        service.metrics.decisions.labels(ruling["verdict"], ruling["reason"]).inc()
        service.metrics.decision_seconds.observe(time.perf_counter() - began)
    return ruling


def check(asked: Asked[RunHandle], body: wire.ToolCall) -> dict[str, Any]:
    """Decide a call as a dry run. It stores nothing, so it permits nothing."""
    machine, key = ReportedMachine(body.machine), _key_beside(asked, {})
    case = _case(asked, body, machine, key, dry_run=True)
    return _ruling(case.decision, machine, key, asked.service.settings)


async def wait(asked: Asked[RunHandle], body: wire.Wait) -> wire.Settled:
    """Wait up to `timeout` seconds for a request to be settled. It does not say how."""
    service, handle, deadline = asked.service, asked.caller, time.monotonic() + body.timeout
    request = await run_in_threadpool(service.project.store.requests.get, body.request)
    # Somebody else's request looks like one that does not exist.
    if not request or (request.project, request.user) != (service.project.name, handle.run.user):
        return wire.Settled(True)
    while True:
        change = service.next_change
        settled = await run_in_threadpool(service.engine.is_settled, handle, body.request)
        if settled or service.stopping or (left := deadline - time.monotonic()) <= 0:
            return wire.Settled(settled)
        await service.changed(min(left, _WAIT_SLICE), change)


def attended(asked: Asked[RunHandle]) -> wire.Attended:
    """Whether somebody who may answer this run's requests has an inbox open."""
    return wire.Attended(asked.service.engine.attended(asked.caller))


def usable(asked: Asked[RunHandle], body: wire.Offer) -> list[str]:
    """Those of the tools that are worth offering to the agent. Each call is still decided."""
    return asked.service.engine.usable(asked.caller, body.names, body.kind)


def finish(asked: Asked[RunHandle], body: wire.Outcome) -> wire.Done:
    """Record how one of this run's allowed calls went."""
    project = asked.service.project
    record = project.store.records.get(project.name, body.decision) or {}
    if (record.get("run"), record.get("verdict")) != (asked.caller.run.id, Verdict.ALLOW):
        raise RefusedError("this run has no such allowed call")
    asked.service.engine.finish(asked.caller, body.decision, body.error)
    return wire.Done()


def filter_result(asked: Asked[RunHandle], body: wire.ToolResult) -> wire.Filtered:
    """Drop what the user may not see. Needed whenever the decision had `filters_result`."""
    return wire.Filtered(asked.service.engine.filter(asked.caller, body.decision, body.result))


def _key_beside(asked: Asked[RunHandle], known: Shared) -> Key | None:
    if not asked.key:
        return None
    if ("key", asked.key) not in known:
        known["key", asked.key] = key_for(asked.service, asked.key)
    key: Key = known["key", asked.key]
    return key if key.covers_run(asked.caller.run) else None


def _case(
    asked: Asked[RunHandle],
    body: wire.ToolCall,
    machine: ReportedMachine,
    key: Key | None,
    *,
    dry_run: bool,
) -> Case:
    mode, host_mode = body.mode, body.host_mode
    if host_mode and not key:
        # An agent can hold its run's token, and must not loosen its own mode.
        mode, host_mode = min(host_mode, mode or host_mode, key=MODE_ORDER), None
    call = Call(
        body.tool,
        body.args,
        body.cwd,
        mode,
        host_mode,
        body.kind,
        body.absolute_paths,
        body.resumes,
    )
    case = asked.service.engine.case(asked.caller, call, machine, dry_run=dry_run)
    if machine.unanswered and not (case.operation.files or case.operation.command):
        # Only an approval's binding wanted the folder, and the caller's word for it will do.
        machine.unanswered.clear()
        case.folder = body.cwd or "/"
    if case.decision.verdict is Verdict.ASK and not (dry_run or machine.unanswered):
        _ask_for_diff(case, machine)
    if body.machine and (answers := machine.evidence()):
        case.decision.checks.append({"step": "machine", "ok": True, "answers": answers})
    return case


def _ask_for_diff(case: Case, machine: ReportedMachine) -> None:
    """Asked now, since it is too late once the request is being opened."""
    written = [part.file for part in case.parts if part.file and part.file.changes]
    if "content" in (case.args or ()) and len(written) == 1 and not written[0].secret:
        machine.contents(written[0].path)


def _ruling(
    decision: Decision, machine: ReportedMachine, key: Key | None, settings: Settings
) -> dict[str, Any]:
    if machine.unanswered and not decision.id:
        # A denial, so that a client that knows nothing of the questions runs nothing.
        return {
            "verdict": Verdict.DENY,
            "reason": Reason.ERROR,
            "message": "Sayso needs answers about the caller's files before it can decide.",
            "machine_questions": list(machine.unanswered),
        }
    if decision.verdict is Verdict.ASK and decision.request:
        decision.message = (
            f"Sayso is holding this call until a person approves it. Ask the user to answer "
            f"at {settings.link_to(decision.request)} and then repeat the same call."
        )
        if decision.tier is Tier.HIGH:
            decision.message += " It cannot be undone, so they may have to run it personally."
    if key and not key.limited:
        return decision.to_dict()
    view = decision.agent_view()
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
