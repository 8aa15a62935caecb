"""Finds the first place where data departs from a struct's shape."""

from typing import Any

from msgspec import inspect as shape_of

from sayso.base.documents import KeyPath
from sayso.base.spelling import choices

Misfit = tuple[KeyPath, str, str]

_KINDS: dict[type, tuple[tuple[type, ...], str]] = {
    shape_of.StructType: ((dict,), "a mapping"),
    shape_of.DictType: ((dict,), "a mapping"),
    shape_of.ListType: ((list,), "a list"),
    shape_of.StrType: ((str,), "text"),
    shape_of.EnumType: ((str,), "text"),
    shape_of.LiteralType: ((str, int), "one of its listed values"),
    shape_of.IntType: ((int,), "a whole number"),
    shape_of.FloatType: ((int, float), "a number"),
    shape_of.BoolType: ((bool,), "true or false"),
    shape_of.NoneType: ((type(None),), ""),
}
# What YAML makes of text such as `1001`, `true` or `a: b`.
_UNQUOTED = (int, float, bool, dict)


def find_misfit(data: Any, shape: type) -> Misfit | None:
    return _misfit(data, shape_of.type_info(shape), ())


def _misfit(data: Any, shape: Any, path: KeyPath) -> Misfit | None:
    shape = _bare(shape)
    options = list(map(_bare, shape.types)) if isinstance(shape, shape_of.UnionType) else [shape]
    if any(type(option) not in _KINDS for option in options):
        return None
    shape = next((option for option in options if type(data) in _KINDS[type(option)][0]), None)
    name = f"`{'.'.join(map(str, path))}`" if path else "the file"
    if shape is None:
        wanted = " or ".join(filter(None, (_KINDS[type(option)][1] for option in options)))
        found = "empty" if data is None else f"`{str(data)[:60]}`"
        fix = (
            "put it in quotes"
            if wanted == "text" and type(data) in _UNQUOTED
            else f"write {wanted} here"
        )
        return path, f"{name} is {found}, but must be {wanted}", fix
    if isinstance(shape, shape_of.StructType):
        return _struct_misfit(data, shape, path, name)
    if isinstance(shape, shape_of.DictType):
        return _first((item, shape.value_type, (*path, key)) for key, item in data.items())
    if isinstance(shape, shape_of.ListType):
        if len(data) < (shape.min_length or 0):
            return path, f"{name} is an empty list", "add an entry, or remove the key"
        return _first((item, shape.item_type, (*path, at)) for at, item in enumerate(data))
    if isinstance(shape, shape_of.EnumType | shape_of.LiteralType):
        values = list(shape.cls if isinstance(shape, shape_of.EnumType) else shape.values)
        if data not in values:
            quoted = data in map(str, values)
            fix = "remove the quotes" if quoted else choices(data, map(str, values))
            return path, f"{name} cannot be `{data}`", fix
    return None


def _struct_misfit(data: Any, shape: Any, path: KeyPath, name: str) -> Misfit | None:
    fields = {field.encode_name: field for field in shape.fields}
    for key in data:
        if key not in fields and shape.forbid_unknown_fields:
            return (*path, key), f"{name} has the unknown key `{key}`", choices(key, fields)
    for key, field in fields.items():
        if field.required and key not in data:
            return path, f"{name} has no `{key}`", f"add `{key}`"
    return _first((data[key], fields[key].type, (*path, key)) for key in data if key in fields)


def _first(places: Any) -> Misfit | None:
    return next(filter(None, (_misfit(*place) for place in places)), None)


def _bare(shape: Any) -> Any:
    return shape.type if isinstance(shape, shape_of.Metadata) else shape
