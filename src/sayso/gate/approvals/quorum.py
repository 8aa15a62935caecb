"""Collects the yeses of a request that needs several people. Always under the project's lock."""

from contextlib import suppress

from sayso.approval.requests import Person, Request, State, Yes
from sayso.base.errors import EvaluationError
from sayso.gate.approvals.approvers import may_answer
from sayso.gate.project import Project
from sayso.store.people import People


def add_yes(project: Project, request: Request, person: Person, *, passkey: bool) -> bool:
    """Returns whether there are now enough. The caller saves the request."""
    now = project.clock()
    for earlier in [each for each in request.yeses if not _still_may(project, request, each)]:
        _void(project, request, earlier, "they may no longer answer this request")
    request.yeses.append(Yes(person.name, person.channel, now, passkey, person.relationships))
    return len(request.yeses) >= request.needed


def void_yeses(project: Project, name: str) -> int:
    """For a person who is being removed, under the lock on the whole store. Returns how many."""
    store, voided = project.store, 0
    for request in store.requests.current(State.OPEN, project.clock()):
        for yes in [each for each in request.yeses if each.name == name]:
            _void(project, request, yes, "they have been removed")
            store.requests.save(request)
            voided += 1
    return voided


def _still_may(project: Project, request: Request, yes: Yes) -> bool:
    """A provider tells a person's groups only at sign-in, so their latest one is what is known."""
    groups = yes.relationships
    if yes.channel == "web":
        sessions = People(project.store.database).held("session", project.clock(), yes.name)
        groups = sessions[-1].relationships if sessions else groups
    with suppress(EvaluationError):
        return may_answer(project, Person(yes.name, yes.channel, groups), request)
    return False


def _void(project: Project, request: Request, yes: Yes, cause: str) -> None:
    request.yeses.remove(yes)
    about = {"request": request.id, "user": request.user, "agent": request.agent}
    fields = about | {"summary": request.summary, "by": yes.name, "cause": cause}
    project.store.records.append(request.project, "answer_voided", project.clock(), fields)
