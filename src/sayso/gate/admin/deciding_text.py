"""The lines of a published policy that decided a recorded call, as they were then."""

import os
from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from msgspec import Struct

from sayso.base.documents import KeyPath
from sayso.base.errors import InputError
from sayso.gate.admin.actors import Actor
from sayso.gate.admin.policies import Version, text_of
from sayso.gate.admin.rights import Right, rights_in
from sayso.gate.project import Project
from sayso.policy.extending import PRESET_FILE


class Excerpt(Struct, frozen=True):
    file: str
    line: int
    text: str


class DecidingText(Struct, frozen=True):
    version: Version
    excerpts: list[Excerpt]


class Explained(Struct, frozen=True):
    record: dict[str, Any]
    policy: DecidingText | None


def deciding_text(project: Project, actor: Actor, record: dict[str, Any]) -> DecidingText | None:
    """None unless a published version decided it, and the actor may read the whole record."""
    if "policy" not in record or Right.AUDIT not in rights_in(project, actor):
        return None
    versions = project.store.policies.newest_first(project.name)
    version = next((each for each in versions if each.seq < record["seq"]), None)
    if version is None or version.digest != record["policy"]:
        return None
    text = text_of(project, version.number)
    try:
        document, texts = text.document(), text.texts()
    except InputError:
        return DecidingText(version, [])
    excerpts = []
    for path in _entries_behind(record, document.data):
        file, line = document.place(path)
        # The preset comes with Sayso, so today's copy may not be the one that decided.
        if line and file != PRESET_FILE and file in texts:
            name = os.path.relpath(file, os.path.dirname(text.path) or ".")
            excerpts.append(Excerpt(name, line, _entry_at(texts[file], line)))
    return DecidingText(version, list(dict.fromkeys(excerpts)))


def _entries_behind(record: dict[str, Any], policy: dict[str, Any]) -> Iterator[KeyPath]:
    checks = record.get("checks", ())
    named: list[tuple[str, Any]] = [
        ("operations", record.get("operation")),
        *(("roles", check.get("role")) for check in checks),
        ("agents", record.get("agent") if record.get("agent") in policy.get("agents", ()) else "*"),
        *(("conditions", check.get("condition")) for check in checks),
        *(("limits", check.get("limit")) for check in checks),
        *(("exceptions", kind) for kind in record.get("exceptions", ())),
    ]
    yield from (path for path in named if path[1] in policy.get(path[0], ()))
    refusals = [c.get("detail", "") for c in checks if c["step"] == "denials" and not c["ok"]]
    for at, denial in enumerate(policy.get("deny", ())):
        if any(each.startswith(denial.get("reason", "the policy forbids it")) for each in refusals):
            yield "deny", at


def _entry_at(text: str, line: int) -> str:
    """That line, and those below it that are indented further."""
    first, *rest = text.replace("\r\n", "\n").split("\n")[line - 1 :] or [""]
    inside = " " * (len(first) - len(first.lstrip(" ")) + 1)
    below = takewhile(lambda each: each.startswith(inside) or not each.strip(), rest)
    return "\n".join([first, *below]).rstrip()
