"""Puts a request that expired unanswered to a person again, for the agent's next try.

Reopening permits nothing. The request keeps its binding, so a yes covers only that call, once, and
the call is decided again when it comes.
"""

from typing import get_args

from sayso.approval.requests import Person, Request, State
from sayso.base.errors import RefusedError
from sayso.core.call import CallKind
from sayso.gate.approvals.approvers import may_answer
from sayso.gate.home import Home
from sayso.gate.project import Project
from sayso.policy.compiled import Policy

REOPENS_FOR_DAYS = 7


def reopen_if_expired(home: Home, person: Person, request: Request) -> Request:
    """The request to answer. If the agent has asked again since, that is the later one."""
    project = home.of_request(request)
    if not request.went_unanswered(project.clock()):
        return request
    store = project.store
    with store.write(project.name):
        now = store.timeline.settle(project.name, project.clock())
        latest = store.requests.latest(project.name, request.binding) or request
        project = home.of_request(latest)
        if not may_answer(project, person, latest):
            raise RefusedError(f"the policy names others than {person.name} to answer this request")
        if not latest.went_unanswered(now):
            return latest
        if obstacle := obstacle_to_reopening(project, latest, now):
            raise RefusedError(f"the request has expired, and {obstacle}; have the agent try again")
        latest.state, latest.spent = State.OPEN, False
        latest.challenge, latest.challenges, latest.yeses = None, {}, []  # each has had its time
        latest.ending, latest.note, latest.expires = "", "", now + latest.lifetime
        store.requests.save(latest)
        about = {"user": latest.user, "agent": latest.agent, "summary": latest.summary}
        who = {"by": person.name, "channel": person.channel}
        project.record("request_reopened", request=latest.id, **about, **who)
    return latest


def obstacle_to_reopening(project: Project, request: Request, now: float) -> str:
    if now > request.created + REOPENS_FOR_DAYS * 86400:
        return f"it is more than {REOPENS_FOR_DAYS} days old"
    if request.spent and not request.details:
        return "its text is no longer kept"
    if not _asks_alike(project.policy(), request):
        return "the policy has since changed how it is to be answered"
    return ""


def _asks_alike(policy: Policy, request: Request) -> bool:
    """A request carries its approvers and its terms, and the decision takes them on trust."""
    raised = {each.kind: each.tier for each in request.exceptions}
    kinds = [policy.exceptions[name] for name in raised if name in policy.exceptions]
    found = (policy.operations_for(kind, request.tool) for kind in get_args(CallKind))
    operations = [operation for some in found for operation in some] if request.tool else []
    approvers = [each.approvers for each in kinds if each.approvers]
    approvers += [each.approvers for each in operations if each.approvers]
    return (
        {kind.name: kind.tier for kind in kinds} == raised
        and approvers == request.approvers
        and any(kind.person_only for kind in kinds) == request.person_only
        and all(policy.exceptions[name].lasts == lasts for name, lasts in request.lasts.items())
    )
