"""Answers a replayed decision from its record, where today's answers would be misleading."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import count, islice, product
from typing import Any

import msgspec

from sayso.base.terms import Effect
from sayso.core.facts import Machine
from sayso.relations.relationship import Relationship

Record = dict[str, Any]

_MOST_GUESSES = 100
_ELSEWHERE = "its paths were judged on another machine"


class UnjudgedError(BaseException):
    """The record does not hold what the decision needs. No `except Exception` makes it a denial."""


def branches_in(checks: Iterable[Record], *effects: Effect) -> list[tuple[str, str | None]]:
    """Each of these effects in a decision's evidence, with its branch."""
    parts = (part for check in checks for part in check.get("parts", ()))
    found = (each.partition(" ") for part in parts for each in part.get("effects", ()))
    return [(effect, branch or None) for effect, _, branch in found if effect in effects]


def guesses(branches: Iterable[str | None]) -> Iterator[Sequence[str | None]]:
    """Answers for one question about a branch, then for two, and so on."""
    known = [*dict.fromkeys([*branches, None])]
    return islice((each for n in count(1) for each in product(known, repeat=n)), _MOST_GUESSES)


class ThisMachine:
    """As it is now, but for the branch: the record says which were written, so it is guessed."""

    def __init__(self, machine: Machine, guess: Sequence[str | None]) -> None:
        self._machine, self._guess = machine, guess
        self.asked: dict[tuple[str, ...], str | None] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._machine, name)

    def branch(self, folder: str) -> str | None:
        return self._answer(folder)

    def push_branch(self, folder: str, branch: str) -> str:
        return self._answer(folder, branch) or branch

    def _answer(self, *question: str) -> str | None:
        turn = min(len(self.asked), len(self._guess) - 1)
        return self.asked.setdefault(question, self._guess[turn])


class CallersMachine:
    """That of a server's caller, of which only the folder is known."""

    def __init__(self, folder: str) -> None:
        self._folder = folder

    def __getattr__(self, name: str) -> Any:
        raise UnjudgedError(_ELSEWHERE)

    def cwd(self) -> str:
        return self._folder

    def resolve(self, path: str) -> str:
        if path != self._folder:
            raise UnjudgedError(_ELSEWHERE)
        return path


def recorded_rows(record: Record, object: str) -> list[Relationship]:
    for check in record["checks"]:
        if check["step"] == "lookup" and check.get("object") == object:
            with suppress(msgspec.ValidationError):  # they were too many to keep, or were masked
                return msgspec.convert(check.get("rows"), list[Relationship])
    raise UnjudgedError("it needs a lookup that the record does not hold")
