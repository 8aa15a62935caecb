"""Finds typing mistakes that JSON Schema would pass over, leaving a limit unenforced."""

from collections.abc import Iterator, Sequence
from typing import Any

from sayso.base.documents import KeyPath
from sayso.base.errors import InputError
from sayso.base.spelling import choices, close_to
from sayso.policy.inputs import COMPOSING, OPENING
from sayso.policy.patterns import ArgumentPath

_OF_NAMED_SCHEMAS = {"properties", "patternProperties", "dependentSchemas", "$defs", "definitions"}
_OF_SCHEMAS = {
    *("allOf", "anyOf", "oneOf", "not", "if", "then", "else", "propertyNames", "contains"),
    *("items", "prefixItems", "additionalItems", "unevaluatedItems", "contentSchema", *OPENING),
}
_KEYWORDS = {
    *_OF_NAMED_SCHEMAS,
    *_OF_SCHEMAS,
    *("type", "enum", "const", "required", "dependentRequired", "dependencies", "format"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "pattern"),
    *("minLength", "maxLength", "minItems", "maxItems", "uniqueItems", "minContains"),
    *("maxContains", "minProperties", "maxProperties", "contentEncoding", "contentMediaType"),
    *("$schema", "$id", "$ref", "$anchor", "$dynamicRef", "$dynamicAnchor", "$comment"),
    *("title", "description", "default", "examples", "deprecated", "readOnly", "writeOnly"),
    *("discriminator", "example", "nullable"),  # OpenAPI's, which come with pasted schemas
}
TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")


def slips(schema: Any, place: KeyPath = ()) -> Iterator[tuple[KeyPath, InputError]]:
    """Each unknown keyword or type, with its place in the schema."""
    if isinstance(schema, list):
        for at, each in enumerate(schema):
            yield from slips(each, (*place, at))
    for key, value in schema.items() if isinstance(schema, dict) else ():
        here = (*place, key)
        if key in _OF_SCHEMAS:
            yield from slips(value, here)
        elif key in _OF_NAMED_SCHEMAS and isinstance(value, dict):
            for name, each in value.items():
                yield from slips(each, (*here, name))
        elif key == "type" and isinstance(value, str) and value not in TYPES:
            yield here, InputError(f"JSON Schema has no type `{value}`", choices(value, TYPES))
        elif key not in _KEYWORDS and not key.startswith("x-"):
            fix = close_to(key, _KEYWORDS) or "an argument's name goes under `properties`"
            yield here, InputError(f"JSON Schema has no keyword `{key}`", fix)


def check_listed(path: ArgumentPath, schema: Any) -> None:
    """A path that `input` can never let through is a typing mistake."""
    check_steps_listed(path.steps, path.text, schema)


def check_steps_listed(steps: Sequence[str | None], text: str, schema: Any) -> None:
    for depth, step in enumerate(steps):
        if not isinstance(schema, dict) or schema.keys() & {*COMPOSING, "patternProperties"}:
            return
        if step is None:
            schema = schema.get("items")
            continue
        listed = schema.get("properties") or {}
        # Only the arguments themselves are closed by default.
        extra = next((schema[key] for key in OPENING if key in schema), depth > 0)
        if step not in listed and extra is False:
            raise InputError(
                f"`input` has no argument `{text if depth else step}`",
                choices(step, listed, "list it under `properties`"),
            )
        schema = listed.get(step)
