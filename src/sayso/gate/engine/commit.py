"""The one way in which a decision takes effect, for the library, the server and a host's dialog.

A call is decided, and `prepare` does the rest of the slow work, with no lock held. Under the
project's lock `confirm` checks that what the decision read still stands, and `commit` spends what
it used and appends its record. So a revocation falls before the record or after it, never between.

Whatever a decision may use up has a place in each step: `StoredFacts` reads it and reads it again
in `stands`, `Effects` names it, and `_take_effect` spends it. Limits change with every call, so
`limits_stand` only confirms on which side of each the call is.
"""

from collections.abc import Callable, Sequence
from typing import Any

from msgspec import Struct

from sayso.approval.requests import Effects, Request
from sayso.audit.records import decision_fields, redactor_for
from sayso.base.errors import RefusedError
from sayso.base.terms import Effect, Reason, Verdict
from sayso.core.call import RunState
from sayso.core.case import Case
from sayso.core.charges import Tally
from sayso.core.decision import Decision
from sayso.gate.approvals.requests import draft_request, request_for, spend
from sayso.gate.approvals.roster import is_unanswerable
from sayso.gate.approvals.telling import held_message
from sayso.gate.backend import RunHandle
from sayso.gate.engine import own_files, runs
from sayso.gate.engine.facts import StoredFacts
from sayso.gate.project import Project
from sayso.policy.compiled import Policy

MOST_TRIES = 8
UNSETTLED = f"what it depends on changed each of the {MOST_TRIES} times that it was decided"

_NO_EFFECTS = Effects()
_ALLOW, _ASK = Verdict.ALLOW, Verdict.ASK


class Prepared(Struct, gc=False):
    """All that committing a decision writes."""

    run: RunState
    decision: Decision
    fields: dict[str, Any]
    """Of its record."""
    tallies: Sequence[Tally] = ()
    answer: str | None = None
    """The request whose answer it uses up."""
    effects: Effects = _NO_EFFECTS
    request: Request | None = None
    """To open, unless one is open for the same call."""
    note_files: Callable[[str], None] | None = None


def prepare(project: Project, case: Case) -> Prepared:
    decision, key = case.decision, project.store.key
    fields = decision_fields(case, redactor_for(case, key))
    if case.folder and case.facts.machine is not project.machine:
        fields["machine"] = "remote"
    answer = case.answer.request if case.answer else None
    prepared = Prepared(case.run, decision, fields, case.tallies, answer)
    if decision.verdict is _ALLOW:
        prepared.effects = _effects_of(case)
        prepared.note_files = own_files.prepare_writes(project, case)
    elif decision.verdict is _ASK:
        prepared.request = draft_request(project, case, redactor_for(case, key))
        prepared.request.effects = _effects_of(case)
        prepared.request.unanswerable = is_unanswerable(project, prepared.request)
    return prepared


def confirm(project: Project, handle: RunHandle, policy: Policy, facts: StoredFacts) -> bool:
    """Under the lock: whether deciding now would read the same. It moves `facts.now` on if so."""
    store = project.store
    now = store.timeline.settle(project.name, project.clock())
    state = store.projects.state(project.name)
    run = handle.run if handle.stamp == state[1] else runs.fresh(project, handle, state[1])
    return facts.stands(run, state, now) and project.source.stands(policy)


def commit(project: Project, prepared: Prepared, now: float, most_open: int | None = None) -> None:
    """Under the lock. It gives the decision its id, and its request if it has one."""
    store, decision = project.store, prepared.decision
    # Spent before the tool runs: a crash then costs a second question, never a second run.
    if prepared.answer and (answered := store.requests.get(prepared.answer)):
        spend(project, answered)
    if prepared.tallies and decision.verdict is _ALLOW:
        for tally in prepared.tallies:
            for charge in tally.charges:
                store.limits.spend(project.name, charge, now)
    if prepared.request:
        _open_request(project, prepared, prepared.request, now, most_open)
    decision.id = store.records.add(project.name, "decision", now, prepared.fields)
    if prepared.effects is not _NO_EFFECTS:
        _take_effect(project, prepared.run, prepared.effects, now)
    if prepared.note_files:
        prepared.note_files(decision.id)


def _effects_of(case: Case) -> Effects:
    branches = []
    for part in case.parts:
        for tag in part.tags:
            if tag.effect is Effect.BRANCH_WRITE and tag.target:
                branches.append(tag.target)
    if not (branches or case.rules or case.openings):
        return _NO_EFFECTS
    openings = [consent.request for _, consent in case.openings]
    return Effects(tuple(rule.id for rule in case.rules), tuple(openings), tuple(branches))


def _take_effect(project: Project, run: RunState, effects: Effects, now: float) -> None:
    store = project.store
    for rule in effects.rules:
        store.activity.use_rule(rule, now)
    for request in effects.openings:
        store.requests.use_opening(request)
    for branch in effects.branches if run.launched else ():
        store.activity.write_branch(project.name, branch, run)


def _open_request(
    project: Project, prepared: Prepared, draft: Request, now: float, most_open: int | None
) -> None:
    decision, fields = prepared.decision, prepared.fields
    try:
        request = request_for(project, draft, prepared.run, now, most_open)
    except RefusedError as error:
        refusal = {"step": "request", "ok": False, "detail": str(error)}
        decision.verdict = fields["verdict"] = Verdict.DENY
        decision.reason = fields["reason"] = Reason.ERROR
        decision.checks, fields["checks"] = (
            [*decision.checks, refusal],
            [*fields["checks"], refusal],
        )
        decision.message = f"Sayso refused this call: {error}."
        return
    decision.request = fields["request"] = request.id
    decision.message = held_message(project, request)
    if decision.advice:
        decision.message += f" {decision.advice}"
