"""What follows an allowed call: its outcome is recorded, and its result is filtered."""

from collections.abc import Callable
from typing import Any

from sayso.base.errors import EvaluationError, RefusedError
from sayso.base.terms import Verdict
from sayso.core.call import RunState
from sayso.gate.backend import RunHandle
from sayso.gate.engine import own_files
from sayso.gate.engine.commit import MOST_TRIES, UNSETTLED, confirm
from sayso.gate.engine.facts import gather
from sayso.gate.project import Project


def prepare_outcome(project: Project, run: RunState, decision_id: str) -> Callable[[], None] | None:
    record = project.store.records.get(project.name, decision_id) or {}
    if (record.get("run"), record.get("verdict")) != (run.id, Verdict.ALLOW):
        raise RefusedError("this run has no such allowed call")
    return own_files.prepare_result(project, run.id, decision_id)


def record_outcome(
    project: Project,
    run: RunState,
    decision_id: str,
    error: str | None,
    note_files: Callable[[], None] | None,
) -> None:
    """Inside the project's write."""
    fields = {"agent": run.agent, "decision": decision_id, "run": run.id, "user": run.user}
    fields |= {"outcome": "success"} if error is None else {"outcome": "failure", "error": error}
    project.store.records.add(project.name, "result", project.clock(), fields)
    if note_files:
        note_files()


def filtered(project: Project, handle: RunHandle, decision_id: str, result: Any) -> Any:
    """Filtered before the lock and confirmed under it, as a call is decided."""
    from sayso.core.results import filter_for  # which a hook can do without

    record = project.store.records.get(project.name, decision_id) or {}
    try:
        for tries in range(MOST_TRIES):
            policy, run, facts = gather(project, handle, again=tries > 0)
            found = filter_for(policy, run, record, result, facts)
            counts = found.for_record()
            if facts.looked_up:
                counts["lookups"] = facts.looked_up.evidence() or None
            facts.ready(())
            with project.store.write(project.name):
                if confirm(project, handle, policy, facts):
                    _record(project, run, "result_filtered", decision=decision_id, **counts)
                    return found.result
        raise EvaluationError(UNSETTLED)
    except EvaluationError as error:
        _record(project, handle.run, "result_withheld", decision=decision_id, cause=str(error))
    raise RefusedError("Sayso withheld the result, because it could not check it.")


def _record(project: Project, run: RunState, event: str, **fields: Any) -> None:
    project.record(event, user=run.user, agent=run.agent, run=run.id, **fields)
