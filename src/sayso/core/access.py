"""Who holds a permission, what a run was given, and who is related to a target."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import Any

from sayso.base.errors import EvaluationError
from sayso.core.call import RunState
from sayso.core.facts import Facts
from sayso.policy.compiled import Policy, Role
from sayso.relations.relationship import is_plain_id

Path = Sequence[str]


def target_name(type_name: str, value: Any) -> str | None:
    """An id is a whole number or text, and never syntax."""
    if type(value) is int or (type(value) is str and is_plain_id(value)):
        return f"{type_name}:{value}"
    return None


def relation_path(run: RunState, relation: str, target: str, facts: Facts) -> Path | None:
    return facts.graph.check(f"user:{run.user}", relation, target, run.context, run.relationships)


def first_role(roles: Iterable[Role], run: RunState, facts: Facts) -> tuple[str, Path] | None:
    """A role that the run's user is in, and the path that proves it."""
    problem = None
    for role in roles:
        if "*" in role.users or run.user in role.users:
            return role.name, ()
        for relation, group in role.groups:
            try:
                if path := relation_path(run, relation, group, facts):
                    return role.name, path
            except EvaluationError as error:
                problem = error  # another role may still prove it
    if problem:
        raise problem
    return None


def scope_gap(policy: Policy, run: RunState, permission: str | None) -> str | None:
    """Why the run was not given this permission. None stands for an unmapped tool."""
    for name in run.agents:
        # Read from today's policy, so that narrowing an agent binds runs already started.
        if (agent := policy.agent(name)) is None:
            return f"the policy has no agent `{name}`"
        if permission is not None and permission not in agent.scope:
            return f"`{permission}` is not in the scope of the agent `{name}`"
    for scope in run.scopes:
        if permission is None:
            return "a run with a narrowed scope cannot use unmapped tools"
        if not any(fnmatchcase(permission, pattern) for pattern in scope):
            return f"`{permission}` is not in this run's scope"
    return None
