"""Records the tools that a listing leaves out because they are not as they were pinned."""

from collections.abc import Iterable

from msgspec.structs import replace

from sayso.base.text import shortened
from sayso.core.capabilities import could_use
from sayso.core.case import Case
from sayso.core.pins import pin_problem
from sayso.gate.project import Project

_MOST_KNOWN = 10_000
_MOST_AT_ONCE = 100


class WithheldTools:
    """Once for each run and each form of a tool, since clients list often."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._known: set[tuple[str, str, str | None]] = set()

    def record(self, cases: Iterable[Case]) -> None:
        project = self._project
        news = {
            key: (case, cause)
            for case in cases
            if (cause := pin_problem(case.policy, case.call))
            and (key := (case.run.top, case.call.tool, case.call.definition)) not in self._known
            and could_use(replace(case, call=replace(case.call, definition=None)))
        }
        if not news:
            return
        if len(self._known) > _MOST_KNOWN:
            self._known.clear()
        with project.store.write(project.name):
            for key, (case, cause) in [*news.items()][:_MOST_AT_ONCE]:
                run, call = case.run, case.call
                who = {"user": run.user, "agent": run.agent, "run": run.id}
                what = {"tool": shortened(call.tool, 200), "definition": call.definition}
                project.record("tool_withheld", cause=cause, **who, **what)
                self._known.add(key)
