"""One line that says what a call would do."""

from typing import Any

from sayso.base.secrets import is_secret_name
from sayso.base.terms import Risk
from sayso.base.text import shortened
from sayso.core.case import Case

_MOST_ITEMS = 6
_LONGEST = 2000


def summarise(case: Case) -> str:
    operation, args, targets = case.operation, case.args, case.decision.targets
    name = operation.name or shortened(case.call.tool, 200)
    if args is None:
        return name
    if operation.command and type(command := operation.command.values(args)[0]) is str:
        return f"$ {_command(case, command)}"
    if operation.files and case.parts:
        parts = case.parts
        if len(parts) > _MOST_ITEMS:  # the rest are only counted
            parts = sorted(parts, key=lambda part: part.risk is not Risk.DESTRUCTIVE)
        return _listed([part.text for part in parts], ", ")
    details = []
    for key in args:
        if key not in operation.unsummarised and not is_secret_name(key):
            details.append(f"{key} {_brief(args[key])}")
    text = f"{name} {_listed(targets, ' ')}" if targets else name
    return f"{text} ({_listed(details, ', ')})" if details else text


def _command(case: Case, command: str) -> str:
    """Whatever destroys something is named at the end, if it lies in what is left out."""
    if (shown := shortened(command, 1000)) == command:
        return shown
    grave = ((part.owner or part).text for part in case.parts if part.risk is Risk.DESTRUCTIVE)
    hidden = [shortened(text, 200) for text in dict.fromkeys(grave) if text not in shown]
    return f"{shown} [left out: {_listed(hidden, '; ')}]" if hidden else shown


def _brief(value: Any) -> str:
    # A cut-off secret would no longer be recognised, so long text is counted instead.
    if type(value) is str:
        return value if len(value) <= 200 else f"[{len(value):,} characters]"
    if type(value) is dict or type(value) is list:
        return f"[{len(value):,} {'fields' if type(value) is dict else 'items'}]"
    return str(value)


def _listed(items: list[str], separator: str) -> str:
    if len(items) == 1 and len(items[0]) <= _LONGEST:
        return items[0]
    text = shortened(separator.join(items[:_MOST_ITEMS]), _LONGEST)
    return text if len(items) <= _MOST_ITEMS else f"{text} and {len(items) - _MOST_ITEMS:,} more"
