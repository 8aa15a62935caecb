"""Finds what is wrong with a model that is grammatical."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from sayso.relations.syntax import (
    Computed,
    Conditions,
    Direct,
    Expression,
    From,
    Operation,
    Restriction,
    TypeDefinition,
    Types,
    walk,
)

MAX_TYPE_NAME = 254
MAX_RELATION_NAME = 50

Fault = tuple[str, str]  # cause and fix
Key = tuple[str, str]  # type and relation


def faults(types: Types, conditions: Conditions) -> Iterator[tuple[int, Fault]]:
    """Each fault with its line. Take only the first: later checks rely on the earlier ones."""
    used: set[str | None] = set()
    for type in types.values():
        yield from ((type.line, fault) for fault in _name_faults(type.name, MAX_TYPE_NAME))
        for relation in type.relations.values():
            used.update(entry.condition for entry in relation.restrictions)
            found = list(_name_faults(relation.name, MAX_RELATION_NAME))
            for part in walk(relation.expression):
                found += _expression_faults(part, type, types, conditions)
            yield from ((relation.line, fault) for fault in found)
    for name, condition in conditions.items():
        if name not in used:
            fix = f"use it, as in `[user with {name}]`, or remove it"
            yield condition.line, (f"the condition `{name}` is never used", fix)
    for type_name, name in _impossible_relations(types):
        cause = f"nobody can ever be `{name}` of `{type_name}`: its definition runs in a circle"
        fix = "give it a way in, such as `[user] or ...`"
        yield types[type_name].relations[name].line, (cause, fix)


def choose_from(names: Iterable[str]) -> str:
    listed = ", ".join(f"`{name}`" for name in names)
    return f"define it in the model, or use one of {listed}" if listed else "define it in the model"


def _name_faults(name: str, limit: int) -> Iterator[Fault]:
    if name in ("self", "this"):
        yield f"`{name}` is a reserved word", "choose another name"
    if len(name) > limit:
        yield f"the name `{name[:20]}...` is longer than {limit} characters", "shorten it"


def _expression_faults(
    part: Expression, type: TypeDefinition, types: Types, conditions: Conditions
) -> Iterator[Fault]:
    match part:
        case Direct(restrictions):
            yield from _repeats(restrictions)
            for entry in restrictions:
                yield from _restriction_faults(entry, types, conditions)
        case Computed(name) | From(_, name) if name not in type.relations:
            yield _no_relation(type, name)
        case From():
            yield from _link_faults(part, type, types)
        case Operation(_, parts):
            yield from _repeats(side for side in parts if isinstance(side, Computed | From))


def _repeats(items: Iterable[object]) -> Iterator[Fault]:
    for item, count in Counter(items).items():
        if count > 1:
            yield f"`{item}` appears twice in this definition", "keep one of them"


def _restriction_faults(
    entry: Restriction, types: Types, conditions: Conditions
) -> Iterator[Fault]:
    if entry.type not in types:
        yield f"there is no type `{entry.type}`", choose_from(types)
    elif entry.relation and entry.relation not in types[entry.type].relations:
        yield _no_relation(types[entry.type], entry.relation)
    if entry.condition and entry.condition not in conditions:
        yield f"there is no condition `{entry.condition}`", choose_from(conditions)


def _link_faults(part: From, type: TypeDefinition, types: Types) -> Iterator[Fault]:
    link = type.relations[part.link].expression
    if not isinstance(link, Direct) or any(each.form != each.type for each in link.restrictions):
        yield (
            f"`{part.link}` follows `from`, so it must be a plain list of types",
            f"write it like `define {part.link}: [folder]`, with no `*`, `#` or operator",
        )
        return
    linked = [types.get(entry.type) for entry in link.restrictions]
    # An unknown type is reported on the line that lists it.
    if all(other and part.relation not in other.relations for other in linked):
        names = ", ".join(f"`{entry.type}`" for entry in link.restrictions)
        yield (
            f"no type that `{part.link}` leads to has a relation `{part.relation}`",
            f"define it on {names}",
        )


def _no_relation(type: TypeDefinition, name: str) -> Fault:
    return f"the type `{type.name}` has no relation `{name}`", choose_from(type.relations)


def _impossible_relations(types: Types) -> list[Key]:
    """The relations that never come down to a list of types."""
    keys = [(type.name, name) for type in types.values() for name in type.relations]
    possible: set[Key] = set()
    waiting: defaultdict[Key, set[Key]] = defaultdict(set)

    def known(needed: Key, by: Key) -> bool:
        waiting[needed].add(by)
        return needed in possible

    def has_way_in(part: Expression, key: Key) -> bool:
        match part:
            case Direct(entries):
                return any(not e.relation or known((e.type, e.relation), key) for e in entries)
            case Computed(name):
                return known((key[0], name), key)
            case From(name, link):
                entries = types[key[0]].relations[link].restrictions
                return any(known((entry.type, name), key) for entry in entries)
            case Operation(operator, parts):
                return (any if operator == "or" else all)(has_way_in(side, key) for side in parts)

    queue = list(keys)
    for key in queue:
        if key not in possible and has_way_in(types[key[0]].relations[key[1]].expression, key):
            possible.add(key)
            queue += waiting[key]
    return [key for key in keys if key not in possible]
