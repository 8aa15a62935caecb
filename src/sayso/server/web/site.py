"""What every page needs: the server's address, its store, and the projects in that store."""

from __future__ import annotations

import hashlib
import os
from collections import Counter
from contextlib import suppress
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from sayso.approval.requests import Person, Request, State
from sayso.base.errors import EvaluationError, InputError
from sayso.base.places import POLICY_NAME
from sayso.gate.admin.trust import trusted_text
from sayso.gate.approvals.inbox import Inbox
from sayso.gate.project import Project, project_name
from sayso.policy.loading import FixedPolicy
from sayso.store.people import People
from sayso.store.records import Filter

if TYPE_CHECKING:
    from sayso.server.service import Service


class Site:
    def __init__(self, service: Service) -> None:
        self.service = service
        self.project = service.project
        self.store = service.project.store
        self.people = People(self.store.database)
        self.origin = service.settings.public_url
        url = urlsplit(self.origin)
        self.host = url.hostname or ""
        self.secure = url.scheme == "https"
        self._port = f"-{url.port}" if url.port else ""
        # Without a client id, the provider only vouches for the access tokens that start runs.
        self.provider = service.oidc if service.oidc and service.oidc.settings.client_id else None
        self.streams: Counter[str] = Counter()
        """How many live pages each person has open on this replica."""

    def now(self) -> float:
        return self.project.clock()

    def cookie_name(self, purpose: str) -> str:
        """Cookies know nothing of ports, so two servers on one host need different names."""
        return f"{'__Host-' * self.secure}sayso-{purpose}{self._port}"

    def inbox(self, request: Request) -> Inbox:
        if request.approvers:
            return Inbox(self.project_named(request.project, request.policy_file))
        # Then the request holds all that answering needs, even if its folder has gone.
        return Inbox(Project(self.store, request.project, request.policy_file))

    def may_answer(self, person: Person, request: Request) -> bool:
        # One project's broken policy, or one relation that fails, must not close the inbox.
        with suppress(InputError, EvaluationError):
            return self.inbox(request).may_answer(person, request)
        return False

    def may_see(self, person: Person, request: Request) -> bool:
        return person.name == request.user or self.may_answer(person, request)

    def waiting(self, person: Person) -> list[Request]:
        """In every project of the store, oldest first."""
        found = self.store.requests.current(State.OPEN, self.now())
        return [request for request in found if self.may_see(person, request)]

    def projects_of(self, person: Person) -> dict[str, str]:
        """By key: the served project, then any other in whose record the person appears."""
        records, theirs = self.store.records, Filter(mentions=person.name)
        others = (name for name in records.projects() if name != self.project.name)
        names = [self.project.name, *(name for name in others if records.latest(name, theirs, 1))]
        return {key_of(name): name for name in names}

    def project_named(self, name: str, policy_file: str = "") -> Project:
        """Another project goes by the policy that its hooks use, or else by its policy file."""
        if name == self.project.name:
            return self.project
        project = Project(self.store, name, policy_file or os.path.join(name, POLICY_NAME))
        if trusted := trusted_text(project):
            return Project(self.store, name, trusted.path, FixedPolicy(trusted.compile()))
        # The path may come from another machine, and name some other policy on this one.
        if project_name(project.policy_file) != name:
            raise InputError(f"the policy of {name} is not on this server")
        return project


def key_of(name: str) -> str:
    """Stands for any text in an address or a form."""
    return hashlib.sha256(name.encode(errors="replace")).hexdigest()[:12]
