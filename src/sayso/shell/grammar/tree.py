"""Finds the structure of a command with tree-sitter, trusting only what can be confirmed.

Only the node types in `Converter` are accepted. Every byte must be accounted for: the text
between nodes must be blank, and each simple command is read again from its own text.
"""

import re
import threading
from collections.abc import Callable
from itertools import pairwise
from typing import Protocol

import tree_sitter
import tree_sitter_bash
from tree_sitter import Node as Raw

from sayso.shell.grammar import nodes
from sayso.shell.grammar.chains import by_precedence
from sayso.shell.grammar.heredocs import Heredoc
from sayso.shell.grammar.nodes import Node, Sequence, Simple, Word
from sayso.shell.grammar.words import Scripts, UnreadableError, WordReader
from sayso.shell.limits import LimitError

_LANGUAGE = tree_sitter.Language(tree_sitter_bash.language())
_PER_THREAD = threading.local()

_BLANK = re.compile(rb"(?:[ \t\n]|\\\n)*+")
_SIMPLE = frozenset(
    {"command", "declaration_command", "unset_command", "test_command"}
    | {"variable_assignment", "variable_assignments"}
)
_WORDS = frozenset(
    {"string", "string_content", "raw_string", "ansi_c_string", "word", "expansion"}
    | {"arithmetic_expansion", "concatenation", "array"}
)
_SUBSTITUTIONS = frozenset({"command_substitution", "process_substitution"})
_CHAINS = ("pipeline", "list")
_CHUNK = 256


class Reader(Scripts, Protocol):
    def commands(self, text: str) -> Node: ...


def tree_of(source: bytes) -> Raw:
    try:
        parser: tree_sitter.Parser = _PER_THREAD.parser
    except AttributeError:
        parser = _PER_THREAD.parser = tree_sitter.Parser(_LANGUAGE)
    if len(source) <= 4 * _CHUNK:
        return parser.parse(source).root_node
    # Recovering from errors can take quadratic time, which shows as reading the text again.
    left = 20 * (len(source) // _CHUNK + 50)

    def read(offset: int, _: object) -> bytes:
        nonlocal left
        left -= 1
        return source[offset : offset + _CHUNK] if left > 0 else b""

    root = parser.parse(read).root_node
    if left <= 0:
        raise LimitError("its syntax is too tangled to read")
    return root


def confirms(heredoc: Heredoc, root: Raw) -> bool:
    """It opened outside quotes and comments, and its body began at the end of a real line."""
    opening = root.descendant_for_byte_range(heredoc.at, heredoc.at + 1)
    if opening is None or opening.type != "<" or opening.parent is None:
        return False
    if opening.parent.type != "file_redirect":
        return False
    line_end = root.descendant_for_byte_range(heredoc.line_end, heredoc.line_end + 1)
    return _enclosing(opening) == _enclosing(line_end)


def _enclosing(node: Raw | None) -> Raw | None:
    while node is not None and node.type not in _WORDS and node.type not in _SUBSTITUTIONS:
        node = node.parent
    return node


class Converter:
    def __init__(self, source: bytes, parser: Reader) -> None:
        self.source = source
        self.parser = parser

    def program(self, root: Raw) -> Node:
        self._blank(0, root.start_byte)
        self._blank(root.end_byte, len(self.source))
        return self._sequence(self._children(root))

    def _statement(self, node: Raw, end: int = 0) -> Node:
        """`end` takes in redirects, which tree-sitter hangs on a whole list or pipeline."""
        kind = node.type
        end = end or node.end_byte
        if kind in _SIMPLE:
            return self.parser.commands(self._text(node.start_byte, end))
        if kind == "redirected_statement":
            body = node.child_by_field_name("body")
            if body is None or body.start_byte != node.start_byte:
                return self.parser.commands(self._text(node.start_byte, end))
            return self._statement(body, end)
        children = self._children(node)
        if kind in _CHAINS:
            return by_precedence(self._chain(children, end))
        if kind == "negated_command":
            return nodes.Not(self._statement(children[1], end))
        if kind not in _COMPOUND:
            raise UnreadableError
        compound = _COMPOUND[kind](self, children)
        if end == node.end_byte:
            return compound
        redirects = self.parser.commands(self._text(node.end_byte, end))
        if not isinstance(redirects, Simple) or redirects.words or redirects.assignments:
            raise UnreadableError
        if isinstance(compound, nodes.Function):  # they apply each time that it is called
            compound.body = nodes.Redirected(compound.body, redirects)
            return compound
        return nodes.Redirected(compound, redirects)

    def _chain(self, children: list[Raw], end: int) -> list[Node | str]:
        """Commands and the operators between them. tree-sitter groups `a && b >f | c` wrongly."""
        chain: list[Node | str] = []
        for index, child in enumerate(children):
            until = end if index == len(children) - 1 else child.end_byte
            while child.type == "redirected_statement" and child.children[0].type in _CHAINS:
                child = child.children[0]
            if index % 2:
                chain.append(child.type)
            elif child.type in _CHAINS:
                chain += self._chain(self._children(child), until)
            else:
                chain.append(self._statement(child, until))
        return chain

    def _sequence(self, children: list[Raw]) -> Node:
        items: list[Node] = []
        open_since = None
        for child in children:
            if child.type in (";", "&"):
                if child.type == "&" and items:
                    items[-1] = nodes.Subshell(items[-1])
                open_since = None
                continue
            if open_since is not None:
                between = self.source[open_since : child.start_byte]
                if b"\n" not in between.replace(b"\\\n", b"") and b"#" not in between:
                    raise UnreadableError
            items.append(self._statement(child))
            open_since = child.end_byte
        return items[0] if len(items) == 1 else Sequence(items)

    def _subshell(self, children: list[Raw]) -> Node:
        return nodes.Subshell(self._sequence(children[1:-1]))

    def _group(self, children: list[Raw]) -> Node:
        if children[0].type == "((":
            return self._arithmetic(children[0], children[-1])
        return Sequence([self._sequence(children[1:-1])])

    def _arithmetic(self, opening: Raw, closing: Raw) -> Node:
        expression = WordReader(self._text(opening.end_byte, closing.start_byte), self.parser)
        text = self._text(opening.start_byte, closing.end_byte)
        return Simple(text, [], ["let", expression.heredoc()], [])

    def _if(self, children: list[Raw]) -> Node:
        flat: list[Raw] = []
        for child in children:
            flat += self._children(child) if child.type.endswith("_clause") else [child]
        marks = [i for i, c in enumerate(flat) if c.type in ("if", "then", "elif", "else", "fi")]
        blocks = [self._sequence(flat[a + 1 : b]) for a, b in pairwise(marks)]
        result = blocks.pop() if len(blocks) % 2 else Sequence([])
        while blocks:
            then = blocks.pop()
            result = nodes.If(blocks.pop(), then, result)
        return result

    def _while(self, children: list[Raw]) -> Node:
        test = self._sequence(children[1:-1])
        if children[0].type == "until":
            test = nodes.Not(test)
        return nodes.Loop(nodes.If(test, self._body(children[-1]), None))

    def _for(self, children: list[Raw]) -> Node:
        if children[0].type != "for":
            raise UnreadableError
        listed = [child for child in children[3:-1] if child.type != ";"]
        values: list[Word] = [(nodes.Variable("@", True),)]
        if listed:
            values = self._words(listed[0].start_byte, listed[-1].end_byte)
        name = self._text(children[1].start_byte, children[1].end_byte)
        return nodes.For(name, values, self._body(children[-1]))

    def _counting_for(self, children: list[Raw]) -> Node:
        closing = next(child for child in children if child.type == "))")
        head = self._arithmetic(children[1], closing)
        return Sequence([head, nodes.Loop(Sequence([self._body(children[-1]), head]))])

    def _case(self, children: list[Raw]) -> Node:
        words = self._words(children[1].start_byte, children[1].end_byte)
        arms = []
        for item in children[2:]:
            if item.type != "case_item":
                continue
            parts = self._children(item)
            close = [part.type for part in parts].index(")")
            for pattern in parts[:close]:
                if pattern.is_named:
                    words += self._words(pattern.start_byte, pattern.end_byte)
            arms.append(self._sequence([part for part in parts[close + 1 :] if part.type != ";;"]))
        return nodes.Case(words, arms)

    def _function(self, children: list[Raw]) -> Node:
        text = self._text(children[0].start_byte, children[-1].end_byte)
        name = children[children[0].type == "function"]
        body = self._statement(children[-1])
        return nodes.Function(text, self._text(name.start_byte, name.end_byte), body)

    def _body(self, node: Raw) -> Node:
        return self._sequence(self._children(node)[1:-1])

    def _words(self, start: int, end: int) -> list[Word]:
        command = self.parser.commands(": " + self._text(start, end))
        if not isinstance(command, Simple) or command.redirects:
            raise UnreadableError
        return command.words[1:]

    def _children(self, node: Raw) -> list[Raw]:
        """Without comments, once it is sure that nothing else was passed over."""
        children = []
        position = node.start_byte
        for child in node.children:
            start = child.start_byte
            if start != position:
                self._blank(position, start)
            position = child.end_byte
            if child.type != "comment":
                children.append(child)
            elif not self._starts_word(start):
                raise UnreadableError
        self._blank(position, node.end_byte)
        return children

    def _starts_word(self, at: int) -> bool:
        while self.source.endswith(b"\\\n", 0, at):
            at -= 2
        return not at or self.source[at - 1] in b" \t\n;"

    def _blank(self, start: int, end: int) -> None:
        if start < end and not _BLANK.fullmatch(self.source, start, end):
            raise UnreadableError

    def _text(self, start: int, end: int) -> str:
        return self.source[start:end].decode()


_COMPOUND: dict[str, Callable[[Converter, list[Raw]], Node]] = {
    "subshell": Converter._subshell,
    "compound_statement": Converter._group,
    "if_statement": Converter._if,
    "while_statement": Converter._while,
    "for_statement": Converter._for,
    "c_style_for_statement": Converter._counting_for,
    "case_statement": Converter._case,
    "function_definition": Converter._function,
}
