"""Why a remembered rule spares no question."""

from sayso.approval.rule_entries import Entry
from sayso.gate.admin.rules import objection_to
from sayso.gate.project import Project


def rule_problem(project: Project | None, entry: Entry, now: float) -> str | None:
    """Without a project, its policy is not consulted."""
    if (rule := entry.rule) is None:
        return f"malformed: {entry.problem}"
    applies = project is not None and entry.applies_in(project.name)
    if project and applies and (objection := objection_to(project, rule.operation, rule.match)):
        return f"ignored: {objection}"
    return "expired" if rule.expires is not None and rule.expires <= now else None
