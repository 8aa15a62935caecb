"""A project's keys. A secret is shown once, in the reply to the post that made it."""

from starlette.responses import Response

from sayso.base.clock import seconds
from sayso.base.errors import InputError, RefusedError
from sayso.gate.admin.keys import PURPOSES, Key, live_keys, make_key, revoke_key, rotate_key
from sayso.gate.project import Project
from sayso.server.web.oversight.projects import back_to, chosen_project, project_page_of
from sayso.server.web.visit import Visit


def page(visit: Visit) -> Response:
    return _page(visit, chosen_project(visit))


def make(visit: Visit) -> Response:
    project = chosen_project(visit)
    can = tuple(each for each in PURPOSES if each in visit.fields.getlist("can"))
    if not can:  # which would be a key for both runs and relationships
        return _page(visit, project, problem="choose what the key is for")
    try:
        made = make_key(
            project,
            visit.field("name"),
            visit.person,
            can=can,
            sources=_names(visit, "sources"),
            users=_names(visit, "users"),
            agents=_names(visit, "agents"),
            leaders=bool(visit.field("leaders")),
            lifetime=seconds(visit.field("for")) if visit.field("for") else None,
        )
    except (InputError, RefusedError) as error:
        return _page(visit, project, problem=str(error))
    return _page(visit, project, made=made)


def rotate(visit: Visit) -> Response:
    project, typed = chosen_project(visit), visit.field("overlap")
    overlap = 0 if typed == "0" else seconds(typed)
    made = rotate_key(project, visit.field("name"), visit.person, overlap)
    return _page(visit, project, made=made)


def revoke(visit: Visit) -> Response:
    revoke_key(project := chosen_project(visit), visit.field("name"), visit.person)
    return back_to(project, "keys")


def _names(visit: Visit, field: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, visit.field(field).split(","))))


def _page(
    visit: Visit, project: Project, problem: str = "", made: tuple[Key, str] | None = None
) -> Response:
    return project_page_of(
        visit,
        project,
        "keys.html",
        keys=live_keys(project, visit.person),
        purposes=PURPOSES,
        typed=visit.fields if problem else {},
        made=made,
        problem=problem,
    )
