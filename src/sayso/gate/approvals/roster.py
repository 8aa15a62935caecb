"""Lists the people who may answer a request, as far as the gate can know them."""

from itertools import islice

from msgspec import Struct

from sayso.approval.requests import Request, name_key
from sayso.base.errors import EvaluationError, InputError
from sayso.gate.approvals.approvers import may_answer
from sayso.gate.project import Project


class Roster(Struct, frozen=True):
    people: list[str]
    complete: bool
    """False if others may answer too: there are too many, or they are known only at sign-in."""


def roster_of(project: Project, request: Request, most: int) -> Roster:
    if not request.approvers:
        return Roster([request.user], complete=True)
    from sayso.gate.approvals.candidates import Candidates  # which a hook can do without

    try:
        # Whoever answers is among all that are named, so each one's list holds everybody.
        lists = [Candidates(project, request, named, most + 2) for named in request.approvers]
        candidates = {person.name: person for each in lists for person in each.people()}
        able = (name for name, one in candidates.items() if may_answer(project, one, request))
        found = sorted(islice(able, most + 1))
    except (InputError, EvaluationError):
        return Roster([], complete=False)
    return Roster(found[:most], len(found) <= most and any(each.complete for each in lists))


def is_unanswerable(project: Project, request: Request) -> bool:
    """Only if it is certain that too few people may answer."""
    if not request.approvers:
        return False
    roster = roster_of(project, request, request.needed)
    return roster.complete and len(set(map(name_key, roster.people))) < request.needed
