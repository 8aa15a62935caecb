"""Starts, lists and ends runs for somebody other than the run itself."""

from msgspec.structs import replace

from sayso.base.errors import RefusedError
from sayso.core.call import RunState
from sayso.gate.admin.actors import Actor, name_of
from sayso.gate.admin.rights import Right, note_look, rights_in
from sayso.gate.backend import RunHandle, RunSpec
from sayso.gate.engine.runs import end_run, start_run
from sayso.gate.home import Home
from sayso.gate.project import Project
from sayso.store.keys import Key, Keys


def start_with_key(project: Project, key: Key, spec: RunSpec) -> RunHandle:
    check_for_runs(key)
    if not key.covers(spec.user, spec.agent):
        raise RefusedError(f"the key {key.name} does not start runs for that user and agent")
    if key.limited and spec.context:
        raise RefusedError(f"the key {key.name} is limited, so it vouches for no context")
    keys = Keys(project.store.database)
    with project.store.write(project.name):
        # Read again under the lock, or this run could outlive a revocation made just now.
        if not keys.secrets_of(key, project.clock()):
            raise RefusedError(f"the key {key.name} has been revoked")
        handle = start_run(project, replace(spec, by=f"key {key.name}"), None)
        if handle.run.leader and not key.leaders:
            raise RefusedError(f"`{spec.agent}` is a leader, which takes a key made with --leaders")
        keys.note_run(key, handle.run.id, handle.run.expires, project.clock())
    return handle


def run_anywhere(home: Home, token: str) -> tuple[str, RunState] | None:
    """The run that a token stands for, after its project's name."""
    runs = home.store.runs
    run = (project := runs.project_of(token)) and runs.by_token(project, token)
    return (project, run) if project and run else None


def check_for_runs(actor: Actor) -> None:
    if isinstance(actor, Key) and not actor.may("runs"):
        raise RefusedError(f"the key {actor.name} is not for runs; that takes --can runs")


def live_runs(project: Project, actor: Actor) -> list[RunState]:
    """All for an administrator, those that it covers for a key, and anybody else's own."""
    check_for_runs(actor)
    if sees_all := Right.RUNS in rights_in(project, actor):
        note_look(project, actor, "runs")
    live = project.store.runs.live(project.name, project.clock())
    return [run for run in live if sees_all or _is_own(actor, run)]


def end_run_by_id(project: Project, actor: Actor, run_id: str) -> None:
    """Somebody else's run looks like one that does not exist."""
    check_for_runs(actor)
    run = project.store.runs.by_id(project.name, run_id)
    if run is None or not (_is_own(actor, run) or Right.RUNS in rights_in(project, actor)):
        raise RefusedError("there is no such run in this project")
    end_run(project, run, by=name_of(actor))


def _is_own(actor: Actor, run: RunState) -> bool:
    return actor.covers_run(run) if isinstance(actor, Key) else name_of(actor) == run.user
