"""The command patterns of `deny` entries and exceptions, which lean toward matching."""

import os
import re
import shlex
from collections.abc import Sequence
from fnmatch import fnmatchcase

from sayso.base.errors import InputError
from sayso.shell.parts import Command

_FIX = "write a program and its leading words, such as `git push --force*`"
_QUOTED = r"""\\.|"(?:\\.|[^"\\])*"|'[^']*'"""
_ANY_HOME = r"\A(?:/(?:var/)?home/[^/]+|/Users/[^/]+|/root)(?=/|\Z)"


class CommandPattern:
    """A program, the subcommand words that follow it, and options and words given anywhere."""

    def __init__(self, text: str) -> None:
        self.text = text
        try:
            words = shlex.split(text)
        except ValueError as error:
            raise InputError(f"the command pattern {text!r} is not valid: {error}", _FIX) from None
        if len(words) > 1 and words[-1] == "*":
            words.pop()
        if not words or not words[0].rpartition("/")[2] or words[0].startswith("-"):
            raise InputError(f"the command pattern {text!r} names no program", _FIX)
        if re.search(r"[|;<>]|&&|(?<!\S)&(?!\S)", re.sub(_QUOTED, "", text)):
            cause = f"the command pattern {text!r} has an operator, but each part is matched alone"
            raise InputError(cause, f"{_FIX}; quote the character if it is part of a word")
        self._program = words[0].rpartition("/")[2].lower()
        first_option = next((i for i, word in enumerate(words) if _is_option(word)), len(words))
        self._leading = words[1:first_option]
        self._anywhere = words[first_option:]

    def __repr__(self) -> str:
        return f"CommandPattern({self.text!r})"

    def matches(self, command: Command) -> bool:
        return any(self._matches(words) for words in command.plain)

    def _matches(self, words: Sequence[str | None]) -> bool:
        program, arguments = words[0], words[1:]
        if program is not None and not fnmatchcase(program.lower(), self._program):
            return False
        if not _leads(self._leading, arguments):
            return False
        return None in arguments or all(_occurs(each, arguments) for each in self._anywhere)


def _is_option(word: str) -> bool:
    return word.startswith("-") and len(word) > 1


def _fits(word: str, wanted: str) -> bool:
    if word == wanted or fnmatchcase(word, wanted):
        return True
    return wanted.startswith("~") and fnmatchcase(_from_home(word).rstrip("/"), wanted.rstrip("/"))


def _from_home(word: str) -> str:
    """A command's `~` has been expanded by now, and on a server it was another machine's."""
    own = os.path.expanduser("~")
    if word == own or word.startswith(f"{own}/"):
        return f"~{word.removeprefix(own)}"
    return re.sub(_ANY_HOME, "~", word)


def _leads(wanted: list[str], arguments: Sequence[str | None]) -> bool:
    """The operands start with `wanted`, allowing that any option may take a value."""
    reached = {0}
    after_option = False
    for word in arguments:
        if len(wanted) in reached or word is None:
            return True
        if _is_option(word) or word.startswith("+"):
            after_option = "=" not in word
            if not word.startswith("+"):
                continue
        advanced = {count + 1 for count in reached if _fits(word, wanted[count])}
        reached = advanced | reached if after_option else advanced
        after_option = False
        if not reached:
            return False
    return len(wanted) in reached


def _occurs(wanted: str, arguments: Sequence[str | None]) -> bool:
    words = [word for word in arguments if word is not None]
    if not _is_option(wanted):
        attached = [w.partition("=")[2] or w[2:] for w in words if _is_option(w)]
        return any(_fits(word, wanted) for word in words + attached)
    options = [word for word in words if _is_option(word)]
    name, equals, value = wanted.partition("=")
    if equals and not _occurs(value or "*", words):
        return False
    bare = name.rstrip("*").lstrip("-")
    for option in options:
        given = option.partition("=")[0]
        if _fits(given.lstrip("-"), name.lstrip("-")) and (len(bare) > 1 or given[1] != "-"):
            return True
        if name[1] == given[1] == "-" and len(given) > 2 and bare.startswith(given[2:]):
            return True  # abbreviated
    letters = "".join(option for option in options if option[1] != "-")
    return name[1] != "-" and all(letter in letters for letter in bare)
