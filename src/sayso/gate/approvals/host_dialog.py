"""A host's own dialog. It proves no person, and its yes shows only in that the call has run."""

from typing import Any

from sayso.approval.requests import Request, State
from sayso.base.terms import Approval, Reason, Tier, Verdict
from sayso.core.call import RunState
from sayso.core.decision import Decision
from sayso.gate.approvals.requests import approve
from sayso.gate.engine.commit import Prepared, commit
from sayso.gate.project import Project

_OF_THE_ASK = ("v", "project", "seq", "id", "ts", "event", "prev", "request")


def may_go_to_host(project: Project, decision: Decision) -> bool:
    request = project.store.requests.get(decision.request or "")
    return (
        request is not None
        and request.tier is Tier.PLAIN
        and not request.approvers
        and project.policy().host_dialog
        and not _shares_an_opening(project, request)
    )


def record_host_approval(project: Project, run: RunState, asked_id: str, host: str) -> str:
    """Records the call that was asked about as allowed, and returns the new record's id.

    It is not decided again: it has run, and has changed the very files that it was judged by.
    """
    store = project.store
    asked = store.records.get(project.name, asked_id)
    if asked is None or asked.get("verdict") != Verdict.ASK or asked["user"] != run.user:
        return asked_id
    prepared = Prepared(run, Decision(Verdict.ALLOW, Reason.ALLOWED), _allowed(asked, host))
    with store.write(project.name):
        now = store.timeline.settle(project.name, project.clock())
        if request := store.requests.get(asked["request"]):
            if not request.spent and request.state_at(now) is State.OPEN:
                approve(project, request, host, Approval.HOST)
            # Spent whatever its state, or a yes in the inbox as well would cover a second call.
            prepared.answer, prepared.effects = request.id, request.effects
            if request.effects.rules:
                prepared.fields["rules"] = request.effects.rules
        store.limits.spend_held(project.name, asked_id, now)
        commit(project, prepared, now)
    return prepared.decision.id or ""


def _allowed(asked: dict[str, Any], host: str) -> dict[str, Any]:
    consent = {"approval": Approval.HOST, "request": asked["request"], "by": host}
    checks = [check for check in asked["checks"] if check["step"] != "approval"]
    return {name: value for name, value in asked.items() if name not in _OF_THE_ASK} | {
        "verdict": Verdict.ALLOW,
        "reason": Reason.ALLOWED,
        "approval": Approval.HOST,
        "checks": [*checks, {"step": "approval", "ok": True, **consent}],
    }


def _shares_an_opening(project: Project, request: Request) -> bool:
    """An exception for one call is spent after the dialog, so two dialogs could both rely on it."""
    store, now = project.store, project.clock()
    relied_on = filter(None, map(store.requests.get, request.effects.openings))
    once = {each.id for each in relied_on if {r.kind for r in each.exceptions} - each.lasts.keys()}
    return bool(once) and any(
        other.id != request.id and once.intersection(other.effects.openings)
        for other in store.requests.current(State.OPEN, now, project.name)
    )
