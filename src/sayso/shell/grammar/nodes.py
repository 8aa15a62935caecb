"""The syntax tree: only what decides which commands run, and with which words."""

from __future__ import annotations

from msgspec import Struct


class Text(Struct):
    text: str
    quoted: bool


class Variable(Struct):
    name: str
    quoted: bool
    operator: str = ""
    operand: Word = ""


class Substitution(Struct):
    body: Node
    quoted: bool
    process: bool = False


class Arithmetic(Struct):
    expression: Word
    quoted: bool = True


class Array(Struct):
    items: list[Word]
    quoted: bool = True


Piece = Text | Variable | Substitution | Arithmetic | Array
Word = str | tuple[Piece, ...]
"""A plain string needs no expansion."""


class Redirect(Struct):
    descriptor: str
    operator: str
    """A here-document arrives as `<<<`, with its body for a target."""
    target: Word


class Simple(Struct):
    text: str
    assignments: list[tuple[str, Word]]
    words: list[Word]
    redirects: list[Redirect]


class Sequence(Struct):
    items: list[Node]


class Pipeline(Struct):
    stages: list[Node]


class If(Struct):
    """Also `a && b` and `a || b`, where the missing side keeps the test's status."""

    test: Node
    then: Node | None
    otherwise: Node | None


class Not(Struct):
    body: Node


class Subshell(Struct):
    body: Node


class Loop(Struct):
    """A body that runs any number of times."""

    body: Node


class For(Struct):
    name: str
    values: list[Word]
    body: Node


class Case(Struct):
    words: list[Word]
    arms: list[Node]


class Redirected(Struct):
    body: Node
    redirects: Simple


class Function(Struct):
    text: str
    name: str
    body: Node


class Doubt(Struct):
    """Something that cannot be worked out, and whatever can still be seen in it."""

    text: str
    note: str
    visible: Node | None = None


Node = (
    Simple
    | Sequence
    | Pipeline
    | If
    | Not
    | Subshell
    | Loop
    | For
    | Case
    | Redirected
    | Function
    | Doubt
)
