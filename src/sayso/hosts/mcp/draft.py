"""Drafts a policy from a server's tools, for a person to complete."""

import json
import re
from collections.abc import Iterator
from functools import reduce
from typing import Any

from sayso.base.errors import InputError
from sayso.base.text import shortened, visible
from sayso.hosts.mcp.inventory import TIMEOUT, tools_of
from sayso.hosts.mcp.messages import Message, part
from sayso.policy.schema_slips import TYPES

_PLAIN = re.compile(r"(?!(?i:true|false|null)\Z)[A-Za-z][\w.-]*", re.ASCII)
_DEEPEST = 8
_MOST_FIELDS = 300
_HEAD = """\
# A draft, made from what an MCP server says of its tools. Until an operation has a `risk`,
# every call of it waits for a person. Delete the operations that no agent should use.
version: 1
mode: ask

# TODO: to check whose data a call names, add a `model` of who is related to what. With this
# one, an operation can say `target: {from: documentId, type: document, relation: viewer}`.
# model: |
#   model
#     schema 1.1
#   type user
#   type document
#     relations
#       define viewer: [user]

roles:
  # TODO: say who holds which permissions.
  everyone: {members: ["user:*"], permissions: ["tool:*"]}

agents:
  # TODO: narrow the scope to what this agent needs.
  assistant: {scope: ["tool:*"], lifetime: 8h}
"""


def draft_policy(command: list[str], timeout: float = TIMEOUT) -> str:
    if not (tools := tools_of(command, timeout)):
        raise InputError("the MCP server lists no tools")
    lines, taken = [_HEAD, "operations:"], set(tools)
    for name, tool in tools.items():
        lines += _operation(name, tool, taken)
    return "\n".join(lines)


def _operation(name: str, tool: Message, taken: set[str]) -> list[str]:
    if re.search(r"[*?]", name) or visible(name) != name or len(name) > 200:
        # In `tools` it would be a glob, or a name that no reader could check.
        return [f"  # Left out, since its name is not plain: {_comment(name)}", ""]
    key = name
    if not re.fullmatch(r"[\w.-]+", name, re.ASCII):
        key = re.sub(r"[^\w.-]", "_", name, flags=re.ASCII)
        while key in taken:
            key += "_"
        taken.add(key)
    schema = part(tool, "inputSchema")
    shapes = _Shapes(schema)
    properties = _fields(schema)
    lines = [f"  {_quoted(key)}:"]
    if type(tool.get("description")) is str and tool["description"].strip():
        lines.append(f"    # The server says: {_comment(tool['description'])}")
    lines += [
        f"    tools: [{_quoted(name)}]",
        f"    permission: {_quoted(f'tool:{key}')}",
        f"    # TODO: set `risk` to read, write, execute or destructive. {_hint(tool)}",
        "    # TODO: say which argument names the data, with `target` or `files`.",
        *_list_hints(part(tool, "outputSchema")),
        "    target: none",
        "    input:",
        "      type: object",
    ]
    required = schema["required"] if type(schema.get("required")) is list else []
    if listed := [_quoted(each) for each in properties if each in required]:
        lines.append(f"      required: [{', '.join(listed)}]")
    lines.append("      properties:" if properties else "      properties: {}")
    for field, given in properties.items():
        lines += _entry(field, shapes.of(given), "        ")
    return [*lines, ""]


class _Shapes:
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
        if fields := _fields(form):
            if form.get("additionalProperties", False) is False and "patternProperties" not in form:
                shape["additionalProperties"] = False
            shape["properties"] = {name: self.of(each, depth + 1) for name, each in fields.items()}
        return shape

    def _resolved(self, schema: Any) -> Message:
        match schema:
            case {"$ref": str(pointer)} if pointer.startswith("#/"):
                return reduce(part, pointer[2:].split("/"), self._root)
        return schema if type(schema) is dict else {}


def _fields(schema: Message) -> Message:
    given = part(schema, "properties").items()
    return {name: each for name, each in given if visible(name) == name and len(name) <= 200}


def _listed(value: Any) -> list[Any]:
    return value if type(value) is list else [value]


def _entry(key: str, value: Any, indent: str) -> Iterator[str]:
    """On one line, unless it holds mappings."""
    if type(value) is not dict or dict not in map(type, value.values()):
        yield f"{indent}{_quoted(key)}: {_flow(value)}"
        return
    yield f"{indent}{_quoted(key)}:"
    for name, item in value.items():
        yield from _entry(name, item, f"{indent}  ")


def _flow(value: Any) -> str:
    if type(value) is dict:
        return f"{{{', '.join(f'{key}: {_flow(item)}' for key, item in value.items())}}}"
    if type(value) is list:
        return f"[{', '.join(map(_flow, value))}]"
    return _quoted(value)


def _list_hints(output: Message) -> Iterator[str]:
    for name, each in _fields(output).items():
        if type(each) is dict and each.get("type") == "array":
            yield f"    # If none does, `results` can filter the list that it returns in `{name}`."


def _hint(tool: Message) -> str:
    hints = part(tool, "annotations")
    if hints.get("readOnlyHint") is True:
        return "The server hints at read."
    if type(hints.get("destructiveHint")) is bool:
        return f"The server hints at {'destructive' if hints['destructiveHint'] else 'write'}."
    return "The server gives no hint."


def _quoted(value: str | bool) -> str:
    """Unless YAML is sure to read it as the same text."""
    if type(value) is str and _PLAIN.fullmatch(value):
        return value
    return json.dumps(value, ensure_ascii=False)


def _comment(text: str) -> str:
    return visible(shortened(" ".join(text.split()), 160))
