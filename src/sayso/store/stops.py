"""The stops in force in each project."""

from collections.abc import Iterable

import msgspec
from msgspec import Struct

from sayso.core.call import RunState
from sayso.store.database import Database
from sayso.store.documents import Documents
from sayso.store.projects import Projects

_NAME = "stops"


class Stop(Struct, frozen=True, kw_only=True):
    """With neither a user nor an agent, it stops everything."""

    user: str | None = None
    agent: str | None = None
    by: str
    since: float
    note: str = ""

    def covers(self, user: str, agents: Iterable[str]) -> bool:
        """`agents` are a run's own, and those above it."""
        return self.user in (None, user) and (self.agent is None or self.agent in agents)


class Stops:
    def __init__(self, database: Database, projects: Projects, documents: Documents) -> None:
        self._database = database
        self._projects = projects
        self._documents = documents

    def of(self, project: str) -> list[Stop]:
        return msgspec.json.decode(self._documents.get(project, _NAME) or "[]", type=list[Stop])

    def covering(self, project: str, run: RunState) -> Stop | None:
        return next((s for s in self.of(project) if s.covers(run.user, run.agents)), None)

    def save(self, project: str, stops: list[Stop], ending: Iterable[RunState] = ()) -> None:
        """Inside the project's write. Every process then reads its runs again."""
        self._documents.put(project, _NAME, msgspec.json.encode(stops).decode())
        stopped = (msgspec.structs.replace(run, stopped=True) for run in ending)
        self._database.run_many(
            "UPDATE runs SET ended = 1, body = ? WHERE id = ?",
            [(msgspec.json.encode(run).decode(), run.id) for run in stopped],
        )
        self._projects.restamp(project, "runs_stamp")
        self._database.notify()
