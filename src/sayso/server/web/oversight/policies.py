"""The published versions of a project's policy."""

from starlette.responses import Response

from sayso.base.errors import InputError
from sayso.gate.admin import policies
from sayso.server.web.diffs import file_diff_lines
from sayso.server.web.oversight.projects import back_to, chosen_project, project_page_of
from sayso.server.web.visit import Visit


def page(visit: Visit) -> Response:
    project, person = chosen_project(visit), visit.person
    versions = policies.history(project, person)
    number = _number(visit) if visit.field("version") else None
    return project_page_of(
        visit,
        project,
        "policy.html",
        versions=versions,
        number=number,
        changes=number and file_diff_lines(policies.changes_in(project, person, number)),
        files=number and policies.files_of(project, person, number),
    )


def roll_back(visit: Visit) -> Response:
    project = chosen_project(visit)
    policies.roll_back(project, visit.person, _number(visit), visit.field("note"))
    return back_to(project, "policy")


def _number(visit: Visit) -> int:
    text = visit.field("version")
    if not (text.isascii() and text.isdigit() and len(text) < 10):
        raise InputError("a version is a number")
    return int(text)
