"""Answers the decision's questions from the store and the machine."""

from sayso.approval.requests import Request, State
from sayso.base.terms import Mode
from sayso.core.call import RunState
from sayso.core.facts import Consent, Machine
from sayso.core.rules import RuleIndex
from sayso.gate.engine.own_files import is_unchanged_and_untracked
from sayso.gate.project import Project
from sayso.policy.compiled import Policy
from sayso.store.database import Row

# For this long after an approval lapses, the agent is told so before anybody is asked again.
_LAPSE_IS_NEWS_FOR = 600.0


class StoredFacts:
    """For one decision. `state` is the project's row, read just before."""

    __slots__ = ("_project", "_run", "graph", "machine", "mode", "now")

    def __init__(
        self,
        project: Project,
        policy: Policy,
        run: RunState,
        state: Row | None = None,
        machine: Machine | None = None,
    ) -> None:
        stamp, _, mode = state or project.store.projects.state(project.name)
        self._project = project
        self._run = run
        self.now = project.clock()
        self.mode: Mode | None = Mode(mode) if mode else None
        self.graph = project.graph(policy, stamp)
        self.machine: Machine = machine or project.machine

    def rules(self) -> RuleIndex:
        return self._project.store.rules.index(self._project.name)

    def answer(self, binding: str, request: str | None) -> Consent | None:
        requests = self._project.store.requests
        paused = requests.get(request) if request else None
        if paused and (paused.user, paused.agent) == (self._run.user, self._run.holder):
            # Everybody who waited on a request gets its no, whatever has changed since.
            state = paused.state_at(self.now)
            if state not in (State.OPEN, State.APPROVED):
                return self._consent(paused, paused.expires)
        found = requests.unspent(self._project.name, binding)
        if found is None or found.state is State.OPEN:
            return None
        grace = _LAPSE_IS_NEWS_FOR if found.state is State.APPROVED else 0
        return self._consent(found, found.expires) if self.now < found.expires + grace else None

    def opening(self, kind: str, target: str) -> Consent | None:
        project, run = self._project, self._run
        found = project.store.requests.openings(
            project.name, run.user, run.holder, kind, target, self.now
        )
        consents = (self._consent(request, expires) for request, expires in found)
        return next((c for c in consents if c.grant is None or c.grant.live(self.now)), None)

    def shares_branch(self, branch: str) -> bool:
        project = self._project
        return project.store.activity.branch_is_shared(project.name, branch, self._run, self.now)

    def made_by_run(self, path: str) -> bool:
        project = self._project
        digest = project.store.activity.made_digest(project.name, path, self._run.id)
        on_this_machine = self.machine is project.machine
        return bool(digest and on_this_machine and is_unchanged_and_untracked(path, digest))

    def _consent(self, request: Request, expires: float) -> Consent:
        return consent_of(self._project, request, self.now, expires)


def consent_of(project: Project, request: Request, now: float, expires: float) -> Consent:
    state = request.state_at(now)
    assert state is not State.OPEN
    return Consent(
        request=request.id,
        state=state.value,
        expires=expires,
        by=request.by,
        approval=request.approval,
        grant=project.store.grants.get(project.name, request.grant) if request.grant else None,
        note=request.note,
        passkey=request.passkey,
        asked=request.asked,
    )
