"""Who may answer a request."""

from sayso.approval.requests import Person, Request, name_key
from sayso.core.access import first_role, relation_path
from sayso.gate.engine.people import facts_about
from sayso.gate.home import Home
from sayso.gate.project import Project
from sayso.policy.compiled import Approvers


def may_answer(project: Project, person: Person, request: Request) -> bool:
    if not request.approvers:
        return person.owns_state or person.name == request.user
    if project.policy_source != request.policy_source in ("accepted", "published"):
        # Or an edit that nobody accepted could put anybody in the approvers' role.
        project = Home.of(project).of_request(request)
    return all(_is_among(project, person, named, request) for named in request.approvers)


def _is_among(project: Project, person: Person, named: Approvers, request: Request) -> bool:
    if not named.own and name_key(person.name) == name_key(request.user):
        return False
    policy = project.policy()
    asker, facts = facts_about(project, policy, person)
    role = policy.roles.get(named.role or "")
    if role and first_role([role], asker, facts):
        return True
    subjects = [name for name in request.subjects if ":" in name]
    return bool(named.relation and subjects) and all(
        named.relation in policy.model.relations(name.partition(":")[0])
        and relation_path(asker, str(named.relation), name, facts)
        for name in subjects
    )
