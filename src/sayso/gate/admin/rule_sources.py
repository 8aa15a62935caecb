"""Drafts rules from what a person gives: words, a past call, or another rule file."""

import os
import shlex
from typing import Any

from msgspec import Struct

from sayso.approval.requests import Person
from sayso.approval.rule_entries import entry_of
from sayso.base.errors import InputError, RefusedError
from sayso.core.rules import Rule
from sayso.gate.admin.actors import Actor
from sayso.gate.admin.records import RecordReader
from sayso.gate.admin.rules import BY_API, Draft, add_rules, objection_to
from sayso.gate.project import Project


class Imported(Struct, frozen=True):
    added: list[Rule]
    left_out: dict[int, str]
    """Why, by the rule's number in the file."""


def from_words(project: Project, words: tuple[str, ...], cwd: str) -> Draft:
    """`words` are a match, with its operation before it unless that is the shell."""
    operation, match = ("shell.execute", *words)[-2:]
    if operation.startswith("filesystem."):
        match = project.machine.resolve(os.path.join(cwd, os.path.expanduser(match)))
    elif words[1:] and operation not in project.policy().operations:
        fix = f"a command goes in quotes: sayso rules add {shlex.quote(' '.join(words))}"
        raise InputError(f"the policy has no operation `{operation}`", fix)
    return {"operation": operation, "match": match}


def from_record(project: Project, actor: Actor, record_id: str) -> list[Draft]:
    if (record := RecordReader(project, actor).get(record_id)) is None:
        cause = f"there is no request {record_id}, and no such record in this project"
        raise InputError(cause, "see `sayso audit`")
    if not record.get("remember"):
        raise RefusedError("that call needed no asking, or is of a kind that is never remembered")
    narrowing = {"user": record["user"], "agent": record.get("holder", record["agent"])}
    return [each | narrowing for each in record["remember"]]


def from_file(project: Project, written: list[Any]) -> tuple[list[Draft], dict[int, str]]:
    """The rules that fit this project, and by number why each of the others does not."""
    entries = [entry_of(number, each) for number, each in enumerate(written, 1)]
    several = len({e.rule.project for e in entries if e.rule and not e.all_projects}) > 1
    drafts, left_out = [], {}
    for entry in entries:
        problem, rule = entry.problem, entry.rule
        if rule and several and not entry.applies_in(project.name):
            problem = f"it is for the project {rule.project}"
        elif rule:
            match = rule.match
            if rule.operation.startswith("filesystem.") and match.startswith(f"{rule.project}/"):
                match = project.folder + match.removeprefix(rule.project)
            if not (problem := objection_to(project, rule.operation, match) or ""):
                # Somebody else's file reaches no further than the project that it is imported to.
                kept = {k: v for k, v in entry.written.items() if k != "all_projects"}
                drafts.append(kept | {"match": match})
        if problem:
            left_out[entry.number] = problem
    return drafts, left_out


def import_own(project: Project, person: Person, written: list[Draft]) -> Imported:
    """Through a server, where a person adds rules for themselves alone, and to this project."""
    drafts, left_out = [], {}
    projects = {str(each.get("project")) for each in written if not each.get("all_projects")}
    for number, each in enumerate(written, 1):
        entry = entry_of(number, each | {"project": project.name})
        if (rule := entry.rule) is None:
            problem: str | None = entry.problem
        elif len(projects) > 1 and each.get("project") != project.name:
            problem = f"it is for the project {each.get('project')}"
        elif rule.user not in (None, person.name):
            problem = f"it is for the user {rule.user}"
        else:
            problem = remote_objection(rule.operation, each["match"])
            problem = problem or objection_to(project, rule.operation, rule.match)
        if problem:
            left_out[number] = problem
        else:
            kept = {name: value for name, value in each.items() if name != "all_projects"}
            drafts.append(kept | {"user": person.name})
    return Imported(add_rules(project, drafts, person, BY_API), left_out)


def remote_objection(operation: str, match: str) -> str | None:
    """A `~` would stand for the server's home folder."""
    is_relative = operation.startswith("filesystem.") and not match.startswith("/")
    return "a file rule needs the file's whole path" if is_relative else None
