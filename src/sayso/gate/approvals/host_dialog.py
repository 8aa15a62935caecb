"""A host's own dialog. It proves no person, and its yes shows only in that the call has run."""

from sayso.approval.requests import State
from sayso.base.terms import Approval, Effect, Reason, Tier, Verdict
from sayso.core.call import RunState
from sayso.core.decision import Decision
from sayso.gate.approvals.inbox import approve
from sayso.gate.approvals.requests import spend
from sayso.gate.project import Project

_OF_THE_ASK = ("v", "project", "seq", "id", "ts", "event", "prev", "request")


def may_go_to_host(project: Project, decision: Decision) -> bool:
    request = project.store.requests.get(decision.request or "")
    return (
        request is not None
        and request.tier is Tier.PLAIN
        and not request.approvers
        and project.policy().host_dialog
    )


def record_host_approval(project: Project, run: RunState, asked_id: str, host: str) -> str:
    """Records the call that was asked about as allowed, and returns the new record's id.

    It is not decided again: it has run, and has changed the very files that it was judged by.
    """
    store = project.store
    with store.write():
        asked = store.records.get(project.name, asked_id)
        if asked is None:
            return asked_id
        request = store.requests.get(asked["request"])
        if request and not request.spent:
            if request.state_at(project.clock()) is State.OPEN:
                approve(project, request, host, Approval.HOST)
            spend(project, request)  # or a yes in the inbox as well would cover a second call
        consent = {"approval": Approval.HOST, "request": asked["request"], "by": host}
        checks = [check for check in asked["checks"] if check["step"] != "approval"]
        fields = {name: value for name, value in asked.items() if name not in _OF_THE_ASK}
        fields |= {
            "verdict": Verdict.ALLOW,
            "reason": Reason.ALLOWED,
            "approval": Approval.HOST,
            "checks": [*checks, {"step": "approval", "ok": True, **consent}],
        }
        parts = (part for check in checks for part in check.get("parts", ()))
        for effect in (each for part in parts for each in part.get("effects", ())):
            kind, _, branch = effect.partition(" ")
            if kind == Effect.BRANCH_WRITE and branch and run.launched:
                store.activity.write_branch(project.name, branch, run)
        return store.records.append(project.name, "decision", project.clock(), fields)
