"""The facts against which a person's own roles and relations are tested."""

from sayso.approval.requests import Person
from sayso.core.call import RunState
from sayso.gate.engine.facts import StoredFacts
from sayso.gate.project import Project
from sayso.policy.compiled import Policy


def facts_about(project: Project, policy: Policy, person: Person) -> tuple[RunState, StoredFacts]:
    """One session serves every project, so the groups that this model lacks are left out."""
    groups = tuple(filter(policy.model.permits, person.relationships))
    asker = RunState("", person.name, "", "", 0, relationships=groups)
    return asker, StoredFacts(project, policy, asker)
