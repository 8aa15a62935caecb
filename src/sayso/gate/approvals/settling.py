"""Closes the requests that no longer need an answer."""

from sayso.approval.requests import Request, State
from sayso.gate.approvals.requests import spend
from sayso.gate.project import Project


def withdraw(project: Project, request_id: str, cause: str = "dialog") -> None:
    """Closes a request that is still open. It permits nothing: the next try is decided afresh."""
    requests = project.store.requests
    if not requests.is_open(request_id, project.clock()):
        return
    with project.store.write():
        request = requests.get(request_id)
        if request and request.project == project.name and request.state is State.OPEN:
            request.ending = cause
            spend(project, request)
            record_closing(project, request)


def record_closing(project: Project, request: Request) -> None:
    about = {"user": request.user, "agent": request.agent, "summary": request.summary}
    project.record("request_closed", request=request.id, cause=request.ending, **about)
