"""An operation's `input`: a JSON Schema that refuses arguments it does not list."""

from collections.abc import Callable
from functools import cache
from typing import Any, NoReturn

from sayso.base.errors import InputError
from sayso.base.text import shortened

COMPOSING = ("allOf", "anyOf", "oneOf", "$ref", "if", "dependentSchemas")
OPENING = ("additionalProperties", "unevaluatedProperties")


def compile_input(schema: dict[str, Any]) -> Callable[[Any], str | None]:
    """A function that says what is wrong with the arguments, or None."""
    if not any(key in schema for key in OPENING):
        composed = any(key in schema for key in COMPOSING)
        schema = schema | {OPENING[composed]: False}
        if composed:
            schema.pop("$schema", None)  # older drafts would ignore `unevaluatedProperties`
    if (plainly_fits := _plain_check(schema)) is None:
        return _validator(schema)
    # The validator is slow to import, and a hook's process may decide only one call.
    validator = cache(lambda: _validator(schema))
    return lambda arguments: None if plainly_fits(arguments) else validator()(arguments)


def _plain_check(schema: dict[str, Any]) -> Callable[[dict[str, Any]], bool] | None:
    """For a schema that only lists names, some required and some text, as the preset's do."""
    listed, required = schema.get("properties"), schema.get("required", [])
    if not (
        schema.keys() <= {"properties", "required", "additionalProperties"}
        and schema.get("additionalProperties") is False
        and isinstance(listed, dict)
        and all(each in ({}, {"type": "string"}) for each in listed.values())
        and required in ([], *([name] for name in listed))
    ):
        return None
    return lambda given: (
        all(name in given for name in required)
        and all(
            name in listed and (type(value) is str or not listed[name])
            for name, value in given.items()
        )
    )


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
