"""Decides recorded calls again under another policy, to show what would change."""

from collections.abc import Iterable
from datetime import datetime
from functools import partial
from typing import Any

import msgspec
from msgspec import Struct

from sayso.base.terms import Approval, Effect, Mode, Reason, Verdict
from sayso.core.call import Call, RunState
from sayso.core.charges import Charge, Reading
from sayso.core.decide import decide
from sayso.core.decision import Decision
from sayso.core.facts import Consent
from sayso.core.rules import RuleIndex
from sayso.gate.analysis.recorded_world import (
    CallersMachine,
    Record,
    ThisMachine,
    UnjudgedError,
    branches_in,
    guesses,
    recorded_rows,
)
from sayso.gate.engine.facts import StoredFacts
from sayso.gate.project import Project
from sayso.policy.company_data import ONE
from sayso.policy.compiled import Policy
from sayso.store.database import Row
from sayso.store.records import Filter

_EXAMPLES = 3
_WRITES = Effect.BRANCH_WRITE, Effect.FORCE_PUSH
_SHARED = Effect.SHARED_BRANCH
_AFTER_ASKING = {Reason.REJECTED, Reason.APPROVAL_EXPIRED, Reason.PERSON_MUST_RUN}
_STRICTNESS = {Verdict.ALLOW: 0, Verdict.ASK: 1, Verdict.DENY: 2}


class Judgement(Struct, frozen=True):
    """What the policy and the mode say, before any rule or person."""

    verdict: Verdict
    cause: str


class Change(Struct):
    operation: str
    before: Judgement
    after: Judgement
    count: int = 0
    examples: list[dict[str, str]] = []

    def __str__(self) -> str:
        was, now = (f"{each.verdict} ({each.cause})" for each in (self.before, self.after))
        return f"{self.count:,} x {self.operation}: was {was}, now {now}"

    @property
    def rank(self) -> tuple[int, int, int]:
        """Newly allowed first, then whatever else got looser."""
        after = _STRICTNESS[self.after.verdict]
        return after > 0, after - _STRICTNESS[self.before.verdict], -self.count


class Unjudged(Struct):
    cause: str
    count: int = 0
    ids: list[str] = []


class Replay(Struct, frozen=True):
    unchanged: int
    changes: list[Change]
    unjudged: list[Unjudged]

    def totals(self) -> tuple[int, int]:
        """How many calls would change, and how many were not judged."""
        return sum(each.count for each in self.changes), sum(each.count for each in self.unjudged)


class _PolicyAlone(StoredFacts):
    """Today's rules and approvals would hide what the policy itself does."""

    def __init__(
        self, project: Project, policy: Policy, run: RunState, state: Row, record: Record, on: Any
    ) -> None:
        super().__init__(project, policy, run, state, on)
        self._record = record
        self.now = datetime.fromisoformat(record["ts"]).timestamp()
        looked_up = [
            each.get("object", "") for each in record["checks"] if each["step"] == "lookup"
        ]
        # An application's own functions are in no policy, so only the record tells of them.
        types = {*policy.lookups, *(name.partition(":")[0] for name in looked_up)}
        lookups = dict.fromkeys(types, partial(recorded_rows, record))
        self.graph, self.looked_up = project.graph(policy, state[0]).overlay((), lookups), None

    def used(self, charge: Charge) -> Reading:
        return 0, len(charge.targets) * ONE or charge.amount

    def shares_branch(self, branch: str) -> bool:
        return any(each == branch for _, each in branches_in(self._record["checks"], _SHARED))

    def rules(self) -> RuleIndex:
        return RuleIndex()

    def answer(self, binding: str, request: str | None) -> Consent | None:
        return None

    def opening(self, kind: str, target: str) -> Consent | None:
        return None


def replay(project: Project, policy: Policy, wanted: Filter) -> Replay:
    records = project.store.records
    mode_changes = list(records.scan(project.name, Filter(events=["mode_changed"])))
    state = project.store.projects.state(project.name)
    changes: dict[tuple[str, Judgement, Judgement], Change] = {}
    unjudged: dict[str, Unjudged] = {}
    unchanged = 0
    for record in records.scan(project.name, msgspec.structs.replace(wanted, events=["decision"])):
        try:
            mode = _mode_at(mode_changes, record["seq"], Mode(state[2]) if state[2] else None)
            decision = _decided_again(project, policy, state, record, mode)
        except UnjudgedError as error:
            cause = str(error)
            group = unjudged.setdefault(cause, Unjudged(cause))
            group.count += 1
            group.ids += [record["id"]] * (group.count <= 1000)
            continue
        before, after = _outcome(record), _outcome(decision.to_dict())
        if before.verdict is after.verdict and (before == after or after.verdict is Verdict.DENY):
            unchanged += 1
            continue
        operation = decision.operation or record["operation"] or record["tool"]
        change = changes.setdefault((operation, before, after), Change(operation, before, after))
        change.count += 1
        if change.count <= _EXAMPLES:
            change.examples.append({key: record[key] for key in ("id", "user", "agent", "summary")})
    ranked = sorted(changes.values(), key=lambda change: change.rank)
    return Replay(unchanged, ranked, list(unjudged.values()))


def _decided_again(
    project: Project, policy: Policy, state: Row, record: Record, mode: Mode | None
) -> Decision:
    if cause := _why_unjudged(record):
        raise UnjudgedError(cause)
    run, call = recorded_run(project, record), recorded_call(record)

    def on(machine: object) -> Decision:
        facts = _PolicyAlone(project, policy, run, state, record, machine)
        facts.mode = mode
        return decide(policy, run, call, facts, dry_run=False).decision

    if record.get("machine") == "remote":
        return on(CallersMachine(record["cwd"]))
    written = branches_in(record["checks"], *_WRITES)
    for guess in guesses(branch for _, branch in written):
        decision = on(machine := ThisMachine(project.machine, guess))
        if not machine.asked or branches_in(decision.checks, *_WRITES) == written:
            return decision
        if not written:
            break
    raise UnjudgedError("the record does not say which branch was checked out")


def _why_unjudged(record: Record) -> str | None:
    if record.get("args") is None:
        return "its arguments could not be read or recorded"
    if not record.get("args_complete"):
        return "its arguments were redacted, or too large to keep"
    if record["reason"] == Reason.LIMIT_REACHED or any(c.get("past") for c in record["checks"]):
        return "it went past a limit, and what limits had counted is not replayed"
    return None


def recorded_run(project: Project, record: Record) -> RunState:
    run = project.store.runs.by_id(project.name, record["run"]) or RunState(
        record["run"],
        record["user"],
        record["agent"],
        record.get("root", project.folder),
        0,
        context=record.get("context", {}),
    )
    # A run that has ended since was live then, unless the record says otherwise.
    stopped = record["reason"] == Reason.STOPPED
    over = stopped or record["reason"] == Reason.RUN_ENDED
    return msgspec.structs.replace(run, ended=over, stopped=stopped, expires=float("inf"))


def recorded_call(record: Record) -> Call:
    fields = {name: record[name] for name in Call.__struct_fields__ if name in record}
    # The record's own `sandbox` is the level that the decision gave.
    return msgspec.convert(fields | {"sandbox": record.get("caller_confines", False)}, Call)


def _mode_at(changes: Iterable[Record], seq: int, today: Mode | None) -> Mode | None:
    """The next change says what it replaced, which holds even where older ones were pruned."""
    following = next((change for change in changes if change["seq"] > seq), None)
    if following is None:
        return today
    return None if following["previous"] == "default" else Mode(following["previous"])


def _outcome(decision: Record) -> Judgement:
    asked = decision["verdict"] == Verdict.ASK or decision["reason"] in _AFTER_ASKING
    if asked or decision["approval"] not in (None, Approval.MODE):
        return Judgement(
            Verdict.ASK, ", ".join(decision["exceptions"]) or f"risk {decision['risk']}"
        )
    return Judgement(Verdict(decision["verdict"]), decision["reason"])
