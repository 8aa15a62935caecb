"""A model as it was written, before anything is checked."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct


class Restriction(Struct, frozen=True):
    """One entry of `[user, user:*, team#member with on_call]`."""

    type: str
    relation: str | None = None
    wildcard: bool = False
    condition: str | None = None

    @property
    def form(self) -> str:
        if self.relation:
            return f"{self.type}#{self.relation}"
        return f"{self.type}:*" if self.wildcard else self.type

    def __str__(self) -> str:
        return f"{self.form} with {self.condition}" if self.condition else self.form


class Direct(Struct, frozen=True):
    restrictions: tuple[Restriction, ...]


class Computed(Struct, frozen=True):
    relation: str

    def __str__(self) -> str:
        return self.relation


class From(Struct, frozen=True):
    """`relation from link`."""

    relation: str
    link: str

    def __str__(self) -> str:
        return f"{self.relation} from {self.link}"


class Operation(Struct, frozen=True):
    operator: Literal["or", "and", "but not"]
    parts: tuple["Expression", ...]


Expression = Direct | Computed | From | Operation


class RelationDefinition(Struct, frozen=True):
    name: str
    expression: Expression
    line: int

    @property
    def restrictions(self) -> tuple[Restriction, ...]:
        lists = (part.restrictions for part in walk(self.expression) if isinstance(part, Direct))
        return next(lists, ())


class TypeDefinition(Struct, frozen=True):
    name: str
    relations: dict[str, RelationDefinition]
    line: int


class ConditionDefinition(Struct, frozen=True):
    name: str
    parameters: dict[str, str]  # name to type, such as `int` or `list<string>`
    source: str
    line: int


Types = dict[str, TypeDefinition]
Conditions = dict[str, ConditionDefinition]


def walk(expression: Expression) -> Iterator[Expression]:
    yield expression
    if isinstance(expression, Operation):
        for part in expression.parts:
            yield from walk(part)
