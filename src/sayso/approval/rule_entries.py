"""The format of `approval-rules.json`. A broken entry is set aside alone, and kept."""

import hashlib
import json
import os
import unicodedata
from datetime import datetime
from functools import lru_cache
from typing import Any

import msgspec
from msgspec import Struct

from sayso.base.errors import InputError
from sayso.base.reading import parse_json
from sayso.core.rules import Rule, command_words

RULES_VERSION = 1


class _Fields(Struct, forbid_unknown_fields=True):
    """An unknown key might have been meant to narrow the rule, so it is not passed over."""

    operation: str
    match: str
    project: str
    all_projects: bool = False
    """`project` is then only where it was made, and where its changes are recorded."""
    user: str | None = None
    agent: str | None = None
    expires: str | None = None
    id: str | None = None
    created_by: str | None = None
    created_at: str | None = None
    origin: str | None = None
    comment: str | None = None


class Entry(Struct, frozen=True):
    number: int
    written: Any
    rule: Rule | None
    problem: str = ""

    @property
    def all_projects(self) -> bool:
        return self.rule is not None and bool(self.written.get("all_projects"))

    def applies_in(self, project: str) -> bool:
        return self.all_projects or bool(self.rule and self.rule.project == project_key(project))


def parse_rules(text: str, file: str) -> dict[str, Any]:
    if not text.strip():
        return {"version": RULES_VERSION, "rules": []}
    document = parse_json(text, file)
    if not isinstance(document, dict) or not isinstance(document.get("rules"), list):
        raise InputError("is not a rule file", 'start it {"version": 1, "rules": [', file=file)
    if (version := document.get("version")) != RULES_VERSION:
        fix = f'write "version": {RULES_VERSION}, or upgrade Sayso'
        raise InputError(f"has version {json.dumps(version)}, which is not known", fix, file=file)
    return document


def format_rules(document: dict[str, Any]) -> str:
    text = json.dumps(document, indent=2, ensure_ascii=False) + "\n"
    # A lone surrogate in a hand-written entry goes back as the escape that it came from.
    return text.encode(errors="backslashreplace").decode()


def entry_of(number: int, written: Any) -> Entry:
    try:
        return Entry(number, written, _rule(msgspec.convert(written, _Fields)))
    except (msgspec.ValidationError, ValueError, OverflowError) as error:
        return Entry(number, written, None, str(error).replace("$.", ""))


def _rule(fields: _Fields) -> Rule:
    for name in ("operation", "match", "project", "user", "agent"):
        if (value := getattr(fields, name)) is not None and not value.strip():
            raise ValueError(f"`{name}` is empty")
        if value and name != "match" and value != value.strip():
            raise ValueError(f"`{name}` has a space at its start or end")
    if fields.all_projects and fields.operation != "shell.execute":
        raise ValueError("only a command rule can be for all projects")
    if fields.all_projects and fields.user is None:
        raise ValueError("a rule for all projects needs its `user`")
    match = fields.match
    if fields.operation.startswith("filesystem."):
        match = os.path.expanduser(match)
        if not match.startswith("/"):
            raise ValueError("a file rule needs the file's whole path")
    elif fields.operation == "shell.execute":
        command_words(match)
    identity = [fields.operation, match, fields.project, fields.user, fields.agent]
    return Rule(
        id=fields.id or hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:10],
        operation=fields.operation,
        match=match,
        project=project_key(fields.project),
        user=fields.user,
        agent=fields.agent,
        expires=None if fields.expires is None else _moment(fields.expires),
    )


@lru_cache(maxsize=256)
def project_key(project: str) -> str:
    if project.startswith(("/", "~")):
        project = os.path.realpath(os.path.expanduser(project))
    return unicodedata.normalize("NFC", project)


def _moment(text: str) -> float:
    try:
        return datetime.fromisoformat(text.strip()).timestamp()
    except ValueError:
        raise ValueError("`expires` is not a time such as 2027-03-01T18:00:00Z") from None
