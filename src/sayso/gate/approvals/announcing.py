"""Hands out the requests that a webhook has yet to announce, each to one replica."""

from sayso.approval.requests import Request
from sayso.gate.project import Project
from sayso.store.announcements import Announcements
from sayso.store.database import SHARED

_RETRY_AFTER = 15.0


def claim_next(project: Project) -> Request | None:
    """It is handed out again shortly, unless it is `mark_announced` by then."""
    store, now = project.store, project.clock()
    announcements = Announcements(store.database)
    if not announcements.next_due(project.name, now):  # usually so, and takes no lock
        return None
    with store.write(SHARED):
        if not (due := announcements.next_due(project.name, now)):
            return None
        announcements.hold(due, now + _RETRY_AFTER)
        return store.requests.get(due)


def mark_announced(project: Project, request: Request) -> None:
    with project.store.write(SHARED):
        Announcements(project.store.database).hold(request.id, request.expires)
