"""Counts what the record says about questions and denials."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from msgspec import Struct

from sayso.base.terms import Approval

EVENTS = ("decision", "request_answered")


class Statistics(Struct):
    decisions: int = 0
    asked: int = 0
    """Requests opened. Repeating a call that waits is not a second question."""
    saved: int = 0
    """Calls that a rule or a grant spared a person."""
    answers: dict[str, int] = {}
    approvals: dict[str, int] = {}
    denials: dict[str, int] = {}


def statistics_of(records: Iterable[Mapping[str, Any]]) -> Statistics:
    decisions, requests = 0, set()
    answers: Counter[str] = Counter()
    approvals: Counter[str] = Counter()
    denials: Counter[str] = Counter()
    for record in records:
        if record["event"] == "request_answered":
            answers[record["answer"]] += 1
            continue
        decisions += 1
        if record["verdict"] == "ask":
            requests.add(record["request"])
        elif record["verdict"] == "allow":
            approvals[record["approval"]] += 1
        else:
            denials[record["reason"]] += 1
    saved = approvals[Approval.RULE] + approvals[Approval.GRANT]
    ranked = (dict(counter.most_common()) for counter in (answers, approvals, denials))
    return Statistics(decisions, len(requests), saved, *ranked)
