"""Tells an agent who must answer its request, and where.

It names roles and relations, never their members: an agent is not shown who is related to what.
"""

from sayso.approval.requests import Request
from sayso.base.terms import Tier
from sayso.core.approval import PERSON_MUST_RUN
from sayso.gate.project import Project


def held_message(project: Project, request: Request) -> str:
    """For a call that waits."""
    link = _link(project, request)
    if request.unanswerable:
        return f"Sayso cannot run this call. {_nobody_can(request)}"
    if request.approvers and not request.person_only:
        wait = "Tell the user, and repeat the same call once it is approved."
        return f"Sayso is holding this call. {_who_must(request, link)} {wait}"
    holding = "Sayso is holding this call until a person approves it. Ask the user to"
    high = request.tier is Tier.HIGH
    if link and not request.approvers:
        caution = " It cannot be undone, so they may have to run it personally." * high
        return f"{holding} answer at {link} and then repeat the same call.{caution}"
    command = f"`sayso approve {request.id}`"
    if high:
        shown = "" if request.approvers else f" {command} shows it to them."
        return f"Sayso: {PERSON_MUST_RUN}.{shown}"
    return f"{holding} run {command} in their own terminal, then repeat the same call."


def requested_message(project: Project, request: Request) -> str:
    """For an exception that was requested by name, or that a leader looks at."""
    link = _link(project, request)
    if request.tier is Tier.HIGH:
        return f"Sayso: {PERSON_MUST_RUN}."
    if request.unanswerable:
        return _nobody_can(request)
    if request.approvers:
        return _who_must(request, link)
    return f"A person answers it {_where(request, link)}."


def _link(project: Project, request: Request) -> str:
    return project.link_to(request.id) if project.link_to else ""


def _where(request: Request, link: str) -> str:
    return f"at {link}" if link else f"with `sayso approve {request.id}` in their own terminal"


def _who_must(request: Request, link: str) -> str:
    where = _where(request, link)
    if request.tier is Tier.HIGH:
        where = f"with a passkey, {where if link else f'in the web inbox ({request.id})'}"
    so_far = f" {len(request.yeses)} of {request.needed} have said yes." * bool(request.yeses)
    return f"It needs approval from {request.asked_of}. They answer {where}.{so_far}"


def _nobody_can(request: Request) -> str:
    lack = "nobody fits that" if request.needed == 1 else "too few people fit that"
    return (
        f"It needs approval from {request.asked_of}, and {lack}, so nobody can approve it. "
        "Tell the user that the policy or the relationships must change first."
    )
