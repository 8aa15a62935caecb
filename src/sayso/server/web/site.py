"""What every page needs: the server's address, its store, and the projects in that store."""

from __future__ import annotations

import hashlib
import os
from contextlib import suppress
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from sayso.approval.requests import Person, Request, State
from sayso.base.errors import InputError
from sayso.base.places import POLICY_NAME
from sayso.gate.desk import Desk
from sayso.gate.project import Project
from sayso.gate.trust import trusted_text
from sayso.policy.loading import FixedPolicy
from sayso.store.people import People
from sayso.store.records import Filter

if TYPE_CHECKING:
    from sayso.server.service import Service

_USUAL_PORTS = {"http": 80, "https": 443}


class Site:
    def __init__(self, service: Service) -> None:
        self.service = service
        self.project = service.project
        self.store = service.project.store
        self.people = People(self.store.database)
        url = urlsplit(service.settings.public_url)
        self.host = url.hostname or ""
        self.secure = url.scheme == "https"
        self._port = url.port or _USUAL_PORTS[url.scheme]
        # Spelt as a browser spells it, since Origin headers and passkeys are compared with it.
        address = url.netloc.lower().removesuffix(f":{_USUAL_PORTS[url.scheme]}")
        self.origin = f"{url.scheme}://{address}"

    def now(self) -> float:
        return self.project.clock()

    def cookie_name(self, purpose: str) -> str:
        """Cookies know nothing of ports, so two servers on one host need different names."""
        return f"{'__Host-' * self.secure}sayso-{purpose}-{self._port}"

    def desk(self, request: Request) -> Desk:
        if request.project == self.project.name:
            return Desk(self.project)
        return Desk(Project(self.store, request.project, request.policy_file))

    def may_answer(self, person: Person, request: Request) -> bool:
        with suppress(InputError):  # one project's broken policy must not close the inbox
            return self.desk(request).may_answer(person, request)
        return False

    def waiting(self, person: Person) -> list[Request]:
        """In every project of the store, oldest first."""
        found = self.store.requests.current(State.OPEN, self.now())
        return [request for request in found if self.may_answer(person, request)]

    def projects_of(self, person: Person) -> dict[str, str]:
        """By key: the served project, then any other in whose record the person appears."""
        records, theirs = self.store.records, Filter(mentions=person.name)
        others = (name for name in records.projects() if name != self.project.name)
        names = [self.project.name, *(name for name in others if records.latest(name, theirs, 1))]
        return {key_of(name): name for name in names}

    def project_named(self, name: str) -> Project:
        """Another project goes by the policy that its hooks use, or else the one in its folder."""
        if name == self.project.name:
            return self.project
        project = Project(self.store, name, os.path.join(name, POLICY_NAME))
        if trusted := trusted_text(project):
            return Project(self.store, name, trusted.path, FixedPolicy(trusted.compile()))
        return project


def key_of(name: str) -> str:
    """Stands for any text in an address or a form."""
    return hashlib.sha256(name.encode(errors="replace")).hexdigest()[:12]
