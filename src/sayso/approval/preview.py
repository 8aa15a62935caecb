"""Writes out, for the person who is asked, the whole of what a call would do."""

import json
from collections.abc import Iterator
from typing import Any

from sayso.approval.diffs import Differ
from sayso.audit.redaction import Redactor
from sayso.base.text import shortened
from sayso.core.case import Case
from sayso.core.overwriting import Overwritten, overwritten_by

MAX_DETAILS = 4_000_000
_LONG_DIFF = 30
_EDIT_KEYS = (("old_string", "new_string"), ("oldText", "newText"))


def details_of(case: Case, redactor: Redactor) -> str:
    operation, args = case.operation, case.args or {}
    if operation.command:
        text = "\n".join(f"$ {command}" for command in operation.command.values(args))
    elif operation.files:
        text = "\n".join(_changes(case, redactor))
    else:
        text = _arguments(args, redactor)
    return redactor.text(shortened(text, MAX_DETAILS))


def _changes(case: Case, redactor: Redactor) -> Iterator[str]:
    paths = {each.source.argument for each in case.operation.files}
    rest = {key: value for key, value in (case.args or {}).items() if key not in paths}
    differ, overwritten = Differ(), overwritten_by(case)
    if overwritten and case.answer and case.answer.state == "approved":
        yield "(asked again: the earlier yes was for the file as it was then)"
    if len(case.parts) > 1:
        yield from (part.text for part in case.parts)
    if not any(map(redactor.hides, rest)) and not case.operation.redact:
        if type(rest.get("patch")) is str:
            yield rest.pop("patch")
        if len(overwritten) == 1:
            yield from _overwriting(overwritten[0], rest.pop("content"), differ)
        elif overwritten:
            yield "(it replaces all that each of these files holds)"
            yield from _new_text(rest.pop("content"))
        elif type(rest.get("content")) is str:
            yield from differ.lines("", rest.pop("content"))
        if type(edits := rest.get("edits")) is list:
            left = [dict(edit) if type(edit) is dict else edit for edit in edits]
            yield from (line for edit in left for line in _edit(edit, differ))
            rest["edits"] = [edit for edit in left if edit]
        yield from _edit(rest, differ)
    if rest := {key: value for key, value in rest.items() if value != []}:
        yield _arguments(rest, redactor)


def _overwriting(old: Overwritten, new: str, differ: Differ) -> list[str]:
    if old.text is None:
        size = old.stamp.partition(" ")[0]
        held = f"all {int(size):,} bytes of" if size.isdecimal() and len(size) < 20 else "all of"
        cause = "its text is too large to show, is not UTF-8 text, or cannot be read"
        return [f"(it {'replaces' if new else 'erases'} {held} the file: {cause})", *_new_text(new)]
    lines = differ.lines(old.text, new)
    removed, added = (sum(line[0] == sign for line in lines) for sign in "-+")
    if old.text and not new:
        return [f"(it empties the file: {removed:,} of {removed:,} lines are removed)", *lines]
    if removed and len(lines) > _LONG_DIFF:  # a card shows only the start at first
        return [f"(lines removed: {removed:,}; added: {added:,})", *lines]
    return lines


def _new_text(text: str) -> list[str]:
    """With no line numbers, which would make it look like a new file."""
    return Differ().lines("", text)[1:]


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
