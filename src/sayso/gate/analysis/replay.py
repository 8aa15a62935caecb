"""Decides recorded calls again under another policy, to show what would change."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct

from sayso.base.terms import Approval, Mode, Reason, Verdict
from sayso.core.call import Call, RunState
from sayso.core.decide import decide
from sayso.core.facts import Consent
from sayso.core.rules import RuleIndex
from sayso.gate.engine.facts import StoredFacts
from sayso.gate.project import Project
from sayso.policy.compiled import Policy
from sayso.store.records import Filter

Record = dict[str, Any]

_EXAMPLES = 3
_AFTER_ASKING = {Reason.REJECTED, Reason.APPROVAL_EXPIRED, Reason.PERSON_MUST_RUN}
_STRICTNESS = {Verdict.ALLOW: 0, Verdict.ASK: 1, Verdict.DENY: 2}


class Outcome(Struct, frozen=True):
    """What the policy and the mode say, before any rule or person."""

    verdict: Verdict
    cause: str


class Change(Struct):
    operation: str
    before: Outcome
    after: Outcome
    count: int = 0
    examples: list[dict[str, str]] = []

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


class _PolicyAlone(StoredFacts):
    """Today's rules and approvals would hide what the policy itself does."""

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
    changes: dict[tuple[str, Outcome, Outcome], Change] = {}
    unjudged: dict[str, Unjudged] = {}
    unchanged = 0
    for record in records.scan(project.name, msgspec.structs.replace(wanted, events=["decision"])):
        if cause := _why_unjudged(record):
            group = unjudged.setdefault(cause, Unjudged(cause))
            group.count += 1
            group.ids += [record["id"]] * (group.count <= 1000)
            continue
        run = recorded_run(project, record)
        facts = _PolicyAlone(project, policy, run, state)
        facts.now = datetime.fromisoformat(record["ts"]).timestamp()
        facts.mode = _mode_at(mode_changes, record["seq"], facts.mode)
        decision = decide(policy, run, recorded_call(record), facts, dry_run=False).decision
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


def _why_unjudged(record: Record) -> str | None:
    if record.get("args") is None:
        return "its arguments could not be read or recorded"
    if not record.get("args_complete"):
        return "its arguments were redacted, or too large to keep"
    if record.get("machine") == "remote":
        return "its paths were judged on another machine"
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
    return msgspec.convert({k: record[k] for k in Call.__struct_fields__ if k in record}, Call)


def _mode_at(changes: Iterable[Record], seq: int, today: Mode | None) -> Mode | None:
    """The next change says what it replaced, which holds even where older ones were pruned."""
    following = next((change for change in changes if change["seq"] > seq), None)
    if following is None:
        return today
    return None if following["previous"] == "default" else Mode(following["previous"])


def _outcome(decision: Record) -> Outcome:
    asked = decision["verdict"] == Verdict.ASK or decision["reason"] in _AFTER_ASKING
    if asked or decision["approval"] not in (None, Approval.MODE):
        return Outcome(Verdict.ASK, ", ".join(decision["exceptions"]) or f"risk {decision['risk']}")
    return Outcome(Verdict(decision["verdict"]), decision["reason"])
