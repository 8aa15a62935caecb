"""Compiles each relation, once per model, to the form that checks work from."""

from collections.abc import Iterable, Iterator
from enum import Enum, auto
from itertools import count

from msgspec import Struct

from sayso.relations.syntax import Computed, Direct, Expression, From, Operation, TypeDefinition


class Needs(Enum):
    ANY = auto()
    ALL = auto()
    NONE = auto()


class Rule(Struct, eq=False):
    """A relation, or a part of one. It holds when `needs` of its inputs do."""

    key: str | int  # the relation's name, or a number for a part
    needs: Needs = Needs.ANY
    direct: list[str] = []  # relations whose rows name the users
    onward: dict[str, tuple[str, ...]] = {}  # `viewer from parent`, as parent: (viewer,)
    parts: list["Rule"] = []  # other rules of the same object


def compile_rules(type: TypeDefinition) -> dict[str, Rule]:
    rules = {name: Rule(name) for name in type.relations}
    numbers = count()

    def fill(rule: Rule, expression: Expression, relation: str) -> Rule:
        match expression:
            case Operation("and", sides):
                rule.needs = Needs.ALL
                rule.parts = [part(side, relation) for side in sides]
            case Operation("but not", (base, excluded)):
                rule.needs = Needs.ALL
                absent = Rule(next(numbers), Needs.NONE, parts=[part(excluded, relation)])
                rule.parts = [part(base, relation), absent]
            case _:
                for option in _options(expression):
                    add_option(rule, option, relation)
        return rule

    def add_option(rule: Rule, option: Expression, relation: str) -> None:
        match option:
            case Direct():
                rule.direct.append(relation)
            case From(name, link):
                rule.onward[link] = (*rule.onward.get(link, ()), name)
            case Computed(name) if isinstance(type.relations[name].expression, Direct):
                rule.direct.append(name)  # reading its rows here saves a step in every check
            case _:
                rule.parts.append(part(option, relation))

    def part(expression: Expression, relation: str) -> Rule:
        if isinstance(expression, Computed):
            return rules[expression.relation]
        return fill(Rule(next(numbers)), expression, relation)

    for name, definition in type.relations.items():
        fill(rules[name], definition.expression, name)
    return rules


def with_parts(rules: Iterable[Rule]) -> list[Rule]:
    """The rules, and every rule that is a part of one."""
    found = list(rules)
    for rule in found:
        found += [part for part in rule.parts if isinstance(part.key, int)]
    return found


def _options(expression: Expression) -> Iterator[Expression]:
    if isinstance(expression, Operation) and expression.operator == "or":
        for side in expression.parts:
            yield from _options(side)
    else:
        yield expression
