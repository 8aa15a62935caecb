"""Starts, lists and ends runs for somebody other than the run itself."""

from msgspec.structs import replace

from sayso.base.errors import RefusedError
from sayso.core.call import RunState
from sayso.gate.admin.actors import Actor, manages, name_of
from sayso.gate.backend import RunHandle, RunSpec
from sayso.gate.engine.runs import end_run, start_run
from sayso.gate.project import Project
from sayso.store.keys import Key, Keys


def start_with_key(project: Project, key: Key, spec: RunSpec) -> RunHandle:
    if not key.covers(spec.user, spec.agent):
        raise RefusedError(f"the key {key.name} does not start runs for that user and agent")
    if key.limited and spec.context:
        raise RefusedError(f"the key {key.name} is limited, so it vouches for no context")
    keys = Keys(project.store.database)
    with project.store.write(project.name):
        # Read again under the lock, or this run could outlive a revocation made just now.
        if key not in keys.live(project.name, project.clock()):
            raise RefusedError(f"the key {key.name} has been revoked")
        handle = start_run(project, replace(spec, by=f"key {key.name}"), None)
        if handle.run.leader and not key.leaders:
            raise RefusedError(f"`{spec.agent}` is a leader, which takes a key made with --leaders")
        keys.note_run(key, handle.run.id, handle.run.expires, project.clock())
    return handle


def live_runs(project: Project, actor: Actor | Key) -> list[RunState]:
    live = project.store.runs.live(project.name, project.clock())
    return [run for run in live if _reaches(actor, run)]


def end_run_by_id(project: Project, actor: Actor | Key, run_id: str) -> None:
    """Somebody else's run looks like one that does not exist."""
    run = project.store.runs.by_id(project.name, run_id)
    if run is None or not _reaches(actor, run):
        raise RefusedError("there is no such run in this project")
    end_run(project, run)


def _reaches(actor: Actor | Key, run: RunState) -> bool:
    if isinstance(actor, Key):
        return actor.covers_run(run)
    return manages(actor) or name_of(actor) == run.user
