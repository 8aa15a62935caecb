"""Opens a request for a call that needs asking, or finds the one that is open already."""

import hashlib
import os

from sayso.approval.requests import Request, State
from sayso.audit.records import shown_questions
from sayso.audit.redaction import Redactor
from sayso.base.errors import RefusedError
from sayso.base.terms import TIER_ORDER, Approval, Risk, Tier
from sayso.core.approval import asks_all, exceptions_asked
from sayso.core.call import RunState
from sayso.core.case import Case
from sayso.core.decision import Question
from sayso.core.overwriting import overwritten_by
from sayso.gate.approvals.desktop import notify_of
from sayso.gate.project import Project
from sayso.policy.compiled import Policy


def draft_request(project: Project, case: Case, redactor: Redactor) -> Request:
    """Before the lock, since it writes out the whole call."""
    from sayso.approval.preview import details_of

    decision, operation = case.decision, case.operation
    assert decision.tier is not None
    redactor.arguments(case.args)
    questions = shown_questions(case, redactor)
    request = new_request(project, case.policy, case.run, case.binding, questions)
    request.summary = redactor.text(decision.summary)
    request.details = details_of(case, redactor)
    request.risk, request.tool, request.cwd = decision.risk, case.call.tool, case.cwd()
    request.remember, request.asked = decision.remember, exceptions_asked(case)
    # Through a server or a shared database, whoever answers may not have the caller's files.
    is_local = case.facts.machine is project.machine and not project.store.database.remote
    if request.remember and is_local and overwritten_by(case):
        paths = (part.file.path for part in case.parts if part.file and part.file.changes)
        request.replaces = {path: _file_digest(project, path) for path in paths}
    if operation.approvers:
        request.approvers.append(operation.approvers)
    if request.approvers:
        types = tuple(f"{target.type}:" for target in operation.named)
        request.subjects = [name for name in decision.targets if name.startswith(types)]
    return request


def files_have_changed(project: Project, request: Request) -> bool:
    return any(_file_digest(project, path) != was for path, was in request.replaces.items())


def _file_digest(project: Project, path: str) -> str:
    text = project.machine.contents(path) or project.machine.stamp(path)
    return hashlib.sha256(text.encode()).hexdigest()


def request_for(
    project: Project, draft: Request, run: RunState, now: float, most: int | None
) -> Request:
    if existing := still_open(project, draft.binding, run, now):
        if asks_all(existing.asked, draft.asked) and existing.approvers == draft.approvers:
            if (existing.effects, existing.unanswerable) != (draft.effects, draft.unanswerable):
                existing.effects, existing.unanswerable = draft.effects, draft.unanswerable
                project.store.requests.save(existing)
            return existing
        existing.ending = "changed"
        spend(project, existing)  # an exception has closed since, or others must answer now
    return open_request(project, draft, now, most)


def still_open(project: Project, binding: str, run: RunState, now: float) -> Request | None:
    """Repeating a call does not pile up requests."""
    requests = project.store.requests
    request = requests.unspent(project.name, binding)
    if request is None:
        return None
    if request.state_at(now) is not State.OPEN or not is_under_same_policy(project, request):
        spend(project, request)
        return None
    # Whoever could spend it counts as having asked, so that no leader approves for its own.
    if request.asker != run.id or not request.askers.issuperset(run.agents):
        request.asker, request.askers = run.id, request.askers.union(run.agents)
        requests.save(request)
    return request


def is_under_same_policy(project: Project, request: Request) -> bool:
    """A file that nobody accepted may name no approvers, where the accepted text does."""
    return request.policy_source in ("", project.policy_source)


def new_request(
    project: Project, policy: Policy, run: RunState, binding: str, questions: list[Question]
) -> Request:
    now = project.clock()
    raised = [each for question in questions for each in question.exceptions]
    kinds = [policy.exceptions[name] for name in dict.fromkeys(each.kind for each in raised)]
    return Request(
        id=f"req-{os.urandom(5).hex()}",
        project=project.name,
        policy_file=project.policy_file,
        policy_source=project.policy_source,
        binding=binding,
        user=run.user,
        agent=run.holder,
        run=run.top,
        asker=run.id,
        askers=frozenset(run.agents),
        summary=questions[0].text,
        risk=None,
        tier=max((kind.tier for kind in kinds), key=TIER_ORDER, default=Tier.PLAIN),
        questions=questions,
        created=now,
        expires=now + policy.approval_lifetime,
        lifetime=policy.approval_lifetime,
        lasts={kind.name: kind.lasts for kind in kinds if kind.lasts},
        person_only=any(kind.person_only for kind in kinds),
        approvers=[kind.approvers for kind in kinds if kind.approvers],
    )


def open_request(project: Project, request: Request, now: float, most: int | None) -> Request:
    requests = project.store.requests
    request.created, request.expires = now, now + request.lifetime
    if most and requests.count_open(project.name, request.user, request.created) >= most:
        raise RefusedError(f"{most} requests already wait for an answer")
    if request.risk is Risk.DESTRUCTIVE or request.tier is Tier.HIGH:
        request.lasts = {}
    requests.save(request)
    notify_of(project, request)
    record_exceptions(project, "exception_requested", request, reason=request.reason or None)
    return request


def approve(project: Project, request: Request, by: str, approval: Approval) -> None:
    """The caller has established that `by` may."""
    now, requests = project.clock(), project.store.requests
    request.move_to(State.APPROVED)
    request.by, request.approval, request.expires = by, approval, now + request.lifetime
    request.spent = request.named  # no call waits for it: its opening is all that it gives
    requests.save(request)
    for raised in request.exceptions:
        lasts = request.lasts.get(raised.kind)
        if raised.target is not None and (lasts or request.named):
            requests.add_opening(request, raised, now + (lasts or request.lifetime), once=not lasts)


def spend(project: Project, request: Request) -> None:
    """The agent has had the answer. What was shown is kept only if it may yet be reopened."""
    unanswered = request.went_unanswered(project.clock())
    if request.state is State.OPEN:
        request.move_to(State.EXPIRED)
    request.spent, request.details = True, request.details if unanswered else ""
    project.store.requests.save(request)


def record_exceptions(project: Project, event: str, request: Request, **fields: object) -> None:
    """One authority event for each kind and target."""
    for raised in request.exceptions:
        about = {"type": raised.kind, "target": raised.target, "tier": raised.tier}
        who = {"user": request.user, "agent": request.agent, "requested_by": request.agent}
        project.record(event, request=request.id, **(about | who | fields))
