"""The gate in this process: gathers facts, decides, and records before anything runs."""

from typing import Any

from msgspec.structs import replace

from sayso.approval.approver import Answer, ApprovalRequest
from sayso.approval.requests import Person
from sayso.audit.records import decision_fields, redactor_for
from sayso.base.errors import EvaluationError, RefusedError
from sayso.base.terms import Effect, Reason, Tier, Verdict
from sayso.base.text import shortened
from sayso.core.call import Call, CallKind, RunState
from sayso.core.capabilities import Capability, capability, could_use
from sayso.core.case import Case
from sayso.core.decide import decide
from sayso.core.decision import Decision, failure
from sayso.core.facts import Machine
from sayso.core.results import filter_result
from sayso.gate.approvals.exceptions import Exceptions
from sayso.gate.approvals.inbox import Inbox
from sayso.gate.approvals.listeners import is_attended
from sayso.gate.approvals.requests import request_for, spend
from sayso.gate.backend import RunHandle, RunSpec
from sayso.gate.engine import own_files, runs
from sayso.gate.engine.facts import StoredFacts
from sayso.gate.project import Project
from sayso.policy.compiled import Policy


class Engine:
    def __init__(self, project: Project, most_open_requests: int | None = None) -> None:
        self.project = project
        self._most_open_requests = most_open_requests
        exceptions = Exceptions(project, most_open_requests)
        self.request_exception = exceptions.request
        self.exception_is_open = exceptions.is_open
        self.exception_requests = exceptions.waiting
        self.approve_exception = exceptions.approve
        self.escalate_exception = exceptions.escalate

    def start(self, start: RunSpec, parent: RunHandle | None = None) -> RunHandle:
        return runs.start_run(self.project, start, parent)

    def is_leader(self, agent: str) -> bool:
        declared = self.project.policy().agent(agent)
        return bool(declared and declared.leader)

    def attach(self, token: str) -> RunHandle:
        return runs.attach_run(self.project, token)

    def end(self, handle: RunHandle) -> None:
        if handle.run.stored:
            runs.end_run(self.project, handle.run)

    def check(self, handle: RunHandle, call: Call, machine: Machine | None = None) -> Decision:
        try:
            return self.case(handle, call, machine, dry_run=True).decision
        except Exception as error:
            return failure(call.tool, error)

    def authorize(self, handle: RunHandle, call: Call, machine: Machine | None = None) -> Decision:
        try:
            # Decided under the write lock, so that no revocation falls between check and record.
            with self.project.store.write():
                try:
                    case = self.case(handle, call, machine, dry_run=False)
                except Exception as error:
                    return self._record_failure(handle.run, call, error)
                return self.commit(case)
        except Exception as error:
            return failure(call.tool, error)

    def case(
        self, handle: RunHandle, call: Call, machine: Machine | None, *, dry_run: bool
    ) -> Case:
        policy, run, facts = self._gather(handle, machine)
        return decide(policy, run, call, facts, dry_run=dry_run)

    def commit(self, case: Case) -> Decision:
        """Inside the write in which it was decided: acts on a decision and records it."""
        project, decision = self.project, case.decision
        store = project.store
        # Spent before the tool runs: a crash then costs a second question, never a second run.
        if case.answer and (answered := store.requests.get(case.answer.request)):
            spend(project, answered)
        if decision.verdict is Verdict.ASK:
            self._open_request(case)
        fields = decision_fields(case, redactor_for(case, store.key))
        if case.folder and case.facts.machine is not project.machine:
            fields["machine"] = "remote"
        decision.id = store.records.append(project.name, "decision", case.facts.now, fields)
        if decision.verdict is Verdict.ALLOW:
            self._note_activity(case, decision.id)
        return decision

    def usable(self, handle: RunHandle, names: list[str], kind: CallKind) -> list[str]:
        blank = self._blank_case(handle)
        return [n for n in names if could_use(replace(blank, call=Call(n, {}, kind=kind)))]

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
        # The tool has run, so nothing waits on this record. The next decision syncs it.
        with project.store.database.write_unsynced():
            outcome = "success" if error is None else "failure"
            self._record(run, "result", decision=decision_id, outcome=outcome, error=error)
            own_files.note_result(project, run.id, decision_id)

    def filter(self, handle: RunHandle, decision_id: str, result: Any) -> Any:
        with self.project.store.write():
            try:
                policy, run, facts = self._gather(handle, None)
                record = self.project.store.records.get(self.project.name, decision_id) or {}
                operation = policy.operations.get(record.get("operation", ""))
                if record.get("run") != run.id or not (operation and operation.results):
                    raise EvaluationError("the policy does not say how to filter this result")
                if not run.live(facts.now):
                    raise EvaluationError("the run is over")
                filtered = filter_result(operation.results, result, run, facts)
            except EvaluationError as error:
                self._record(handle.run, "result_withheld", decision=decision_id, cause=str(error))
            else:
                counts = {"kept": filtered.kept, "dropped": filtered.dropped}
                self._record(run, "result_filtered", decision=decision_id, **counts)
                return filtered.result
        raise RefusedError("Sayso withheld the result, because it could not check it.")

    def attended(self, handle: RunHandle) -> bool:
        return is_attended(self.project, handle.run)

    def wait(self, handle: RunHandle, request: str, timeout: float) -> bool:
        project = self.project
        deadline = project.clock() + timeout
        while not self.is_settled(handle, request):
            if (left := deadline - project.clock()) <= 0:
                return False
            project.store.database.wait(min(left, 1.0))
        return True

    def is_settled(self, handle: RunHandle, request: str) -> bool:
        project, now = self.project, self.project.clock()
        is_open = project.store.requests.is_open(request, now)
        return not (is_open and runs.fresh(project, handle).live(now))

    def show(self, handle: RunHandle, request: str) -> ApprovalRequest:
        return Inbox(self.project).show(request, Person(handle.run.user, "approver"))

    def answer(self, handle: RunHandle, request: str, answer: Answer) -> None:
        Inbox(self.project).answer(
            request, Person(answer.by or handle.run.user, "approver"), answer
        )

    def close(self) -> None:
        self.project.store.close()

    def _gather(
        self, handle: RunHandle, machine: Machine | None
    ) -> tuple[Policy, RunState, StoredFacts]:
        project = self.project
        policy = project.source.current()
        state = project.store.projects.state(project.name)
        run = runs.fresh(project, handle, state[1])
        return policy, run, StoredFacts(project, policy, run, state, machine)

    def _blank_case(self, handle: RunHandle) -> Case:
        policy, run, facts = self._gather(handle, None)
        return Case(policy, run, Call("", {}), facts, Decision(Verdict.DENY, Reason.ERROR), False)

    def _open_request(self, case: Case) -> None:
        decision, redactor = case.decision, redactor_for(case, self.project.store.key)
        try:
            request = request_for(self.project, case, redactor, self._most_open_requests)
        except RefusedError as error:
            decision.verdict, decision.reason = Verdict.DENY, Reason.ERROR
            decision.checks.append({"step": "request", "ok": False, "detail": str(error)})
            decision.message = f"Sayso refused this call: {error}."
            return
        decision.request = request.id
        if decision.tier is not Tier.HIGH:
            decision.message = (
                f"Sayso is holding this call until a person approves it. Ask the user to run "
                f"`sayso approve {request.id}` in their own terminal, then repeat the same call."
            )
        else:
            decision.message += f" `sayso approve {request.id}` shows it to them."

    def _note_activity(self, case: Case, decision_id: str) -> None:
        project, store = self.project, self.project.store
        for rule in case.rules:
            store.activity.use_rule(rule.id, case.facts.now)
        for _, opening in case.openings:
            store.requests.use_opening(opening.request)
        for part in case.parts:
            for tag in part.tags:
                if tag.effect is Effect.BRANCH_WRITE and tag.target and case.run.launched:
                    store.activity.write_branch(project.name, tag.target, case.run)
        if case.policy.cleans_own_files and case.facts.machine is project.machine:
            own_files.note_writes(project, case, decision_id)

    def _record_failure(self, run: RunState, call: Call, error: Exception) -> Decision:
        decision = failure(shortened(str(call.tool), 200), error)
        fields = decision.to_dict()
        del fields["message"]
        decision.id = self._record(run, "decision", tool=decision.summary, **fields)
        return decision

    def _record(self, run: RunState, event: str, **fields: Any) -> str:
        return self.project.record(event, user=run.user, agent=run.agent, run=run.id, **fields)
