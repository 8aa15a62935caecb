"""What a write of a whole file would replace. A yes to it holds for that text only."""

from typing import NamedTuple

from sayso.core.case import Case


class Overwritten(NamedTuple):
    text: str | None
    """None if it cannot be shown: it is too large, unreadable, or not text. Empty for no file."""
    stamp: str = ""
    """Stands in for a text that cannot be shown."""


def overwritten_by(case: Case) -> list[Overwritten]:
    """An edit or a patch names the lines that it replaces, and an append replaces none."""
    args = case.args or {}
    if case.operation.command or type(args.get("content")) is not str or args.get("append") is True:
        return []
    return [_read(case, part.file.path) for part in case.parts if part.file and part.file.changes]


def _read(case: Case, path: str) -> Overwritten:
    # Read once, so that the diff that is shown and the text that is bound are the same.
    machine, once = case.facts.machine, case.budget.once
    text = once(machine.contents, path, work=0)
    if text is not None and "\0" not in text and "\ufffd" not in text:
        return Overwritten(text)
    if not machine.exists(path):
        return Overwritten("")
    return Overwritten(None, once(machine.stamp, path, work=0))
