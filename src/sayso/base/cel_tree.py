"""The syntax tree of a checked CEL expression, which the library gives only as protobuf bytes.

Field numbers are those of cel/expr/checked.proto and syntax.proto.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

_Message = dict[int, list[Any]]
_FIXED_WIDTHS = {1: 8, 5: 4}


class Node(Struct, frozen=True):
    kind: str
    """`text`, `constant`, `variable`, `field`, `has`, `call`, `list`, `map` or `loop`."""
    name: str = ""
    """The text itself, or the name of the variable, field or function."""
    children: tuple[Node, ...] = ()
    """A call's receiver comes before its arguments."""

    def walk(self) -> Iterator[Node]:
        yield self
        for child in self.children:
            yield from child.walk()


def tree_of(serialized: bytes) -> Node:
    """A loop's own variables have the kind `constant`, since they are no input."""
    checked = _message(_message(serialized)[2][0])
    return _node(checked[4][0], frozenset())


def path_of(node: Node) -> tuple[str, ...]:
    """The variable and the keys of `a.b`, `has(a.b)` or `a['b']`. Empty for anything else."""
    if node.kind == "variable":
        return (node.name,)
    if node.kind in ("field", "has"):
        key = node.name
    elif node.kind == "call" and node.name == "_[_]" and node.children[1].kind == "text":
        key = node.children[1].name
    else:
        return ()
    holder = path_of(node.children[0])
    return (*holder, key) if holder else ()


def paths_read(node: Node) -> Iterator[tuple[str, ...]]:
    if path := path_of(node):
        yield path
    else:
        for child in node.children:
            yield from paths_read(child)


def _node(data: bytes, local: frozenset[str]) -> Node:
    expression = _message(data)
    number = next(number for number in range(3, 10) if number in expression)
    body = _message(expression[number][0])

    def text(field: int) -> str:
        return str(body.get(field, [b""])[0], "utf-8")

    def nodes(*fields: int, within: _Message = body, names: frozenset[str] = local) -> list[Node]:
        return [_node(each, names) for field in fields for each in within.get(field, [])]

    match number:
        case 3:
            return Node("text", text(6)) if 6 in body else Node("constant")
        case 4:
            return Node("constant") if text(1) in local else Node("variable", text(1).lstrip("."))
        case 5:
            return Node("has" if 3 in body else "field", text(2), (*nodes(1),))
        case 6:
            return Node("call", text(2), (*nodes(1, 3),))
        case 7:
            return Node("list", "", (*nodes(1),))
        case 8:
            entries = map(_message, body.get(2, []))
            return Node("map", "", (*(n for each in entries for n in nodes(3, 4, within=each)),))
    inner = local | {text(1), text(3), text(8)}
    return Node("loop", "", (*nodes(2, 4), *nodes(5, 6, 7, names=inner)))


def _message(data: bytes) -> _Message:
    fields: _Message = {}
    at = 0
    while at < len(data):
        key, at = _number(data, at)
        value: int | bytes
        if key & 7 == 0:
            value, at = _number(data, at)
        else:
            size, at = _number(data, at) if key & 7 == 2 else (_FIXED_WIDTHS[key & 7], at)
            value, at = data[at : at + size], at + size
        fields.setdefault(key >> 3, []).append(value)
    return fields


def _number(data: bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while data[at] & 0x80:
        value, shift, at = value | (data[at] & 0x7F) << shift, shift + 7, at + 1
    return value | data[at] << shift, at + 1
