"""An operation's `input`: a JSON Schema that refuses arguments it does not list."""

from collections.abc import Callable
from functools import cache
from typing import Any, NoReturn

from sayso.base.errors import InputError
from sayso.base.text import shortened

COMPOSING = ("allOf", "anyOf", "oneOf", "$ref", "if", "dependentSchemas")
OPENING = ("additionalProperties", "unevaluatedProperties")
_PLAIN_TYPES = {"string": str, "integer": int, "boolean": bool}
_PLAIN_SCHEMAS = ({}, *({"type": name} for name in _PLAIN_TYPES))


def compile_input(schema: dict[str, Any]) -> Callable[[Any], str | None]:
    """A function that says what is wrong with the arguments, or None."""
    if not any(key in schema for key in OPENING):
        composed = any(key in schema for key in COMPOSING)
        schema = schema | {OPENING[composed]: False}
        if composed:
            schema.pop("$schema", None)  # older drafts would ignore `unevaluatedProperties`
    if (types := _plain_types(schema)) is None:
        return _validator(schema)
    # The validator is slow to import, and a hook's process may decide only one call.
    validator, required = cache(lambda: _validator(schema)), schema.get("required", ())

    def problem_with(arguments: dict[str, Any]) -> str | None:
        for name in arguments:
            wanted = types.get(name)
            if wanted is not object and wanted is not type(arguments[name]):
                return validator()(arguments)
        for name in required:
            if name not in arguments:
                return validator()(arguments)
        return None

    return problem_with


def _plain_types(schema: dict[str, Any]) -> dict[str, type] | None:
    """Of a schema that only lists names, with at most a simple type, and requires some of them."""
    listed, required = schema.get("properties"), schema.get("required", [])
    if not (
        schema.keys() <= {"type", "properties", "required", "additionalProperties"}
        and schema.get("type", "object") == "object"
        and schema.get("additionalProperties") is False
        and isinstance(listed, dict)
        and all(each in _PLAIN_SCHEMAS for each in listed.values())
        and isinstance(required, list)
        and len(required) == sum(name in required for name in listed)  # each listed, and once
    ):
        return None
    return {name: _PLAIN_TYPES.get(each.get("type"), object) for name, each in listed.items()}


def _validator(schema: dict[str, Any]) -> Callable[[Any], str | None]:
    import jsonschema_rs

    try:
        # The mask keeps values, which may be secret or huge, out of messages.
        validator = jsonschema_rs.validator_for(
            schema, retriever=_never_fetch, mask="the value", validate_formats=True
        )
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        place = ".".join(map(str, getattr(error, "instance_path", ())))
        problem = f"`{place}`: " * bool(place) + str(error).partition("\n")[0]
        raise InputError(
            f"`input` is not a usable JSON Schema: {problem}",
            "correct it; a `$ref` can only point inside the schema",
        ) from None

    def problem_with(arguments: Any) -> str | None:
        if validator.is_valid(arguments):
            return None
        error = next(validator.iter_errors(arguments))
        # A key that the schema does not name is the agent's data too.
        named = error.evaluation_path
        steps = (s if type(s) is int or s in named else "…" for s in error.instance_path)
        place = ".".join(map(str, steps))
        return shortened(f"`{place}`: {error.message}" if place else error.message, 300)

    return problem_with


def _never_fetch(uri: str) -> NoReturn:
    raise ValueError("remote schemas are never fetched")
