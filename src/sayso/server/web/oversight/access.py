"""An access review: who may reach this, and what may this person reach."""

from urllib.parse import urlencode

from starlette.responses import Response

from sayso.base.errors import EvaluationError, InputError
from sayso.base.reading import parse_json
from sayso.gate.admin.reviews import what_may, who_may
from sayso.gate.admin.rights import Right, require
from sayso.gate.project import Project
from sayso.relations.entries import tidy
from sayso.relations.listing import Listing, Page
from sayso.server.web.oversight.projects import chosen_project, project_page_of
from sayso.server.web.visit import Visit

PAGE = 50


def page(visit: Visit) -> Response:
    require(project := chosen_project(visit), visit.person, Right.REVIEW, "an access review")
    query = {name: visit.field(name) for name in ("object", "user", "relation", "context")}
    listing, problem = None, ""
    try:
        listing = _listing(visit, project) if query["object"] or query["user"] else None
    except (InputError, EvaluationError) as error:
        problem = str(error)
    relations = _relations(project)
    return project_page_of(
        visit,
        project,
        "access.html",
        query=query,
        relations=[(f"{type}#{name}", f"{name} of {type}") for type, name in relations],
        has_conditions=bool(project.policy().model.conditions),
        listing=listing,
        problem=problem,
        more=listing and listing.next and f"?{urlencode(query | {'after': listing.next})}",
    )


def _listing(visit: Visit, project: Project) -> Listing:
    type, _, relation = visit.field("relation").partition("#")
    context = parse_json(visit.field("context") or "{}", "the context")
    if not isinstance(context, dict):
        raise InputError("the context must be a JSON object")
    wanted = Page(visit.field("after") or None, PAGE)
    if name := visit.field("object"):
        return who_may(project, visit.person, _typed(name, type), relation, "user", context, wanted)
    user = _typed(visit.field("user"), "user")
    return what_may(project, visit.person, user, relation, type, context, wanted)


def _typed(name: str, type: str) -> str:
    return tidy(name if ":" in name else f"{type}:{name}")


def _relations(project: Project) -> list[tuple[str, str]]:
    """Those that an operation asks for come first, since they are what lets somebody read."""
    policy = project.policy()
    every = [(type, name) for type in policy.model.types for name in policy.model.relations(type)]
    asked = {(s.type, s.relation) for each in policy.operations.values() for s in each.subjects}
    return sorted(every, key=lambda pair: pair not in asked)
