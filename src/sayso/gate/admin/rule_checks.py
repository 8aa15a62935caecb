"""Why a remembered rule spares no question."""

import os
from contextlib import suppress

from sayso.approval.rule_entries import Entry
from sayso.base.errors import InputError
from sayso.gate.admin.rules import objection_to
from sayso.gate.home import Home
from sayso.gate.project import Project


def rule_problem(project: Project | None, entry: Entry, now: float) -> str | None:
    """Without a project, its policy is not consulted."""
    if (rule := entry.rule) is None:
        return f"malformed: {entry.problem}"
    applies = project is not None and entry.applies_in(project.name)
    if project and applies and (objection := objection_to(project, rule.operation, rule.match)):
        return f"ignored: {objection}"
    return "expired" if rule.expires is not None and rule.expires <= now else None


def problems_in(home: Home, name: str, entries: list[Entry]) -> list[str | None]:
    """For rules of the project `name`, from any folder."""
    project = _with_policy(home, name)
    unchecked = None if project else "not checked, since its project's policy cannot be read here"
    return [rule_problem(project, entry, home.now()) or unchecked for entry in entries]


def _with_policy(home: Home, name: str) -> Project | None:
    with suppress(InputError):
        home.named(name).policy()
        return home.named(name)
    if os.path.isabs(name) and os.path.isdir(name):  # it may have only the starting policy
        with suppress(InputError):
            project = home.hooked(name)[0]
            project.policy()
            return project if project.name == name else None
    return None
