"""A tool, such as a host's own search, judged as the shell command that does the same."""

import shlex
from collections.abc import Sequence

from sayso.base.terms import Access, Reason, Risk
from sayso.core.case import Case
from sayso.shell.file_use import FileUse
from sayso.shell.limits import LimitError
from sayso.shell.parts import Command


def as_command(case: Case, words: Sequence[str]) -> tuple[Command, ...]:
    from sayso.shell.analysis import analyse
    from sayso.shell.catalogue.lookup import Catalogue

    # Not the policy's catalogue: what it says of `rg` is about the program of that name.
    try:
        return analyse(shlex.join(words), case.cwd(), case.facts.machine, Catalogue(), case.budget)
    except LimitError as error:
        raise case.refuse("target", Reason.INVALID_ARGUMENTS, f"{error}; split it up") from None


def search_uses(case: Case, words: tuple[str, ...]) -> list[FileUse]:
    """What `words`, such as `rg --hidden -e KEY -- src`, would read."""
    commands = as_command(case, words)
    uses = [use for command in commands for use in command.files]
    if any(command.risk is not Risk.READ for command in commands):
        uses.append(FileUse(case.cwd(), Access.READ, tree=True, unsearched=True))
    return list(dict.fromkeys(uses))
