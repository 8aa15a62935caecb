"""Grants: a person's own, and all of a project's for its administrators."""

from contextlib import suppress

from msgspec import Struct
from starlette.responses import Response

from sayso.base.clock import seconds
from sayso.base.errors import InputError, RefusedError
from sayso.core.grants import Grant
from sayso.gate.admin.grants import (
    GrantUse,
    every_grant,
    grants_of,
    make_grants,
    revoke_grant,
    uses_of,
)
from sayso.gate.project import Project
from sayso.policy.compiled import ExceptionKind
from sayso.server.web.oversight.projects import back_to, chosen_project, project_page_of
from sayso.server.web.visit import Visit, go_to


class Offer(Struct):
    """What a project's policy lets a person grant."""

    project: str
    leaders: list[str]
    kinds: list[ExceptionKind]
    longest: float


def page(visit: Visit, problem: str = "") -> Response:
    site, names = visit.site, list(visit.site.projects_of(visit.person).values())
    own = {project: grants_of(project, visit.person) for project in map(site.home.named, names)}
    offers = list(filter(None, (_offer(visit, name) for name in names)))
    values = {"offers": offers, "typed": visit.fields, "problem": problem}
    return visit.page("grants.html", 400 if problem else 200, grants=_rows(visit, own), **values)


def project_page(visit: Visit) -> Response:
    project = chosen_project(visit)
    rows = _rows(visit, {project: every_grant(project, visit.person)})
    return project_page_of(visit, project, "grants.html", grants=rows)


def make(visit: Visit) -> Response:
    project = visit.site.project_for(visit.person, visit.field("project"))
    kinds, targets = visit.fields.getlist("kind"), visit.field("target")
    try:
        expires = project.clock() + seconds(visit.field("for"))
        make_grants(project, visit.person, visit.field("agent"), kinds, targets, expires)
    except (InputError, RefusedError) as error:
        return page(visit, str(error))
    return go_to("/grants")


def revoke(visit: Visit) -> Response:
    project = visit.site.project_for(visit.person, visit.field("project"))
    revoke_grant(project, visit.field("grant"), visit.person)
    return go_to("/grants")


def revoke_in_project(visit: Visit) -> Response:
    revoke_grant(project := chosen_project(visit), visit.field("grant"), visit.person)
    return back_to(project, "grants")


def _rows(
    visit: Visit, grants: dict[Project, list[Grant]]
) -> list[tuple[str, Grant, GrantUse | None]]:
    """The live ones first."""
    uses = {project: uses_of(project, theirs) for project, theirs in grants.items()}
    rows = [(p.name, each, uses[p].get(each.id)) for p, theirs in grants.items() for each in theirs]
    return sorted(rows, key=lambda row: (not row[1].live(visit.site.now()), -row[1].granted_at))


def _offer(visit: Visit, name: str) -> Offer | None:
    with suppress(InputError):  # a project with no policy, or a broken one, has nothing to grant
        policy = visit.site.home.named(name).policy()
        leaders = [agent for agent, declared in policy.agents.items() if declared.leader]
        kinds = [kind for kind in policy.exceptions.values() if kind.grantable]
        if leaders and kinds:
            return Offer(name, leaders, kinds, policy.longest_grant)
    return None
