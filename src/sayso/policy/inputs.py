"""An operation's `input`: a JSON Schema that refuses arguments it does not list."""

from collections.abc import Callable
from typing import Any, NoReturn

import jsonschema_rs

from sayso.base.errors import InputError
from sayso.base.shapes import choices
from sayso.base.text import shortened
from sayso.policy.patterns import ArgumentPath

_COMPOSING = ("allOf", "anyOf", "oneOf", "$ref", "if", "dependentSchemas")
_OPENING = ("additionalProperties", "unevaluatedProperties")


def compile_input(schema: dict[str, Any]) -> Callable[[Any], str | None]:
    """A function that says what is wrong with the arguments, or None."""
    if not any(key in schema for key in _OPENING):
        composed = any(key in schema for key in _COMPOSING)
        schema = schema | {_OPENING[composed]: False}
        if composed:
            schema.pop("$schema", None)  # older drafts would ignore `unevaluatedProperties`
    try:
        # The mask keeps values, which may be secret or huge, out of messages.
        validator = jsonschema_rs.validator_for(
            schema, retriever=_never_fetch, mask="the value", validate_formats=True
        )
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        problem = str(error).partition("\n")[0]
        raise InputError(
            f"`input` is not a usable JSON Schema: {problem}",
            "correct it; a `$ref` can only point inside the schema",
        ) from None

    def problem_with(arguments: Any) -> str | None:
        if validator.is_valid(arguments):
            return None
        error = next(validator.iter_errors(arguments))
        place = ".".join(map(str, error.instance_path))
        return shortened(f"`{place}`: {error.message}" if place else error.message, 300)

    return problem_with


def check_listed(path: ArgumentPath, schema: dict[str, Any] | None) -> None:
    """A path that `input` can never let through is a typing mistake."""
    if schema is None or any(schema.get(key) for key in (*_COMPOSING, *_OPENING)):
        return
    listed = schema.get("properties") or {}
    if path.argument not in listed and "patternProperties" not in schema:
        raise InputError(
            f"`input` has no argument `{path.argument}`",
            choices(path.argument, listed, "list it under `properties`"),
        )


def _never_fetch(uri: str) -> NoReturn:
    raise ValueError("remote schemas are never fetched")
