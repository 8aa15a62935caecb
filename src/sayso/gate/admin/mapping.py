"""Teaches a policy a tool, a program or an MCP server, keeping its comments and layout."""

import io
import os
import shutil
from collections.abc import Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from sayso.approval.requests import Person
from sayso.base.errors import InputError
from sayso.base.files import replace_file
from sayso.gate.admin.trust import accept, reads_alike, trusted_text
from sayso.gate.project import Project
from sayso.policy.compiled import Policy
from sayso.policy.loading import (
    PERSONAL_NAME,
    PersonalText,
    PolicyText,
    read_personal,
    read_policy,
    takes_personal,
)
from sayso.policy.patterns import is_glob
from sayso.policy.servers import compile_server
from sayso.policy.starters import starter_text
from sayso.store.records import Filter

_PERSONAL_START = (
    "# Your own maps and paths, for every project that extends `coding`.\nversion: 1\n"
)

Entry = tuple[Sequence[str], Any]
"""The keys that lead to a new entry, and its value."""


class Mapped(Struct):
    path: str
    """The file that was changed."""
    kinds: list[str]
    lines: list[str]
    """What to tell the person."""


def map_name(
    project: Project,
    person: Person,
    name: str,
    risk: str,
    kind: str | None = None,
    permission: str = "tools:use",
    personal: bool = False,
) -> Mapped:
    """`kind` is `tool` or `program`. Without one, the record of recent calls tells."""
    if not name.strip() or name != name.strip():
        raise InputError(f"{name!r} names no tool or program", "leave out the spaces around it")
    policy = project.policy()
    kinds = [kind] if kind else _likely_kinds(project, policy, name)
    entries: list[Entry] = []
    if "tool" in kinds:
        _check_unmapped(project, policy, name)
        globs = {"tools": [name]} if is_glob(name) else {}
        operation = {**globs, "permission": permission, "risk": risk, "target": "none"}
        entries.append((("operations", name), operation))
    if "program" in kinds:
        entries.append((("shell", "programs", name), risk))
    path, mapped, notes = _add(project, person, entries, personal)
    added = f"Added `{name}` to {path} as a {' and as a '.join(kinds)}, with the risk {risk}."
    if "tool" in kinds:
        notes += _obstacles(mapped, name, permission)
    return Mapped(path, kinds, [added, *notes])


def map_server(
    project: Project,
    person: Person,
    glob: str,
    catalogue: str,
    permission: str = "tools:use",
    personal: bool = False,
) -> Mapped:
    """Says that the tools that fit `glob` are those of the server that `catalogue` describes."""
    server, policy = compile_server(glob, catalogue, []), project.policy()
    for other in policy.servers:
        if other.prefixes == server.prefixes and not personal:
            cause = f"`{glob}` is mapped as {other.catalogue} already"
            raise InputError(cause, "change its entry under `servers`")
    value = catalogue if permission == "tools:use" else {"as": catalogue, "permission": permission}
    path, mapped, notes = _add(project, person, [(("servers", glob), value)], personal)
    tools = [server.prefixes[0] + name for name in server.operations]
    meant = (op for tool in tools for op in mapped.operations_for("tool", tool))
    if earlier := sorted({operation.name for operation in meant if not operation.server_tool}):
        notes.append(f"Earlier entries under `operations` come first: {', '.join(earlier)}.")
    added = (
        f"Added `{glob}` to {path} as the {catalogue} server, with {len(tools)} known "
        f"tool{'s' * (len(tools) > 1)}. Any other tool of it is asked about."
    )
    return Mapped(path, [catalogue], [added, *notes, *_obstacles(mapped, tools[0], permission)])


def _check_unmapped(project: Project, policy: Policy, name: str) -> None:
    # The catalogue of a server may lack a tool, and the policy may overrule it for one.
    if known := [each for each in policy.operations_for("tool", name) if not each.server_tool]:
        cause = f"`{name}` already means the operation `{known[0].name}`"
        raise InputError(cause, f"edit {project.policy_file}, or the file that maps it")


def _obstacles(policy: Policy, tool: str, permission: str) -> list[str]:
    if not (found := policy.operations_for("tool", tool)):
        return ["This project refuses the tools that it does not list itself (`unmapped: deny`)."]
    if not found[0].roles:
        return [f"No role holds `{permission}` yet: add it to a role and to the agent's scope."]
    return []


def _likely_kinds(project: Project, policy: Policy, name: str) -> list[str]:
    recent = project.store.records.latest(project.name, Filter(events=["decision"]), 500)
    called = any(record.get("tool") == name for record in recent)
    if called or policy.catalogue is None or name.startswith("mcp_"):
        return ["tool"]
    in_command = any(name in record["summary"].split() for record in recent)
    return ["program"] if in_command or " " in name or shutil.which(name) else ["tool", "program"]


def _add(
    project: Project, person: Person, entries: list[Entry], personal: bool
) -> tuple[str, Policy, list[str]]:
    """The file that it changed, the policy as it is now, and what the person should know."""
    if project.policy_source == "published":
        fix = "map it in the file, and publish that"
        raise InputError("a published policy is not edited in place", fix)
    path = project.policy_file
    starter = PolicyText(path, starter_text("coding"))
    before = read_policy(path) if os.path.exists(path) else starter
    if personal:
        return _add_to_personal(project, person, entries, before, starter)
    after = replace(before, text=_with_entries(before.text, entries))
    policy = after.compile()
    replace_file(path, after.text)
    # Only this one change was the person's; any other still has to be shown to them.
    if not reads_alike(before, trusted_text(project) or starter):
        return path, policy, ["Hooks will use it once you run `sayso trust`."]
    accept(project, after, person)
    return path, policy, []


def _add_to_personal(
    project: Project, person: Person, entries: list[Entry], here: PolicyText, starter: PolicyText
) -> tuple[str, Policy, list[str]]:
    home = project.store.home
    before = read_personal(home)
    text = _with_entries(before.text if before else _PERSONAL_START, entries)
    after = PersonalText(os.path.join(home, PERSONAL_NAME), text)
    policy = starter.compile(after)  # it must load in every project, not only in this one
    notes = []
    if takes_personal(here.document()):
        policy = here.compile(after)
    else:
        notes.append("It counts in projects that extend `coding`, which this one does not.")
    # The record comes first, which also makes the state folder if there is none yet.
    project.record("policy_trusted", policy=policy.digest, by=person.name)
    replace_file(after.path, text, 0o600)
    return after.path, policy, notes


def _with_entries(text: str, entries: list[Entry]) -> str:
    from ruamel.yaml import YAML

    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 4096
    yaml.indent(mapping=2, sequence=4, offset=2)
    if (document := yaml.load(text)) is None:  # nothing but comments
        document = yaml.load(f"{text}\nversion: 1\n")
    for (*sections, name), value in entries:
        holder = document
        for key in sections:
            if holder.get(key) is None:
                holder[key] = {}
            holder = holder[key]
        holder[name] = value
    written = io.StringIO()
    yaml.dump(document, written)
    return written.getvalue()
