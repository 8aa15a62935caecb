"""Answers the decision's questions from the store and the machine."""

from collections.abc import Callable
from threading import get_ident
from typing import Any, TypeVar

from sayso.approval.requests import Request, State
from sayso.base.terms import Mode
from sayso.core.call import RunState
from sayso.core.charges import Charge, Reading
from sayso.core.facts import Consent, Machine
from sayso.core.lookups import LookedUp
from sayso.core.rules import Rule, RuleIndex
from sayso.gate.approvals.requests import is_under_same_policy
from sayso.gate.backend import RunHandle
from sayso.gate.engine import own_files
from sayso.gate.engine.runs import fresh
from sayso.gate.project import Project
from sayso.policy.compiled import Policy
from sayso.store.database import Row, WouldWait

T = TypeVar("T")

# For this long after an approval lapses, the agent is told so before anybody is asked again.
_LAPSE_IS_NEWS_FOR = 600.0
# Conditions and the machine are not looked at again, so a decision keeps for only so long.
_KEEPS_FOR = 10.0
# A request that closed for these causes was not answered: the question has gone away.
_DECIDED_AFRESH = ("rule", "mapping", "changed")


class StoredFacts:
    """For one decision. It notes what it was asked, so that `stands` can ask again.

    `state` is the project's row. It may be out of date if `stands` will be called.
    """

    __slots__ = (
        "_asked",
        "_project",
        "_rules",
        "_run",
        "_used_rules",
        "_was_ready",
        "graph",
        "guesses",
        "looked_up",
        "machine",
        "mode",
        "now",
        "state",
    )

    def __init__(
        self,
        project: Project,
        policy: Policy,
        run: RunState,
        state: Row | None = None,
        machine: Machine | None = None,
    ) -> None:
        stamp, _, mode, _ = self.state = state or project.store.projects.state(project.name)
        self._project = project
        self._run = run
        self._asked: dict[tuple[Any, ...], object] = {}
        self._rules: RuleIndex | None = None
        self._used_rules: tuple[Rule, ...] = ()
        self.now = self._was_ready = project.store.timeline.now(project.name, project.clock())
        self.mode: Mode | None = Mode(mode) if mode else None
        self.graph = project.graph(policy, stamp)
        lookups = project.lookups(policy) if policy.lookups or project.lookup_functions else None
        self.looked_up: LookedUp | None = lookups
        if lookups:
            self.graph = lookups.over(self.graph)
        self.guesses = False
        self.machine: Machine = machine or project.machine

    def rules(self) -> RuleIndex:
        if self._rules is None:
            store = self._project.store
            if store.database.hurried == get_ident():  # the rule file may have to be parsed
                raise WouldWait
            self._rules = store.rules.index(self._project.name)
        return self._rules

    def answer(self, binding: str, request: str | None) -> Consent | None:
        return self._noted(StoredFacts._answer, binding, request)

    def opening(self, kind: str, target: str) -> Consent | None:
        return self._noted(StoredFacts._opening, kind, target)

    def used(self, charge: Charge) -> Reading:
        return self._project.store.limits.read(self._project.name, charge, self.now)

    def shares_branch(self, branch: str) -> bool:
        return self._noted(StoredFacts._shares_branch, branch)

    def made_by_run(self, path: str) -> bool:
        digest = self._noted(StoredFacts._made_digest, path)
        on_this_machine = self.machine is self._project.machine
        return bool(
            digest and on_this_machine and own_files.is_unchanged_and_untracked(path, digest)
        )

    def held_as(self, path: str) -> str:
        return own_files.held_as(self._project, self._run, path, self.machine)

    def places_made(self) -> list[str]:
        return self._project.store.activity.made_paths(self._project.name, self._run.top)

    def ready(self, used_rules: tuple[Rule, ...]) -> None:
        """The slow work is done, and the wait for the lock begins."""
        self._used_rules, clock = used_rules, self._project.clock()
        if clock > self._was_ready:
            self._was_ready = clock

    def stands(self, run: RunState, state: Row, now: float) -> bool:
        """Under the lock: whether all that was read is the same for the run as it is `now`."""
        then, self.now = self.now, now
        if not then - 1 < now < self._was_ready + _KEEPS_FOR:
            return False
        if (not run.live(now) and self._run.live(then)) or run.stopped != self._run.stopped:
            return False
        if state[2] != self.state[2]:
            return False
        self.state = state
        if not self.graph.stands(state[0]):
            return False
        if self._rules is not None and not self._rules_stand(self._rules, run):
            return False
        return not self._asked or self._answers_stand(then)

    def _answers_stand(self, then: float) -> bool:
        return all(
            read(self, *arguments) == found and not _has_lapsed(found, then, self.now)
            for (read, *arguments), found in self._asked.items()
        )

    def _rules_stand(self, rules: RuleIndex, run: RunState) -> bool:
        project = self._project
        return project.store.rules.stands(project.name, rules) and all(
            rule.applies(run, self.now) for rule in self._used_rules
        )

    def _noted(self, read: Callable[..., T], *arguments: str | None) -> T:
        """One decision gets one answer to each question, even if the store changes meanwhile."""
        if (question := (read, *arguments)) not in self._asked:
            self._asked[question] = read(self, *arguments)
        return self._asked[question]  # type: ignore[return-value]

    def _answer(self, binding: str, request: str | None) -> Consent | None:
        project = self._project
        paused = project.store.requests.get(request) if request else None
        if paused and (paused.user, paused.agent) == (self._run.user, self._run.holder):
            # Everybody who waited on a request gets its no, whatever has changed since.
            state = paused.state_at(self.now)
            if state not in (State.OPEN, State.APPROVED) and paused.ending not in _DECIDED_AFRESH:
                return self._consent(paused, paused.expires)
        found = project.store.requests.unspent(project.name, binding)
        if found is None or found.state is State.OPEN or not is_under_same_policy(project, found):
            return None
        grace = _LAPSE_IS_NEWS_FOR if found.state is State.APPROVED else 0
        return self._consent(found, found.expires) if self.now < found.expires + grace else None

    def _opening(self, kind: str, target: str) -> Consent | None:
        project, run = self._project, self._run
        found = project.store.requests.openings(
            project.name, run.user, run.holder, kind, target, self.now
        )
        consents = (self._consent(request, expires) for request, expires in found)
        return next((c for c in consents if c.grant is None or c.grant.live(self.now)), None)

    def _shares_branch(self, branch: str) -> bool:
        project = self._project
        return project.store.activity.branch_is_shared(project.name, branch, self._run, self.now)

    def _made_digest(self, path: str) -> str | None:
        return self._project.store.activity.made_digest(self._project.name, path, self._run.id)

    def _consent(self, request: Request, expires: float) -> Consent:
        return consent_of(self._project, request, self.now, expires)


def gather(
    project: Project, handle: RunHandle, machine: Machine | None = None, *, again: bool = False
) -> tuple[Policy, RunState, StoredFacts]:
    """As everything is now. `again` notes each object read, so that no other's change matters."""
    policy = project.source.current()
    state = project.store.projects.state(project.name)
    run = handle.run if handle.stamp == state[1] else fresh(project, handle, state[1])
    facts = StoredFacts(project, policy, run, state, machine)
    if again:
        facts.graph = facts.graph.watched()
    return policy, run, facts


def _has_lapsed(found: object, then: float, now: float) -> bool:
    if not isinstance(found, Consent):
        return False
    return then < found.expires <= now or bool(found.grant and then < found.grant.expires <= now)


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
        approvers=tuple(request.approvers),
        people=tuple(request.approved_by),
    )
