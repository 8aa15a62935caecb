"""Starting, seeing and ending runs."""

import posixpath

from msgspec.structs import replace

from sayso.gate.admin.actors import Actor
from sayso.gate.admin.keys import Key
from sayso.gate.admin.runs import check_for_runs, end_run_by_id, live_runs, start_with_key
from sayso.gate.backend import RunHandle, RunSpec
from sayso.gate.engine.runs import fresh, start_signed_on
from sayso.gate.oidc import Identity
from sayso.gate.remote import wire
from sayso.gate.remote.wire import RunView, view_of
from sayso.server.api.callers import FOR_STAFF, Kind
from sayso.server.api.endpoint import Asked, Operation
from sayso.server.api.reported_machine import NOWHERE


def start_run(asked: Asked[Key], body: wire.NewRun) -> RunView:
    """Start a run: a user delegates to an agent. The reply holds its token."""
    wanted = replace(_wanted(body), user=body.user, context=body.context)
    handle = start_with_key(asked.project, asked.caller, wanted)
    return view_of(handle.run, handle.token)


def start_user_run(asked: Asked[Identity], body: wire.NewUserRun) -> RunView:
    """Start a run for the user of an OIDC access token, with its groups, until it expires."""
    handle = start_signed_on(asked.project, asked.caller, _wanted(body))
    return view_of(handle.run, handle.token)


def start_child(asked: Asked[RunHandle], body: wire.NewChild) -> RunView:
    """Start a run that has at most what this one has, and ends with it."""
    handle = asked.served.engine.start(_wanted(body), asked.caller)
    return view_of(handle.run, handle.token)


def this_run(asked: Asked[RunHandle]) -> RunView:
    """The run that the token stands for."""
    return view_of(fresh(asked.project, asked.caller))


def end_this_run(asked: Asked[RunHandle]) -> wire.Done:
    """End this run, and every run below it."""
    asked.served.engine.end(asked.caller)
    return wire.Done()


def list_runs(asked: Asked[Actor]) -> list[RunView]:
    """The live runs that a key covers, or a person's own. An administrator gets them all."""
    return [view_of(run) for run in live_runs(asked.project, asked.caller)]


def end_any_run(asked: Asked[Actor], body: wire.RunId) -> wire.Done:
    """End a run by its id, and every run below it. That revokes their tokens."""
    end_run_by_id(asked.project, asked.caller, body.id)
    return wire.Done()


def leaders(asked: Asked[Key]) -> wire.Leaders:
    """The agents that the policy makes leaders."""
    check_for_runs(asked.caller)
    agents = asked.project.policy().agents
    return wire.Leaders([name for name, agent in agents.items() if agent.leader])


def _wanted(body: wire.NewChild) -> RunSpec:
    root = body.root if isinstance(body, wire.NewUserRun) else None
    return RunSpec(
        agent=body.agent or "",
        scope=body.scope,
        lifetime=body.lifetime,
        root=posixpath.normpath(root or NOWHERE),
        # Marked, or a caller could pass for a session of the hooks that share this store.
        label=None if body.label is None else f"remote {body.label}",
    )


OPERATIONS = (
    Operation("POST /v1/runs", Kind.APPLICATION, start_run),
    Operation("GET /v1/runs", FOR_STAFF, list_runs),
    Operation("POST /v1/runs/end", FOR_STAFF, end_any_run, limited=False),
    Operation("GET /v1/leaders", Kind.APPLICATION, leaders),
    Operation("POST /v1/user-runs", Kind.USER, start_user_run),
    Operation("GET /v1/run", Kind.RUN, this_run),
    Operation("POST /v1/run/end", Kind.RUN, end_this_run, limited=False),
    Operation("POST /v1/run/children", Kind.RUN, start_child),
)
