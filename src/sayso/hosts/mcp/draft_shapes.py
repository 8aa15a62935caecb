"""Reduces a tool's JSON Schema to what a drafted `input` keeps."""

from functools import reduce
from typing import Any

from sayso.base.text import visible
from sayso.hosts.mcp.messages import Message, part
from sayso.policy.schema_slips import TYPES

_DEEPEST = 8
_MOST_FIELDS = 300


class Shapes:
    """Names and types alone, since a server's `$ref` or pattern might keep the draft from loading.

    Types matter: a server may take the text "true" for `true`, and a condition does not.
    """

    def __init__(self, root: Message) -> None:
        self._root = root
        self._left = _MOST_FIELDS  # references can make a short schema unfold without end

    def of(self, schema: Any, depth: int = 0) -> Message:
        self._left -= depth > 0
        if self._left < 0 or depth > _DEEPEST:
            return {}
        options = schema.get("anyOf") or schema.get("oneOf") if type(schema) is dict else None
        forms = [self._resolved(each) for each in (options if type(options) is list else [schema])]
        kinds = [kind for form in forms for kind in _listed(form.get("type")) or [None]]
        if not kinds or not all(kind in TYPES for kind in kinds):
            return {}
        shape: Message = {"type": kinds[0] if len(kinds) == 1 else sorted(set(kinds))}
        form, *others = [each for each in forms if each["type"] != "null"] or [{}]
        if others:
            return shape
        if items := "items" in form and self.of(form["items"], depth + 1):
            shape["items"] = items
        if fields := fields_of(form):
            if form.get("additionalProperties", False) is False and "patternProperties" not in form:
                shape["additionalProperties"] = False
            shape["properties"] = {name: self.of(each, depth + 1) for name, each in fields.items()}
        return shape

    def _resolved(self, schema: Any) -> Message:
        match schema:
            case {"$ref": str(pointer)} if pointer.startswith("#/"):
                return reduce(part, pointer[2:].split("/"), self._root)
        return schema if type(schema) is dict else {}


def fields_of(schema: Message) -> Message:
    given = part(schema, "properties").items()
    return {name: each for name, each in given if visible(name) == name and len(name) <= 200}


def _listed(value: Any) -> list[Any]:
    return value if type(value) is list else [value]
