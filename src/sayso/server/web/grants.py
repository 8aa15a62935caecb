"""A person's grants."""

from contextlib import suppress

from msgspec import Struct
from starlette.exceptions import HTTPException
from starlette.responses import Response

from sayso.base.clock import seconds
from sayso.base.errors import InputError, RefusedError
from sayso.gate.admin.grants import grants_of, make_grant, revoke_grant
from sayso.gate.project import Project
from sayso.policy.compiled import ExceptionKind
from sayso.server.web.visit import Visit, go_to


class Offer(Struct):
    """What a project's policy lets a person grant."""

    project: str
    leaders: list[str]
    kinds: list[ExceptionKind]
    longest: float


def page(visit: Visit, problem: str = "") -> Response:
    site, names = visit.site, list(visit.site.projects_of(visit.person).values())
    own = [(name, g) for name in names for g in grants_of(site.home.named(name), visit.person)]
    own.sort(key=lambda pair: (not pair[1].live(site.now()), -pair[1].granted_at))
    offers = list(filter(None, (_offer(visit, name) for name in names)))
    values = {"grants": own, "offers": offers, "typed": visit.fields, "problem": problem}
    return visit.page("grants.html", 400 if problem else 200, **values)


def make(visit: Visit) -> Response:
    project, kinds, target = _project(visit), visit.fields.getlist("kind"), visit.field("target")
    try:
        expires = project.clock() + seconds(visit.field("for"))
        make_grant(project, visit.person, visit.field("agent"), kinds, target, expires)
    except (InputError, RefusedError) as error:
        return page(visit, str(error))
    return go_to("/grants")


def revoke(visit: Visit) -> Response:
    revoke_grant(_project(visit), visit.field("grant"), visit.person)
    return go_to("/grants")


def _project(visit: Visit) -> Project:
    if (name := visit.site.projects_of(visit.person).get(visit.field("project"))) is None:
        raise HTTPException(404, "there is no such project")
    return visit.site.home.named(name)


def _offer(visit: Visit, name: str) -> Offer | None:
    with suppress(InputError):  # a project with no policy, or a broken one, has nothing to grant
        policy = visit.site.home.named(name).policy()
        leaders = [agent for agent, declared in policy.agents.items() if declared.leader]
        kinds = [kind for kind in policy.exceptions.values() if kind.grantable]
        if leaders and kinds:
            return Offer(name, leaders, kinds, policy.longest_grant)
    return None
