"""Writes out, for the person who is asked, the whole of what a call would do."""

import json
from collections.abc import Iterator
from typing import Any

from sayso.approval.diffs import Differ
from sayso.audit.redaction import Redactor
from sayso.base.text import shortened
from sayso.core.case import Case
from sayso.core.parts import File

MAX_DETAILS = 200_000
_EDIT_KEYS = (("old_string", "new_string"), ("oldText", "newText"))


def details_of(case: Case, redactor: Redactor) -> str:
    operation, args = case.operation, case.args or {}
    if operation.command:
        text = "\n".join(f"$ {command}" for command in operation.command.values(args))
    elif operation.files:
        written = [part.file for part in case.parts if part.file and part.file.changes]
        text = "\n".join(_changes(case, redactor, written))
    else:
        text = _arguments(args, redactor)
    # Masked a little past the cut, so that a secret on the edge is still recognised.
    shown = redactor.text(text[: MAX_DETAILS + 10_000]) + text[MAX_DETAILS + 10_000 :]
    return shortened(shown, MAX_DETAILS)


def _changes(case: Case, redactor: Redactor, written: list[File]) -> Iterator[str]:
    paths = {each.source.argument for each in case.operation.files}
    rest = {key: value for key, value in (case.args or {}).items() if key not in paths}
    differ = Differ()
    if len(case.parts) > 1:
        yield from (part.text for part in case.parts)
    if not any(map(redactor.hides, rest)) and not case.operation.redact:
        if type(rest.get("patch")) is str:
            yield rest.pop("patch")
        if type(rest.get("content")) is str and len(written) == 1:
            machine, path = case.facts.machine, written[0].path
            before = "" if rest.get("append") else machine.contents(path)
            if before is None and machine.exists(path):
                yield "(it replaces all of a file that is too large to show, or cannot be read)"
            yield from differ.lines(before or "", rest.pop("content"))
        if type(edits := rest.get("edits")) is list:
            left = [dict(edit) if type(edit) is dict else edit for edit in edits]
            yield from (line for edit in left for line in _edit(edit, differ))
            rest["edits"] = [edit for edit in left if edit]
        yield from _edit(rest, differ)
    if rest := {key: value for key, value in rest.items() if value != []}:
        yield _arguments(rest, redactor)


def _edit(edit: Any, differ: Differ) -> list[str]:
    """Takes the old and the new text out of `edit`, and returns their difference."""
    for old, new in _EDIT_KEYS:
        if type(edit) is dict and type(edit.get(old)) is type(edit.get(new)) is str:
            return differ.lines(edit.pop(old), edit.pop(new))
    return []


def _arguments(args: dict[str, Any], redactor: Redactor) -> str:
    shown = redactor.fresh().arguments(args)
    if type(shown) is not dict:
        return str(shown)
    return "\n".join(
        f"{key}: {json.dumps(item, ensure_ascii=False)}" for key, item in shown.items()
    )
