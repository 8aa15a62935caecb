"""Works out whom an entry of `approvers` may stand for."""

from collections.abc import Iterator

from sayso.approval.requests import Person, Request
from sayso.gate.project import Project
from sayso.gate.sign_on.settings import groups_at_sign_in
from sayso.policy.compiled import Approvers
from sayso.relations.listing import Page, list_users
from sayso.store.people import People


class Candidates:
    """Those whom one entry of `approvers` may take in. `may_answer` has the last word."""

    def __init__(self, project: Project, request: Request, named: Approvers, most: int) -> None:
        self._project, self._page = project, Page(limit=most)
        policy = project.policy()
        self._graph = project.graph(policy, project.store.projects.state(project.name)[0])
        self.complete = True
        # What is looked up cannot be listed. No approver depends on the policy's own lookups.
        self._looks_up = bool(project.lookup_functions.keys() - policy.lookups.keys())
        self._names: set[str] = set()
        self._by_sign_in = False
        if role := policy.roles.get(named.role or ""):
            self._add(*role.users)
            for relation, group in role.groups:
                self._add_related(relation, group)
        subject = next((name for name in request.subjects if ":" in name), "")
        if named.relation in policy.model.relations(subject.partition(":")[0]):
            self._add_related(str(named.relation), subject)

    def people(self) -> Iterator[Person]:
        yield from (Person(name, "web") for name in sorted(self._names))
        if self._by_sign_in:
            project = self._project
            sessions = People(project.store.database).held("session", project.clock())
            yield from (Person(each.name, "web", each.relationships) for each in sessions)

    def _add(self, *names: str) -> None:
        self.complete &= "*" not in names
        self._names.update(name for name in names if name != "*")

    def _add_related(self, relation: str, object: str) -> None:
        listing = list_users(self._graph, object, relation, page=self._page)
        self._add(*(entry.user.partition(":")[2] for entry in listing.entries))
        self.complete &= not (listing.next or listing.unchecked or self._looks_up)
        if self._takes_a_providers_group(relation, object):
            self._by_sign_in, self.complete = True, False

    def _takes_a_providers_group(self, relation: str, object: str) -> bool:
        form = groups_at_sign_in()
        type, _, member = form.partition("#")
        if member not in self._graph.model.relations(type):
            return False
        if object.startswith(f"{type}:"):
            return True
        groups = list_users(self._graph, object, relation, form, page=Page(limit=1))
        return bool(groups.entries or groups.unchecked or groups.next)
