"""Maps the unknown tool or program of a request, on the spot, as `sayso map` would."""

from fnmatch import fnmatchcase
from urllib.parse import urlsplit

from sayso.approval.map_choice import MapChoice
from sayso.approval.requests import Person, Request, State
from sayso.base.account import account_name
from sayso.base.errors import RefusedError
from sayso.gate.admin.actors import manages
from sayso.gate.admin.mapping import map_name, map_server
from sayso.gate.admin.people import inbox_address
from sayso.gate.approvals.settling import withdraw
from sayso.gate.home import Home
from sayso.gate.project import Project
from sayso.gate.published import PUBLISHED
from sayso.gate.remote.link import is_loopback
from sayso.policy.patterns import is_glob
from sayso.policy.servers import catalogues_with

_RISKS = {
    "read": "only reads",
    "write": "changes things",
    "execute": "runs code",
    "destructive": "destroys things, so always ask",
}


def map_choices(home: Home, person: Person, request: Request) -> list[MapChoice]:
    """Empty if the call uses nothing unknown, or if this person may not change the policy."""
    # An agent chooses these names, and a glob would map far more than the person was shown.
    names = [q.unmapped for q in request.questions if q.unmapped and not is_glob(q.unmapped)]
    if not (names and request.state_at(home.now()) is State.OPEN):
        return []
    if not _may_map(home.of_request(request), person, request):
        return []
    servers = catalogues_with(request.tool) if request.tool in names else []
    return [
        MapChoice(glob, catalogue, f"`{glob}` are the tools of the {catalogue} server")
        for glob, catalogue in servers
    ] + [
        MapChoice(name, risk, f"`{name}` {words} ({risk})")
        for name in dict.fromkeys(names)
        for risk, words in _RISKS.items()
    ]


def map_for(home: Home, person: Person, request: Request, name: str, meaning: str) -> list[str]:
    """Returns what to tell the person. It approves nothing: the calls are decided afresh."""
    project, offered = home.of_request(request), map_choices(home, person, request)
    if not any((name, meaning) == (each.name, each.meaning) for each in offered):
        raise RefusedError("that cannot be mapped from this request; `sayso map` may do it")
    if meaning in _RISKS:
        kind = "tool" if name == request.tool else "program"
        lines = map_name(project, person, name, meaning, kind).lines
    else:
        lines = map_server(project, person, name, meaning).lines
    for other in project.store.requests.open_of(request.user, home.now()):
        if any(fnmatchcase(question.unmapped, name) for question in other.questions):
            withdraw(project, other.id, "mapping")
    return lines


def _may_map(project: Project, person: Person, request: Request) -> bool:
    """In a browser, only somebody whose own machine this is. A team's policy is not one user's."""
    if project.policy_source == PUBLISHED:  # it changes only by being published again
        return False
    if manages(person):
        return True
    host = urlsplit(inbox_address(project) or "").hostname or ""
    on_own_machine = is_loopback(host) and not project.store.database.remote
    return on_own_machine and person.name == request.user == account_name()
