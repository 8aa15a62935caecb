"""A remembered rule as `sayso rules` and the API list it."""

from typing import Any

from sayso.base.clock import timestamp
from sayso.gate.admin.rule_checks import rule_problem
from sayso.gate.admin.rules import ListedRule
from sayso.gate.project import Project


def described(listed: ListedRule, project: Project | None, now: float) -> dict[str, Any]:
    """With a `project`, its rules that the gate ignores are flagged too."""
    entry, rule = listed.entry, listed.entry.rule
    problem = rule_problem(project, entry, now)
    if rule is None:
        return {"number": entry.number, "entry": entry.written, "problem": problem}
    count, last_used = listed.uses, listed.last_used
    history = {"uses": count, "last_used": last_used and timestamp(last_used), "problem": problem}
    return {
        "number": entry.number,
        "id": rule.id,
        "origin": "hand edit",
        **entry.written,
        **history,
    }


def as_written(view: dict[str, Any]) -> dict[str, Any]:
    """What `described` was given, for a rule file."""
    return {k: v for k, v in view.items() if k not in ("number", "uses", "last_used", "problem")}
