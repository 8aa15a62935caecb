"""Notices when a request opens or closes, or a run ends, in any process."""

from sayso.gate.approvals.waiting import open_requests_stamp
from sayso.gate.project import Project
from sayso.gate.published import PUBLISHED


class Changes:
    """One of these looks at the store, however many callers and pages are waiting."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._seen: object = None
        self.open_requests = 0

    def look(self) -> bool:
        """Whether anything has changed since the last look."""
        project, rows = self._project, self._project.store.projects
        requests = open_requests_stamp(project)
        serves_many = project.policy_source == PUBLISHED
        state = rows.every_state() if serves_many else rows.state(project.name)
        before, self._seen = self._seen, (requests, state)
        self.open_requests = requests[0]
        return self._seen != before

    def wait(self, timeout: float) -> None:
        self._project.store.database.wait(timeout)
