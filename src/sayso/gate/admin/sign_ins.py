"""Sessions of the web inbox, and the single-use tickets that lead to one."""

from typing import Any, Literal

from sayso.approval.requests import Person
from sayso.gate.project import Project
from sayso.relations.relationship import Relationship
from sayso.store.database import SHARED
from sayso.store.people import People, Ticket

__all__ = ["ATTEMPT_WINDOW", "MOST_ATTEMPTS", "SESSION_LIFETIME", "SignIns", "Ticket"]

SESSION_LIFETIME = 12 * 3600
MOST_ATTEMPTS = 60
ATTEMPT_WINDOW = 60

Step = Literal["link", "challenge", "provider"]


class SignIns:
    """For the server at `origin`, which has proved who somebody is before it starts a session."""

    def __init__(self, project: Project, origin: str) -> None:
        self._project = project
        self._people = People(project.store.database)
        self._origin = origin

    def publish_address(self) -> None:
        """For the links that are made at a terminal."""
        self._people.set_inbox_address(self._origin)

    def start(self, name: str, how: str, groups: tuple[Relationship, ...], replacing: str) -> str:
        """Returns the session's secret."""
        project, now = self._project, self._project.clock()
        about = {"origin": self._origin, "project": project.name}
        ticket = Ticket(name, now + SESSION_LIFETIME, about, groups)
        with project.store.write(project.name):
            project.store.timeline.settle(project.name, project.clock())
            self.end(replacing)
            project.record("signed_in", user=name, by=name, method=how)
            return self._people.issue("session", ticket, now)

    def holder(self, secret: str) -> Person | None:
        project = self._project
        now = project.store.timeline.now(project.name, project.clock())
        session = self._people.find("session", secret, now)
        # Another server may share this database, with its own idea of who people are.
        if session is None or session.about.get("origin") != self._origin:
            return None
        return Person(session.name, "web", session.relationships)

    def count(self, person: Person) -> int:
        return len(self._people.held("session", self._project.clock(), person.name))

    def end(self, secret: str) -> None:
        self._people.take("session", secret, self._project.clock())

    def end_all(self, person: Person) -> None:
        self._people.revoke("session", person.name, self._project.clock())

    def admit_attempt(self, who: str) -> bool:
        """Counts one, unless there have been too many of late."""
        now = self._project.clock()

        def has_room() -> bool:
            return len(self._people.held("attempt", now, who)) < MOST_ATTEMPTS

        if not has_room():  # asked outside the lock first, so that a flood holds up no decision
            return False
        with self._project.store.write(SHARED):
            if admitted := has_room():
                self._people.issue("attempt", Ticket(who, now + ATTEMPT_WINDOW), now)
        return admitted

    def issue(
        self, step: Step, name: str, lifetime: float, about: dict[str, Any], secret: str = ""
    ) -> str:
        now = self._project.clock()
        return self._people.issue(step, Ticket(name, now + lifetime, about), now, secret)

    def find(self, step: Step, secret: str) -> Ticket | None:
        return self._people.find(step, secret, self._project.clock())

    def take(self, step: Step, secret: str) -> Ticket | None:
        return self._people.take(step, secret, self._project.clock())
