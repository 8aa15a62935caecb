"""The stop switch: ends an agent's, a user's or everybody's runs, and lets no more start."""

from msgspec import Struct

from sayso.approval.requests import State
from sayso.base.errors import InputError, RefusedError
from sayso.base.text import shortened
from sayso.gate.admin.actors import Actor, name_of
from sayso.gate.admin.rights import Right, admit_look, require
from sayso.gate.approvals.settling import withdraw
from sayso.gate.engine.runs import check_name
from sayso.gate.project import Project
from sayso.store.stops import Stop

__all__ = ["Stop", "Target", "resume", "stop", "stops_in"]

_LONGEST_NOTE = 500


class Target(Struct, frozen=True, kw_only=True):
    """Neither means everything."""

    user: str | None = None
    agent: str | None = None

    def __post_init__(self) -> None:
        if self.user is not None and self.agent is not None:
            raise InputError("a stop is for a user or for an agent, not both")
        for what, name in (("user", self.user), ("agent", self.agent)):
            if name is not None:
                check_name(what, name)

    def __str__(self) -> str:
        if self.user is None:
            return "everything" if self.agent is None else f"the agent {self.agent}"
        return f"the user {self.user}"

    def names(self, stop: Stop) -> bool:
        return (stop.user, stop.agent) == (self.user, self.agent)


def stop(project: Project, actor: Actor, target: Target, note: str = "") -> int:
    """Returns how many runs it ended. They stay ended after a `resume`."""
    from sayso.sandbox import plans

    store, by, note = project.store, name_of(actor), shortened(note.strip(), _LONGEST_NOTE)
    # First without the lock, since no rate limit holds back a caller who may not do this.
    require(project, actor, Right.STOP, "stopping agents")
    with store.write(project.name):
        require(project, actor, Right.STOP, "stopping agents")
        now = store.timeline.settle(project.name, project.clock())
        new = Stop(user=target.user, agent=target.agent, by=by, since=now, note=note)
        live = [r for r in store.runs.live(project.name, now) if new.covers(r.user, r.agents)]
        others = [each for each in store.stops.of(project.name) if not target.names(each)]
        store.stops.save(project.name, [*others, new], ending=live)
        _record(project, "stopped", target, by, runs=len(live), note=note or None)
        for run in live:
            project.record("run_ended", run=run.id, user=run.user, agent=run.agent, cause="stopped")
        for request in store.requests.current(State.OPEN, now, project.name):
            if new.covers(request.user, request.askers):
                withdraw(project, request.id, "stopped")
    for run in live:
        plans.end(run.id, project.machine.state_folder())
    return len(live)


def resume(project: Project, actor: Actor, target: Target) -> list[Stop]:
    """Lifts just that stop. Returns those that are still in force."""
    with project.store.write(project.name):
        require(project, actor, Right.RESUME, "resuming")
        stops = project.store.stops.of(project.name)
        others = [each for each in stops if not target.names(each)]
        if others != stops:
            project.store.stops.save(project.name, others)
            _record(project, "resumed", target, name_of(actor))
            return others
    raise RefusedError(f"there is no stop for {target}; `sayso stop` lists them")


def stops_in(project: Project, actor: Actor) -> list[Stop]:
    admit_look(project, actor, Right.STOP, "stops")
    return project.store.stops.of(project.name)


def _record(project: Project, event: str, target: Target, by: str, **fields: object) -> None:
    project.record(event, user=target.user, agent=target.agent, scope=str(target), by=by, **fields)
