"""Turns a command into a syntax tree. tree-sitter is slow to load, so only structure needs it."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

from sayso.shell.grammar import heredocs
from sayso.shell.grammar.chains import by_precedence, split_flat
from sayso.shell.grammar.heredocs import MARK, Heredoc
from sayso.shell.grammar.nodes import Doubt, Node, Sequence
from sayso.shell.grammar.simple import SYNTAX, CommandReader
from sayso.shell.grammar.words import UnreadableError
from sayso.shell.limits import MAX_CODE, MAX_NESTING, MAX_STEPS, LimitError

if TYPE_CHECKING:
    from tree_sitter import Node as Raw

_MAX_GUESSES = 20


def parse(text: str) -> Node:
    return _Parser().parse(text)


class _Parser:
    def __init__(self) -> None:
        self.heredocs: list[Heredoc] = []
        self.depth = 0
        self.parses = 0
        self.read = 0

    def parse(self, text: str) -> Node:
        if self.depth > MAX_NESTING:
            raise LimitError(f"it is nested more than {MAX_NESTING} deep")
        forged = self.depth == 0 and MARK in text
        self.depth += 1
        try:
            chains = None if MARK in text or len(text) > MAX_CODE else split_flat(text)
            return self._flat(chains) if chains else self._structured(text, forged)
        finally:
            self.depth -= 1

    def _flat(self, chains: list[list[str]]) -> Node:
        if len(chains) == len(chains[0]) == 1:
            return self.commands(chains[0][0])
        items = [
            by_precedence([link if at % 2 else self.commands(link) for at, link in enumerate(each)])
            for each in chains
        ]
        return items[0] if len(items) == 1 else Sequence(items)

    def _structured(self, text: str, forged: bool) -> Node:
        from sayso.shell.grammar.tree import Converter

        lifted, root = self._lift(text)
        if root is not None and not root.has_error and not forged:
            with suppress(UnreadableError):
                return Converter(lifted.encode(), self).program(root)
        return Doubt(text, SYNTAX, self.commands(lifted))

    def commands(self, text: str) -> Node:
        self.read += 1
        if self.read > MAX_STEPS:
            raise LimitError(f"it runs more than {MAX_STEPS:,} commands")
        return CommandReader(text, self, self.heredocs).read()

    def closing_bracket(self, text: str, start: int) -> int:
        """The first `)` that leaves a whole script before it."""
        end = start - 1
        while (end := text.find(")", end + 1)) >= 0:
            script = text[start:end]
            if "<<" in script:
                script = heredocs.lift(script, (), 0)[0]
            if not self._tree(f"(:\n{script})").has_error:
                return end
        raise UnreadableError

    def _tree(self, text: str) -> Raw:
        from sayso.shell.grammar.tree import tree_of

        self.parses += 1 + len(text) // 1000
        if len(text) > MAX_CODE:
            raise LimitError(f"it has more than {MAX_CODE:,} characters outside here-documents")
        if self.parses > MAX_STEPS:
            raise LimitError("it has too many substitutions")
        return tree_of(text.encode())

    def _lift(self, text: str) -> tuple[str, Raw | None]:
        from sayso.shell.grammar.tree import confirms

        if "<<" not in text:
            return text, self._tree(text)
        ignored: set[int] = set()
        for _ in range(_MAX_GUESSES):
            lifted, found = heredocs.lift(text, ignored, len(self.heredocs))
            root = self._tree(lifted)
            wrong = next((each for each in found if not confirms(each, root)), None)
            if wrong is None:
                self.heredocs += found
                return lifted, root
            ignored.add(wrong.origin)
        return text, None
