"""Calls that a server has turned into tasks, whose results come later and by other methods."""

import threading

from sayso.base.terms import Verdict
from sayso.core.decision import Denied
from sayso.gate.library.run import Run
from sayso.gate.library.tools import FAILED
from sayso.hosts.mcp.admitted import Admitted, foresee
from sayso.hosts.mcp.messages import (
    INTERNAL_ERROR,
    INVALID_PARAMS,
    META,
    MISSING_CAPABILITY,
    Message,
    ProtocolError,
    error,
    part,
    stateless_version,
)
from sayso.hosts.mcp.results import passed

MOST_TASKS = 10_000
_EXTENSION = f"{META}tasks"
_UNSEEN = "the task's outcome was never fetched"
_BOOKKEEPING = {
    *("resultType", "taskId", "status", "createdAt", "lastUpdatedAt"),
    *("ttl", "ttlMs", "pollInterval", "pollIntervalMs"),
}


class Tasks:
    def __init__(self) -> None:
        self._calls: dict[str, Admitted] = {}
        self._lock = threading.Lock()

    def begin(self, admitted: Admitted, result: Message) -> Message | None:
        """The handle to pass on, or None if this result is not a task's handle."""
        # The stateless generation has the task's fields in the result itself.
        flat = result.get("resultType") == "task"
        task = result if flat else part(result, "task")
        if type(task.get("taskId")) is not str:
            return None
        with self._lock:
            self._calls[task["taskId"]] = admitted
            full = len(self._calls) > MOST_TASKS
            oldest = self._calls.pop(next(iter(self._calls))) if full else None
        if oldest:
            oldest.finish(_UNSEEN)
        shown = self.shown(admitted, task)
        return shown if flat else {"task": shown}

    def owner(self, task_id: object) -> Admitted | None:
        return self._calls.get(task_id) if type(task_id) is str else None

    def reach(self, run: Run, method: str, params: Message) -> Admitted:
        """A task is its call going on, so a right that has gone since closes it too."""
        if (admitted := self.owner(params["taskId"])) is None:
            raise _no_such_task(params)
        if method != "tasks/cancel":
            now = foresee(run, admitted.call)
            if now.verdict is Verdict.DENY:
                raise Denied(now)
        return admitted

    def visible(self, run: Run, task: object) -> Message | None:
        """A task that the server lists or announces, if the client may see it."""
        if not isinstance(task, dict) or (admitted := self.owner(task.get("taskId"))) is None:
            return None
        shown = self.shown(admitted, task)
        return None if foresee(run, admitted.call).verdict is Verdict.DENY else shown

    def shown(self, admitted: Admitted, task: Message) -> Message:
        """Records the outcome, if the task has one, and filters what it carries."""
        status = task.get("status")
        if status in ("failed", "cancelled"):
            if status == "failed":
                admitted.stopped()
            admitted.finish(f"task {status}")
        elif status == "completed":
            admitted.answered({"result": task.get("result")})
        if not admitted.filtered:
            return task | passed(admitted, {"result": task["result"]}) if "result" in task else task
        shown = {key: value for key, value in task.items() if key in _BOOKKEEPING}
        if "result" in task:
            rebuilt = part(passed(admitted, {"result": task["result"]}), "result")
            shown["result"] = rebuilt | {"resultType": "complete"}
        if "error" in task or "inputRequests" in task:
            shown |= {"status": "failed", **error(INTERNAL_ERROR, FAILED)}
        return shown

    def close(self) -> None:
        with self._lock:
            calls, self._calls = self._calls, {}
        for admitted in calls.values():
            admitted.finish(_UNSEEN)


def _no_such_task(params: Message) -> ProtocolError:
    """The error that a server would give, which looks at the client's capabilities first."""
    declared = part(part(part(params, "_meta"), f"{META}clientCapabilities"), "extensions")
    if stateless_version(params) is None or _EXTENSION in declared:
        return ProtocolError(INVALID_PARAMS, "no call made here started that task")
    needed: Message = {"requiredCapabilities": {"extensions": {_EXTENSION: {}}}}
    cause = f"the client does not declare the extension `{_EXTENSION}`"
    return ProtocolError(MISSING_CAPABILITY, cause, data=needed)
