"""Starts, finds and ends runs."""

from __future__ import annotations

import os
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

import msgspec

from sayso.audit.redaction import Redactor
from sayso.base.clock import timestamp
from sayso.base.errors import InputError, RefusedError
from sayso.base.places import root_for
from sayso.base.spelling import choices
from sayso.base.text import shortened
from sayso.core.access import scope_gap
from sayso.core.arguments import plain_arguments
from sayso.core.call import Ancestor, RunState
from sayso.gate.backend import RunHandle, RunSpec
from sayso.gate.project import Project
from sayso.policy.compiled import Policy
from sayso.policy.patterns import is_glob
from sayso.relations.relationship import is_plain_id

if TYPE_CHECKING:
    from sayso.gate.oidc import Identity

RUN_PREFIX = "sayso_run_"
MAX_RUN_DEPTH = 32
_MAX_NAME = 256


class StoppedError(RefusedError):
    def __init__(self) -> None:
        super().__init__("this user or agent has been stopped, so no run starts until a resume")


def start_run(project: Project, start: RunSpec, parent: RunHandle | None) -> RunHandle:
    policy = project.policy()
    if not start.stored and parent is None:
        # An agent that the policy lacks gets a recorded denial, like any other refusal.
        return RunHandle(_top_run(project, policy, start))
    above = parent.run if parent else None
    run = _child_run(project, policy, start, above) if above else _top_run(project, policy, start)
    _check_scope(policy, run, start.scope or ())
    import secrets  # slow to import, and most hooks go on with a run that they have

    token = RUN_PREFIX + secrets.token_urlsafe(32)
    context = Redactor(project.store.key).arguments(run.context)
    with project.store.write(project.name):
        now = project.store.timeline.settle(project.name, project.clock())
        if project.store.stops.covering(project.name, run):
            raise StoppedError
        # Read under the lock, or a child could outlive a parent that ended just now.
        if parent and not (above := fresh(project, parent)).live(now):
            raise RefusedError("the parent run is over")
        if above and above.expires < run.expires:
            run = msgspec.structs.replace(run, expires=above.expires)
        project.store.runs.add(project.name, run, token, start.label)
        project.record(
            "run_started",
            run=run.id,
            user=run.user,
            agent=run.agent,
            parent=above.id if above else None,
            scope=start.scope,
            expires=timestamp(run.expires),
            leader=run.leader or None,
            by=start.by,
            relationships=[*map(str, start.relationships)] or None,
            context=context or None,
        )
    return RunHandle(run, token)


def start_signed_on(project: Project, identity: Identity, start: RunSpec) -> RunHandle:
    """It ends when the access token does. An agent may hold that token, so it is never a leader."""
    left = identity.expires - project.clock()
    vouched = msgspec.structs.replace(
        start,
        user=identity.user,
        relationships=tuple(filter(project.policy().model.permits, identity.relationships)),
        lifetime=min(start.lifetime or left, left),
        label="sign-on",
        by="access token",
    )
    return start_run(project, vouched, None)


def attach_run(project: Project, token: str) -> RunHandle:
    if (run := project.store.runs.by_token(project.name, token)) is None:
        raise RefusedError(f"that token belongs to no run of the project {project.name}")
    return RunHandle(run, token)


def end_run(project: Project, run: RunState, by: str | None = None) -> None:
    from sayso.sandbox import plans

    if run.stored:
        with project.store.write(project.name):
            if project.store.runs.end(project.name, run.id):
                project.record("run_ended", run=run.id, user=run.user, agent=run.agent, by=by)
    plans.end(run.id, project.machine.state_folder())


def fresh(project: Project, handle: RunHandle, stamp: object = ...) -> RunState:
    """The run as the store has it now. It is read again only when some run has changed."""
    if stamp is ...:
        stamp = project.store.projects.state(project.name)[1]
    if handle.stamp != stamp:
        handle.run, handle.stamp = _as_it_is_now(project, handle.run), stamp
    return handle.run


def _as_it_is_now(project: Project, run: RunState) -> RunState:
    if not run.stored:  # a stop could not end it, so it is held for as long as the stop lasts
        stopped = project.store.stops.covering(project.name, run) is not None
        return msgspec.structs.replace(run, ended=stopped, stopped=stopped)
    if run.ended:
        return run
    found = project.store.runs.by_id(project.name, run.id)
    if found is None or found.ended:
        return msgspec.structs.replace(run, ended=True, stopped=bool(found and found.stopped))
    if found.expires < run.expires:  # the clock was set back
        return msgspec.structs.replace(run, expires=found.expires)
    return run


def _top_run(project: Project, policy: Policy, start: RunSpec) -> RunState:
    check_name("user", start.user)
    check_name("agent", start.agent)
    agent = policy.agent(start.agent)
    try:
        context = plain_arguments(start.context)
    except InputError as error:
        raise InputError(error.cause.replace("the arguments", "the context's values")) from None
    return RunState(
        id=_new_id(),
        user=start.user,
        agent=start.agent,
        root=start.root or root_for(project.folder, os.path.realpath(start.cwd or os.getcwd())),
        expires=project.clock() + _lifetime(policy, start.agent, start.lifetime),
        scopes=() if start.scope is None else (start.scope,),
        context=context,
        relationships=start.relationships,
        leader=bool(agent and agent.leader and start.stored and start.label is None),
        launched=start.stored and start.label is None,
        stored=start.stored,
    )


def _child_run(project: Project, policy: Policy, start: RunSpec, parent: RunState) -> RunState:
    agent = start.agent or parent.agent
    check_name("agent", agent)
    if len(parent.ancestors) >= MAX_RUN_DEPTH:
        raise RefusedError(f"runs nest at most {MAX_RUN_DEPTH} deep")
    if start.user not in ("", parent.user) or start.context:
        raise RefusedError("a child run keeps its parent's user and context")
    return msgspec.structs.replace(
        parent,
        id=_new_id(),
        agent=agent,
        expires=min(parent.expires, project.clock() + _lifetime(policy, agent, start.lifetime)),
        scopes=parent.scopes if start.scope is None else (*parent.scopes, start.scope),
        ancestors=(*parent.ancestors, Ancestor(parent.id, parent.agent)),
        leader=False,  # a grant cannot be passed on
        stored=True,
    )


def _check_scope(policy: Policy, run: RunState, asked: tuple[str, ...]) -> None:
    if policy.agent(run.agent) is None:
        fix = choices(run.agent, policy.agents, "declare it under `agents`")
        raise RefusedError(f"the policy has no agent `{run.agent}`; {fix}")
    known = {op.permission for op in policy.operations.values() if op.permission}
    for wanted in asked:
        meant = [p for p in known if fnmatchcase(p, wanted)] if is_glob(wanted) else []
        gaps = [scope_gap(policy, run, permission) for permission in meant or [wanted]]
        if all(gaps):
            raise RefusedError(f"a run can only narrow, and {gaps[0]}")


def check_name(what: str, name: str) -> None:
    if not isinstance(name, str) or len(name) > _MAX_NAME or not is_plain_id(name):
        fix = "give a plain name, without `#`, `*` or control characters"
        raise InputError(f"`{shortened(str(name), 60)}` cannot be the name of the {what}", fix)
    if what == "user" and name.startswith("user:"):
        raise InputError(f"`{name}` cannot be the name of the user", "leave out `user:`")
    if what == "agent" and name.strip().lower() == "human":
        raise InputError("no agent is named `human`", "give it another name")


def _lifetime(policy: Policy, name: str, wanted: float | None) -> float:
    agent = policy.agent(name)
    longest = agent.lifetime if agent else 3600.0
    return longest if wanted is None else min(wanted, longest)


def _new_id() -> str:
    return f"run-{os.urandom(6).hex()}"
