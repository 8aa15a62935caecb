"""A project's live runs, and its stop switch."""

from starlette.responses import Response

from sayso.base.errors import InputError
from sayso.gate.admin import stops
from sayso.gate.admin.runs import end_run_by_id, live_runs
from sayso.gate.project import Project
from sayso.server.web.oversight.projects import back_to, chosen_project, project_page_of
from sayso.server.web.visit import Visit

MOST_SHOWN = 200


def page(visit: Visit) -> Response:
    return _page(visit, chosen_project(visit))


def end(visit: Visit) -> Response:
    end_run_by_id(project := chosen_project(visit), visit.person, visit.field("run"))
    return back_to(project, "runs")


def stop(visit: Visit) -> Response:
    project = chosen_project(visit)
    try:
        target = _target(visit)
    except InputError as error:
        return _page(visit, project, problem=str(error))
    ended = stops.stop(project, visit.person, target, visit.field("note"))
    return _page(visit, project, stopped=(str(target), ended))


def resume(visit: Visit) -> Response:
    stops.resume(project := chosen_project(visit), visit.person, _target(visit))
    return back_to(project, "runs")


def _target(visit: Visit) -> stops.Target:
    """A field left empty never means everything."""
    what, name = visit.field("what"), visit.field("name")
    if what == "all" and not name:
        return stops.Target()
    if what in ("agent", "user") and name:
        return stops.Target(**{what: name})
    raise InputError("name one agent or one user, or else choose everything")


def _page(
    visit: Visit, project: Project, problem: str = "", stopped: tuple[str, int] | None = None
) -> Response:
    in_force, sought = stops.stops_in(project, visit.person), visit.field("q")
    live = live_runs(project, visit.person)
    found = [run for run in live if sought in f"{run.id}\n{run.user}\n{run.agent}"]
    return project_page_of(
        visit,
        project,
        "runs.html",
        stops=in_force,
        runs=sorted(found, key=lambda run: (run.user, run.agent))[:MOST_SHOWN],
        left_out=len(found[MOST_SHOWN:]),
        total=len(live),
        names=sorted({run.agent for run in live} | {run.user for run in live[:MOST_SHOWN]}),
        sought=sought,
        stopped=stopped,
        problem=problem,
    )
