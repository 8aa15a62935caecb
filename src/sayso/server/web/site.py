"""What every page needs: the server's address, its people, and the projects in its store."""

from __future__ import annotations

import hashlib
from collections import Counter
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from sayso.approval.requests import Person, Request
from sayso.gate.admin.actors import NotFoundError
from sayso.gate.admin.records import project_names
from sayso.gate.admin.rights import Right, projects_with
from sayso.gate.admin.sign_ins import SignIns
from sayso.gate.approvals.inbox import Inbox
from sayso.gate.approvals.waiting import WaitingList
from sayso.gate.project import Project

if TYPE_CHECKING:
    from sayso.server.service import Service


class Site:
    def __init__(self, service: Service) -> None:
        self.service = service
        self.project = service.project
        self.home = service.home
        self.waiting = WaitingList(self.home)
        self.origin = service.settings.public_url
        self.sign_ins = SignIns(self.project, self.origin)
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
        return Inbox(self.home.of_request(request))

    def projects_of(self, person: Person) -> dict[str, str]:
        return {key_of(name): name for name in project_names(self.home, person)}

    def project_for(self, person: Person, key: str) -> Project:
        """Somebody else's project looks like one that does not exist."""
        if (name := self.projects_of(person).get(key)) is None:
            raise NotFoundError("there is no such project")
        return self.home.named(name)

    def overseen_by(self, person: Person) -> list[Project]:
        """The projects that the person audits or administers."""
        return projects_with(self.home, person, Right.AUDIT)


def key_of(name: str) -> str:
    """Stands for any text in an address or a form."""
    return hashlib.sha256(name.encode(errors="replace")).hexdigest()[:12]
