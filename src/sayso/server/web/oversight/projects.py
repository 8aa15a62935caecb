"""The projects that a person oversees, and verifying and exporting a project's record."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from starlette.responses import Response, StreamingResponse

from sayso.audit.chain import Checkpoint
from sayso.gate.admin.records import Filter, whole_record
from sayso.gate.admin.rights import Right, require, rights_in
from sayso.gate.project import Project
from sayso.server.web.site import key_of
from sayso.server.web.visit import Visit, go_to

TABS = {
    "": ("Record", Right.AUDIT),
    "access": ("Access", Right.REVIEW),
    "runs": ("Runs and stops", Right.RUNS),
    "keys": ("Keys", Right.KEYS),
    "policy": ("Policy", Right.POLICY),
    "rules": ("Rules", Right.RULES),
    "grants": ("Grants", Right.RULES),
}
_LINES_AT_ONCE = 500


def chosen_project(visit: Visit) -> Project:
    return visit.site.project_for(visit.person, visit.request.path_params["project"])


def address_of(project: Project, tab: str = "") -> str:
    return f"/projects/{key_of(project.name)}/{tab}".removesuffix("/")


def back_to(project: Project, tab: str) -> Response:
    return go_to(address_of(project, tab))


def project_page_of(visit: Visit, project: Project, template: str, **values: Any) -> Response:
    tab = template.removesuffix(".html").replace("record", "")
    shared = {"project": project.name, "base": address_of(project), "problem": ""}
    shared |= {"here": address_of(project, tab), "title": TABS[tab][0]}
    status = 400 if values.get("problem") else 200
    tabs = _tabs(visit, project)
    return visit.page(f"oversight/{template}", status, tabs=tabs, **shared | values)


def index(visit: Visit) -> Response:
    overseen = visit.site.overseen_by(visit.person)
    if len(overseen) == 1:
        return back_to(overseen[0], "")
    return visit.page("oversight/index.html", projects={p.name: _tabs(visit, p) for p in overseen})


def record(visit: Visit) -> Response:
    require(project := chosen_project(visit), visit.person, Right.AUDIT, "seeing the record")
    return project_page_of(visit, project, "record.html", outcome=None)


def verify(visit: Visit) -> Response:
    project, typed = chosen_project(visit), visit.field("checkpoint")
    reader = whole_record(project, visit.person, "verification")
    kept = [Checkpoint.parse(typed)] if typed else []
    # Taken first, so that the new checkpoint vouches for nothing that was not verified.
    latest = reader.checkpoint()
    outcome = reader.verify(*kept)
    return project_page_of(visit, project, "record.html", outcome=outcome, kept=kept, latest=latest)


def export(visit: Visit) -> Response:
    project = chosen_project(visit)
    lines = whole_record(project, visit.person, "export").export(Filter())
    saved_as = {"Content-Disposition": 'attachment; filename="sayso-record.jsonl"'}
    return StreamingResponse(_chunks(lines), headers=saved_as, media_type="application/jsonl")


def _chunks(lines: Iterator[str]) -> Iterator[str]:
    """Each one costs a change of thread."""
    while some := list(islice(lines, _LINES_AT_ONCE)):
        yield "\n".join(some) + "\n"


def _tabs(visit: Visit, project: Project) -> dict[str, str]:
    rights = rights_in(project, visit.person)
    allowed = ((tab, label) for tab, (label, right) in TABS.items() if right in rights)
    return {address_of(project, tab): label for tab, label in allowed}
