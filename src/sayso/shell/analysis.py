"""Breaks a shell command into the programs that it runs and the files that it uses."""

import re

from sayso.base.terms import Risk
from sayso.shell.budget import Budget
from sayso.shell.catalogue.lookup import Catalogue
from sayso.shell.evaluate.call import Context
from sayso.shell.evaluate.file_view import FileView
from sayso.shell.evaluate.state import State
from sayso.shell.evaluate.values import UNKNOWN
from sayso.shell.evaluate.walker import Walker
from sayso.shell.limits import MAX_LENGTH, LimitError
from sayso.shell.parts import Command
from sayso.shell.surroundings import Surroundings

# These stand for unknown text and for slots inside the analysis, or cannot be encoded.
_RESERVED = re.compile("[\0-\5\ud800-\udfff]")


def analyse(
    command: str,
    cwd: str,
    surroundings: Surroundings,
    catalogue: Catalogue,
    budget: Budget | None = None,
    denied_names: tuple[str, ...] = (),
) -> tuple[Command, ...]:
    """At least one part. Whatever cannot be worked out is a part of unknown risk.

    A search is reported to read the files with `denied_names` in which it would find something.
    Raises LimitError rather than stop part of the way, which would hide the rest from denials.
    """
    if len(command) > MAX_LENGTH:
        raise LimitError(f"it is longer than {MAX_LENGTH:,} characters")
    budget = budget or Budget()
    budget.allow_text(2 * len(command))
    walker = Walker(cwd, FileView(surroundings, budget, cwd, denied_names), catalogue)
    try:
        walker.script(_RESERVED.sub(UNKNOWN, command), State(cwd), Context(), None)
    except RecursionError:
        raise LimitError("it is nested too deeply") from None
    commands = walker.commands or [Command(command, Risk.READ)]
    return tuple(commands if len(commands) == 1 else dict.fromkeys(commands))
