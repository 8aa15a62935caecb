"""From what people keep approving, the rules that would have saved the most questions."""

import re
from collections import Counter, defaultdict
from datetime import datetime
from typing import Any

from msgspec import Struct

from sayso.approval.rule_entries import Entry, project_key
from sayso.base.terms import Approval
from sayso.core.decide import decide
from sayso.core.decision import Proposal
from sayso.gate.admin.rule_review import rule_objection
from sayso.gate.analysis.recorded_world import Record
from sayso.gate.analysis.replay import recorded_call, recorded_run
from sayso.gate.engine.facts import StoredFacts
from sayso.gate.project import Project
from sayso.store.records import Filter

LEAST_SAVED = 2

Need = tuple[str, str, frozenset[Proposal]]


class Suggestion(Struct, frozen=True):
    user: str
    agent: str
    rules: list[Proposal]
    saves: int


class Advice(Struct, frozen=True):
    suggestions: list[Suggestion]
    unused: list[dict[str, Any]]
    """Rules, as they are written."""


def suggestions(
    project: Project, since: float | None, most: int, user: str | None = None
) -> list[Suggestion]:
    """Best first. Each one's count assumes that those before it were accepted."""
    needs, spellings = _needs(project, since, user)
    found: list[Suggestion] = []
    while needs and len(found) < most:
        candidates = [need for need, _ in needs.most_common(200)]
        best = max(candidates, key=lambda need: (_saved(need, needs), -len(need[2])))
        if (saves := _saved(best, needs)) < LEAST_SAVED:
            break
        user, agent, rules = best
        narrowed = [_narrowest(rule, spellings[user, agent, rule]) for rule in rules]
        found.append(Suggestion(user, agent, sorted(narrowed, key=lambda p: p.match), saves))
        left: Counter[Need] = Counter()
        for need, count in needs.items():
            if rest := need[2] - rules if need[:2] == best[:2] else need[2]:
                left[need[0], need[1], rest] += count
        needs = left
    return found


def unused_rules(project: Project, idle: float) -> list[Entry]:
    """This project's rules that were neither made nor used in the last `idle` seconds."""
    uses, key = project.store.activity.rule_uses(), project_key(project.name)
    return [
        entry
        for entry in project.store.rules.entries()
        if entry.rule
        and entry.rule.project == key
        and uses.get(entry.rule.id, (0, _made(entry)))[1] < project.clock() - idle
    ]


def _needs(
    project: Project, since: float | None, user: str | None
) -> tuple[Counter[Need], dict[tuple[str, str, Proposal], set[str]]]:
    """For each approved call, the rules that it would still need; and how each was spelled."""
    wanted = Filter(events=["decision", "request_answered"], since=since, user=user)
    approved: list[Record] = []
    asked: dict[str, Need] = {}
    refused: set[tuple[str, Proposal]] = set()
    for record in project.store.records.scan(project.name, wanted):
        if record.get("answer") == "rejected" and (need := asked.get(record["request"])):
            refused.update((need[0], rule) for rule in need[2])
        elif record.get("remember") and record.get("request"):
            asked[record["request"]] = _need(record, [Proposal(**p) for p in record["remember"]])
        elif record.get("remember") and record["approval"] in (Approval.HUMAN, Approval.HOST):
            approved.append(record)

    needs: Counter[Need] = Counter()
    spellings: dict[tuple[str, str, Proposal], set[str]] = defaultdict(set)
    for record in approved:
        need = _need(record, _still_needed(project, record))
        # What a person has ever said no to is no candidate for "always".
        if need[2] and not any((need[0], rule) in refused for rule in need[2]):
            needs[need] += 1
            for rule in need[2]:
                texts = [question["text"] for question in record["questions"]]
                stem = rule.match.removesuffix("*")
                spellings[need[0], need[1], rule].update([t for t in texts if stem in t] or [""])
    return needs, spellings


def _still_needed(project: Project, record: Record) -> list[Proposal]:
    """Decided again, so that today's policy, P5 and the rules made since all count."""
    if not record["args_complete"]:
        index = project.store.rules.index(project.name)
        recorded = [Proposal(**each) for each in record["remember"]]
        if any(rule_objection(project, each.operation, each.match) for each in recorded):
            return []
        return [each for each in recorded if not index.exact(each.operation, each.match)]
    policy, run, call = project.policy(), recorded_run(project, record), recorded_call(record)
    facts = StoredFacts(project, policy, run, machine=project.machine_for_rules())
    return decide(policy, run, call, facts, dry_run=True).decision.remember


def _need(record: Record, rules: list[Proposal]) -> Need:
    return record["user"], record.get("holder") or record["agent"], frozenset(rules)


def _saved(offer: Need, needs: Counter[Need]) -> int:
    return sum(n for need, n in needs.items() if need[:2] == offer[:2] and need[2] <= offer[2])


def _narrowest(rule: Proposal, spellings: set[str]) -> Proposal:
    """A command that was only ever run one way needs no star."""
    only, *others = spellings
    plain = re.fullmatch(r"[\w./:=@,+-]+(?: [\w./:=@,+-]+)*", only)
    if rule.match.endswith("*") and not others and plain and only.startswith(rule.match[:-1]):
        return Proposal(rule.operation, only)
    return rule


def _made(entry: Entry) -> float:
    try:
        return datetime.fromisoformat(entry.written.get("created_at") or "").timestamp()
    except ValueError:
        return 0.0
