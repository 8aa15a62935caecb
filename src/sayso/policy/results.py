"""An operation's `results`: what a result holds, and who may see each part of it."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Annotated, Protocol

from msgspec import Meta, Struct

from sayso.base.errors import InputError
from sayso.policy.patterns import ArgumentPath

Keys = tuple[str, ...]


class ResultSpec(Struct, forbid_unknown_fields=True):
    """A list in the result or, without `items`, the result itself, and who may see it."""

    items: str | None = None
    id: str | None = None
    type: str | None = None
    relation: str | None = None
    fields: dict[str, str] = {}
    keep: list[str] = []


ResultSpecs = ResultSpec | Annotated[list[ResultSpec], Meta(min_length=1)]


class ResultEntry(Struct, frozen=True):
    items: Keys | None
    """The keys that lead to the list: none when the result is the list, None when it is an item."""
    id: ArgumentPath | None
    """None when the result is about the call's own target."""
    type: str
    relation: str
    fields: tuple[tuple[ArgumentPath, str], ...]
    """Each field, and the relation needed to see it."""


class Results(Struct, frozen=True):
    entries: tuple[ResultEntry, ...]
    keep: tuple[Keys, ...]


class _Target(Protocol):
    @property
    def type(self) -> str: ...

    @property
    def relation(self) -> str: ...


class _Context(Protocol):
    def at(self, *path: str | int) -> AbstractContextManager[None]: ...

    def check_relation(self, type_name: str, relation: str) -> None: ...


def compile_results(
    context: _Context, operation: str, specs: ResultSpecs, targets: Sequence[_Target]
) -> Results:
    here = ("operations", operation, "results")
    entries, keep = [], []
    for number, spec in enumerate(specs if isinstance(specs, list) else [specs]):
        place = (*here, number) if isinstance(specs, list) else here
        with context.at(*place):
            type, relation = _type_and_relation(spec, targets)
            context.check_relation(type, relation)
            items = None if spec.items is None else _keys(spec.items.removesuffix("[]"), "items")
            id = None if spec.id is None else ArgumentPath(spec.id)
            keep += [_keys(text, "keep") for text in spec.keep]
        fields = []
        for name, needed in spec.fields.items():
            with context.at(*place, "fields", name):
                context.check_relation(type, needed)
                fields.append((ArgumentPath(name), needed))
        entries.append(ResultEntry(items, id, type, relation, tuple(fields)))
    with context.at(*here):
        _check_apart(entries, keep)
    return Results(tuple(entries), tuple(keep))


def _type_and_relation(spec: ResultSpec, targets: Sequence[_Target]) -> tuple[str, str]:
    if spec.items is not None:
        if spec.id and spec.type and spec.relation:
            return spec.type, spec.relation
        missing = next(key for key in ("id", "type", "relation") if not getattr(spec, key))
        raise InputError(
            f"`results` has `items` but no `{missing}`",
            "write it like {items: hits, id: id, type: employee, relation: viewer}",
        )
    fitting = {(each.type, each.relation) for each in targets if spec.type in (None, each.type)}
    if not (fitting or spec.id):
        raise InputError(
            f"`results` has no `id`, and the operation has no {spec.type or 'single'} target",
            "name the field that holds the result's `id`, or the list that holds its `items`",
        )
    if not (spec.id or spec.fields or spec.relation):
        raise InputError("this entry of `results` checks nothing", "give it `fields`, or `items`")
    types, relations = {type for type, _ in fitting}, {relation for _, relation in fitting}
    return spec.type or _only(types, "type"), spec.relation or _only(relations, "relation")


def _only(values: set[str], key: str) -> str:
    if len(values) != 1:
        raise InputError(f"`results` has no `{key}`, and no one target gives it", f"add `{key}`")
    return values.pop()


def _keys(text: str, setting: str) -> Keys:
    if "[" in text and setting == "items":
        raise InputError("`results.items` must lead to one list", "write it like data.hits, or .")
    if "[" in text:
        raise InputError("`results.keep` cannot reach into a list", "write it like page.cursor")
    return tuple(key for key in text.split(".") if key)


def _check_apart(entries: Sequence[ResultEntry], keep: Sequence[Keys]) -> None:
    lists = {entry.items for entry in entries if entry.items is not None}
    if any(entry.items is None for entry in entries):
        if () in lists:
            raise InputError("`results` calls the result both a list and an object", "keep one")
        if keep:
            fix = "remove `keep`; an entry without `items` keeps all but its `fields`"
            raise InputError("`results.keep` has nothing to do here", fix)
    for one in lists:
        for other in (*(lists - {one}), *keep):
            if one[: len(other)] == other[: len(one)]:
                first, second = (".".join(keys) or "." for keys in (one, other))
                fix = "name parts of the result that lie side by side"
                raise InputError(f"in `results`, `{first}` and `{second}` overlap", fix)
