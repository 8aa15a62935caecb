"""Who may reach what, for access reviews and for narrowing a search. Nothing is recorded."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from sayso.base.errors import RefusedError
from sayso.core.access import scope_gap
from sayso.core.call import RunState
from sayso.gate.backend import RunHandle
from sayso.gate.engine.runs import fresh
from sayso.gate.project import Project
from sayso.policy.compiled import Policy
from sayso.relations.graph import Graph
from sayso.relations.listing import Listing, Page, list_objects, list_users


def objects_for(
    project: Project, user: str, relation: str, type: str, context: Mapping[str, Any], page: Page
) -> Listing:
    """For a caller who may see evidence."""
    return list_objects(_graph(project, project.policy()), user, relation, type, context, page)


def users_for(
    project: Project, object: str, relation: str, type: str, context: Mapping[str, Any], page: Page
) -> Listing:
    """For a caller who may see evidence."""
    return list_users(_graph(project, project.policy()), object, relation, type, context, page)


def visible_to(
    project: Project, handle: RunHandle, type: str, relation: str, page: Page, evidence: bool = True
) -> Listing:
    """What the run's own user is related to.

    Without `evidence` the caller may be the agent itself. It gets no paths, and only a relation
    that an operation in its scope asks for.
    """
    policy, run = project.policy(), fresh(project, handle)
    if not run.live(project.clock()):
        raise RefusedError("the run is over")
    if not (evidence or _in_scope(policy, run, type, relation)):
        raise RefusedError("no operation in this run's scope needs that relation to that type")
    graph = _graph(project, policy).overlay(run.relationships)
    listing = list_objects(graph, f"user:{run.user}", relation, type, run.context, page)
    if evidence:
        return listing
    return Listing([replace(entry, path=()) for entry in listing.entries], listing.next)


def _in_scope(policy: Policy, run: RunState, type: str, relation: str) -> bool:
    return any(
        (needed.type, needed.relation) == (type, relation)
        for operation in policy.operations.values()
        if not scope_gap(policy, run, operation.permission)
        for needed in operation.subjects
    )


def _graph(project: Project, policy: Policy) -> Graph:
    graph = project.graph(policy, project.store.projects.state(project.name)[0])
    return lookups.over(graph) if (lookups := project.lookups(policy)) else graph
