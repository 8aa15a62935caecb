"""Remembered rules, and how they are looked up however many there are."""

from __future__ import annotations

import shlex
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

from msgspec import Struct

if TYPE_CHECKING:
    from sayso.core.call import RunState
    from sayso.shell.parts import Form


class Rule(Struct, frozen=True):
    id: str
    operation: str
    match: str
    project: str
    user: str | None = None
    agent: str | None = None
    expires: float | None = None

    def applies(self, run: RunState, now: float) -> bool:
        return (
            self.user in (None, run.user)
            and self.agent in (None, run.holder)
            and (self.expires is None or now < self.expires)
        )


@lru_cache(maxsize=1024)
def command_words(match: str) -> tuple[tuple[str, ...], bool]:
    """A command rule's words, and whether a star closes it. Raises ValueError if it has none."""
    match = match.strip()
    starred = match.endswith("*")
    words = shlex.split(match[:-1] if starred else match)
    if not words:
        raise ValueError("a command rule must start with a program")
    return tuple(words), starred


class _Node:
    """The rules that start with the words that lead here."""

    __slots__ = ("exact", "lengthened", "next", "open")

    def __init__(self) -> None:
        self.next: dict[str, _Node] = {}
        self.exact: list[Rule] = []
        self.open: list[Rule] = []  # any further words
        self.lengthened: list[Rule] = []  # also a longer last word: `test*` covers `test:unit`


class RuleIndex:
    """The rules of one project."""

    def __init__(self, rules: Iterable[Rule] = ()) -> None:
        self._by_operation: dict[str, dict[str, list[Rule]]] = {}
        self._commands: dict[str, _Node] = {}
        for rule in rules:
            matches = self._by_operation.setdefault(rule.operation, {})
            match = rule.match
            if rule.operation.startswith("filesystem."):
                match = unicodedata.normalize("NFC", match)
            matches.setdefault(match, []).append(rule)

    def exact(self, operation: str, match: str) -> list[Rule]:
        return self._by_operation.get(operation, {}).get(match, [])

    def for_command(self, operation: str, form: Form) -> Iterator[Rule]:
        node = self._commands.get(operation) or self._index_commands(operation)
        for position, word in enumerate(form.words):
            if word is None:
                return
            if position >= form.fixed and node.next:
                for length in range(min(len(word) - 1, 256), 0, -1):
                    if shorter := node.next.get(word[:length]):
                        yield from shorter.lengthened
            if (following := node.next.get(word)) is None:
                return
            node = following
            yield from node.open
        yield from node.exact

    def _index_commands(self, operation: str) -> _Node:
        root = _Node()
        for match, rules in self._by_operation.get(operation, {}).items():
            try:
                words, starred = command_words(match)
            except ValueError:
                continue
            node = root
            for word in words:
                node = node.next.get(word) or node.next.setdefault(word, _Node())
            (node.open if starred else node.exact).extend(rules)
            if starred and not match.rstrip()[-2].isspace():
                node.lengthened.extend(rules)
        self._commands[operation] = root
        return root
