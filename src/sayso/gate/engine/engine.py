"""The gate in this process: gathers facts, decides, and records before anything runs.

What an allowed call does not need is imported late, since a hook's process may decide only one.
List such modules in `preloading.py`.
"""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import replace

from sayso.approval.approver import Answer, ApprovalRequest
from sayso.approval.requests import Person
from sayso.base.errors import StoreError
from sayso.base.terms import Reason, Verdict
from sayso.base.text import shortened
from sayso.core.call import Call, CallKind, RunState
from sayso.core.capabilities import Capability, capability, could_use
from sayso.core.case import Case
from sayso.core.decide import decide
from sayso.core.decision import Decision, failure
from sayso.core.facts import Machine
from sayso.gate.approvals import host_dialog
from sayso.gate.approvals.exceptions import Exceptions
from sayso.gate.backend import Definitions, RunHandle, RunSpec
from sayso.gate.engine import own_files, results, runs
from sayso.gate.engine.commit import MOST_TRIES, UNSETTLED, Prepared, commit, confirm, prepare
from sayso.gate.engine.facts import StoredFacts, gather
from sayso.gate.engine.limits import hold_for_dialog, limits_stand
from sayso.gate.engine.withheld import WithheldTools
from sayso.gate.project import Project
from sayso.policy.compiled import Policy
from sayso.store.database import Row
from sayso.store.forks import allow_forks, hold_forks_off
from sayso.store.identity import StoreLostError

if TYPE_CHECKING:
    from sayso.relations.listing import Listing, Page

_ALLOW = Verdict.ALLOW
_TRIES = tuple(range(MOST_TRIES))  # quicker to start on than a range
_DRY_TRIES = (None, *_TRIES[1:])
_STORE_LOST = (
    "Sayso's store has been deleted, emptied or replaced, so no call can run. "
    "Tell the user, who can see more with `sayso audit verify`."
)


class Pending(Struct, gc=False):
    """A decision that permits nothing until it has been committed."""

    handle: RunHandle
    policy: Policy
    facts: StoredFacts
    prepared: Prepared


class Engine:
    def __init__(self, project: Project, most_open_requests: int | None = None) -> None:
        self.project = project
        self._most_open_requests = most_open_requests
        self._confirmed: tuple[Policy, Row] | None = None
        self._last_allowed: tuple[str, str | None] | None = None
        """A run and its call that made no file, whose outcome then needs nothing to be read."""
        self._withheld = WithheldTools(project)
        exceptions = Exceptions(project, most_open_requests)
        self.request_exception = exceptions.request
        self.exception_is_open = exceptions.is_open
        self.exception_requests = exceptions.waiting
        self.approve_exception = exceptions.approve
        self.escalate_exception = exceptions.escalate

    @property
    def last_policy(self) -> Policy | None:
        """That of the last commit. Finding the present one may take a read of the store."""
        confirmed = self._confirmed
        return confirmed[0] if confirmed else None

    def start(self, start: RunSpec, parent: RunHandle | None = None) -> RunHandle:
        return runs.start_run(self.project, start, parent)

    def is_leader(self, agent: str) -> bool:
        declared = self.project.policy().agent(agent)
        return bool(declared and declared.leader)

    def attach(self, token: str) -> RunHandle:
        return runs.attach_run(self.project, token)

    def end(self, handle: RunHandle) -> None:
        runs.end_run(self.project, handle.run)

    def check(self, handle: RunHandle, call: Call, machine: Machine | None = None) -> Decision:
        try:
            for tries in _DRY_TRIES:
                case = self.case(handle, call, machine, dry_run=True, tries=tries)
                if not case.facts.graph.moved:
                    return case.decision
            return _failure(call.tool, StoreError(UNSETTLED))
        except Exception as error:
            return _failure(call.tool, error)

    def authorize(self, handle: RunHandle, call: Call, machine: Machine | None = None) -> Decision:
        project = self.project
        try:
            for tries in _TRIES:
                try:
                    thread = hold_forks_off()
                    try:
                        case = self.case(handle, call, machine, dry_run=False, tries=tries)
                        pending = self.prepare(handle, case)
                    finally:
                        allow_forks(thread)
                except Exception as error:
                    return self.refuse(handle.run, call, error)
                with project.store.write(project.name):
                    committed = self.commit(pending)
                if committed:
                    decision = case.decision
                    if decision.verdict is _ALLOW and not pending.prepared.note_files:
                        self._last_allowed = handle.run.id, decision.id
                    return decision
            return self.refuse(handle.run, call, StoreError(UNSETTLED))
        except Exception as error:
            return _failure(call.tool, error)

    def case(
        self,
        handle: RunHandle,
        call: Call,
        machine: Machine | None,
        *,
        dry_run: bool,
        tries: int | None = None,
    ) -> Case:
        """`tries` counts the earlier tries of a case that will be confirmed.

        The first goes by the policy and the stamps of the last commit, which saves reading them.
        """
        project = self.project
        if tries == 0 and (confirmed := self._confirmed):
            policy, state = confirmed
            run = handle.run
            facts = StoredFacts(project, policy, run, state, machine)
            facts.guesses = True
        else:
            policy, run, facts = gather(project, handle, machine, again=bool(tries))
        return decide(policy, run, call, facts, dry_run=dry_run)

    def prepare(self, handle: RunHandle, case: Case) -> Pending:
        """The rest of the work that needs no lock."""
        facts = case.facts
        assert isinstance(facts, StoredFacts)
        prepared = prepare(self.project, case)
        facts.ready(case.rules)
        return Pending(handle, case.policy, facts, prepared)

    def commit(self, pending: Pending) -> bool:
        """Inside the project's write. False if the call must be decided again."""
        project, policy, facts = self.project, pending.policy, pending.facts
        if not confirm(project, pending.handle, policy, facts):
            self._confirmed = None
            return False
        prepared = pending.prepared
        if prepared.tallies and not limits_stand(project, prepared.tallies, facts.now):
            return False
        commit(project, prepared, facts.now, self._most_open_requests)
        known = self._confirmed
        if known is None or known[0] is not policy or known[1] != facts.state:
            confirmed = policy, facts.state
            project.store.database.on_commit(partial(setattr, self, "_confirmed", confirmed))
        return True

    def refuse(self, run: RunState, call: Call, error: Exception) -> Decision:
        """Records that the call could not be decided."""
        decision = _failure(shortened(str(call.tool), 200), error)
        fields = decision.to_dict()
        del fields["message"]
        who = {"user": run.user, "agent": run.agent, "run": run.id}
        decision.id = self.project.record("decision", tool=decision.summary, **who, **fields)
        return decision

    def offer_dialog(self, handle: RunHandle, call: Call, decision: Decision) -> bool:
        """Whether a host's own dialog may answer this `ask`. If so, the host must now show it."""
        project = self.project
        if not host_dialog.may_go_to_host(project, decision):
            return False
        case = self.case(handle, call, None, dry_run=True)
        if not hold_for_dialog(project, case, decision):
            return False
        # Once the call has run, it is too late to see which of its files were new.
        if note := own_files.prepare_writes(project, case):
            with project.store.write(project.name):
                note(decision.id or "")
        return True

    def finish_dialog(
        self, handle: RunHandle, decision_id: str, host: str, error: str | None
    ) -> None:
        """The call that `offer_dialog` passed on has run, so somebody said yes."""
        project = self.project
        note = own_files.prepare_result(project, handle.run.id, decision_id)
        with project.store.write(project.name):
            allowed = host_dialog.record_host_approval(project, handle.run, decision_id, host)
            if allowed != decision_id:
                results.record_outcome(project, handle.run, allowed, error, note)

    def usable(
        self, handle: RunHandle, names: list[str], kind: CallKind, definitions: Definitions = None
    ) -> list[str]:
        blank, digests = self._blank_case(handle), definitions or {}
        cases = [
            replace(blank, call=Call(n, {}, kind=kind, definition=digests.get(n))) for n in names
        ]
        self._withheld.record(cases)
        return [case.call.tool for case in cases if could_use(case)]

    def capabilities(self, handle: RunHandle, target: str | None) -> list[Capability]:
        """For each operation, or each that could be about the target."""
        case = self._blank_case(handle)
        return [
            capability(case, operation, target)
            for operation in case.policy.operations.values()
            if not target or any(target.startswith(f"{s.type}:") for s in operation.subjects)
        ]

    def finish(self, handle: RunHandle, decision_id: str, error: str | None) -> None:
        project, run = self.project, handle.run
        is_known = self._last_allowed == (run.id, decision_id)
        note_files = None if is_known else results.prepare_outcome(project, run, decision_id)
        # The tool has run, so nothing waits on this record. The next decision syncs it.
        with project.store.database.write_unsynced(project.name):
            results.record_outcome(project, run, decision_id, error, note_files)

    def filter(self, handle: RunHandle, decision_id: str, result: Any) -> Any:
        return results.filtered(self.project, handle, decision_id, result)

    def visible(self, handle: RunHandle, type: str, relation: str, page: Page) -> Listing:
        from sayso.gate.listings import visible_to

        return visible_to(self.project, handle, type, relation, page)

    def attended(self, handle: RunHandle) -> bool:
        from sayso.gate.approvals.listeners import is_attended

        return is_attended(self.project, handle.run)

    def wait(self, handle: RunHandle, request: str, timeout: float) -> bool:
        project = self.project
        deadline = project.clock() + timeout
        while not self.is_settled(handle, request, awaited=timeout > 0):
            if (left := deadline - project.clock()) <= 0:
                return False
            project.store.database.wait(min(left, 1.0))
        return True

    def is_own_request(self, handle: RunHandle, request: str) -> bool:
        found = self.project.store.requests.get(request)
        return bool(found and (found.project, found.user) == (self.project.name, handle.run.user))

    def is_settled(self, handle: RunHandle, request: str, awaited: bool = False) -> bool:
        """`awaited` tells the inbox that a call is held up by it."""
        project, now = self.project, self.project.clock()
        if not project.store.requests.is_open(request, now) or not runs.fresh(project, handle).live(
            now
        ):
            return True
        if awaited:
            from sayso.gate.approvals.waiting import mark_awaited

            mark_awaited(project, request)
        return False

    def show(self, handle: RunHandle, request: str) -> ApprovalRequest:
        from sayso.gate.approvals.inbox import Inbox

        return Inbox(self.project).show(request, Person(handle.run.user, "approver"))

    def answer(self, handle: RunHandle, request: str, answer: Answer) -> None:
        from sayso.gate.approvals.inbox import Inbox

        Inbox(self.project).answer(
            request, Person(answer.by or handle.run.user, "approver"), answer
        )

    def close(self) -> None:
        self.project.store.close()

    def _blank_case(self, handle: RunHandle) -> Case:
        policy, run, facts = gather(self.project, handle)
        return Case(policy, run, Call("", {}), facts, Decision(Verdict.DENY, Reason.ERROR), False)


def _failure(tool: str, error: Exception) -> Decision:
    decision = failure(tool, error)
    if isinstance(error, StoreLostError):
        decision.message = _STORE_LOST
    return decision
