"""Drafts a policy from a server's tools, resources and prompts, for a person to complete."""

import json
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from sayso.base.errors import InputError
from sayso.base.text import shortened, visible
from sayso.hosts.mcp.draft_shapes import Shapes, fields_of
from sayso.hosts.mcp.inventory import TIMEOUT, inventory_of
from sayso.hosts.mcp.messages import Message, part
from sayso.hosts.mcp.process import ServerProcess
from sayso.policy.patterns import UriTemplate

_PLAIN = re.compile(r"(?!(?i:true|false|null)\Z)[A-Za-z][\w.-]*", re.ASCII)
_TO_COMPLETE = (
    "    # TODO: set `risk` to read, and say with `target` which field names the data.",
    "    target: none",
)
_HEAD = """\
# A draft, made from what an MCP server says of itself. Until an operation has a `risk`,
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
  everyone: {members: ["user:*"], permissions: ["tool:*", "resource:*", "prompt:*"]}

agents:
  # TODO: narrow the scope to what this agent needs.
  assistant: {scope: ["tool:*", "resource:*", "prompt:*"], lifetime: 8h}
"""


def draft_policy(command: list[str], timeout: float = TIMEOUT) -> str:
    found = inventory_of(partial(ServerProcess, command), timeout)
    if not (found.tools or found.resources or found.templates or found.prompts):
        raise InputError("the MCP server lists no tools, resources or prompts")
    lines, taken = [_HEAD, "operations:"], set(found.tools)
    for name, tool in found.tools.items():
        lines += _left_out(name) or _tool(name, tool, taken)
    templates: list[UriTemplate] = []
    for uri, resource in (found.templates | found.resources).items():
        # An address that a template covers would mean two operations, and be refused.
        if not any(each.arguments(uri) is not None for each in templates):
            lines += _resource(uri, resource, taken, templates)
    for name, prompt in found.prompts.items():
        lines += _left_out(name) or _prompt(name, prompt, taken)
    return "\n".join(lines)


def _left_out(name: str) -> list[str]:
    """In the policy it would be a glob, or a name that no reader could check."""
    odd = re.search(r"[*?]", name) or visible(name) != name or len(name) > 200
    return [f"  # Left out, since its name is not plain: {_comment(name)}", ""] if odd else []


def _free_key(name: str, taken: set[str]) -> str:
    key = re.sub(r"[^\w.-]", "_", name, flags=re.ASCII)
    while key in taken:
        key += "_"
    taken.add(key)
    return key


def _opening(key: str, kind: str, name: str, entry: Message) -> list[str]:
    said = entry.get("description")
    return [
        f"  {_quoted(key)}:",
        *(
            [f"    # The server says: {_comment(said)}"]
            if type(said) is str and said.strip()
            else []
        ),
        f"    {kind}s: [{_quoted(name)}]",
        f"    permission: {_quoted(f'{kind}:{key}')}",
    ]


def _resource(uri: str, entry: Message, taken: set[str], templates: list[UriTemplate]) -> list[str]:
    try:
        template = UriTemplate(uri) if visible(uri) == uri and len(uri) <= 2000 else None
    except InputError:
        template = None
    if template is None:
        return [f"  # Left out, since each field must be a plain {{name}}: {_comment(uri)}", ""]
    templates.append(template)
    key = _free_key(f"resource.{str(entry.get('name') or uri)[:100]}", taken)
    return [*_opening(key, "resource", uri, entry), *_TO_COMPLETE, ""]


def _prompt(name: str, prompt: Message, taken: set[str]) -> list[str]:
    listed = prompt["arguments"] if type(prompt.get("arguments")) is list else []
    named = {
        each["name"]: each
        for each in listed
        if type(each) is dict and type(each.get("name")) is str
    }
    schema = {
        "properties": {argument: {"type": "string"} for argument in named},
        "required": [argument for argument, each in named.items() if each.get("required")],
    }
    key = _free_key(f"prompt.{name}", taken)
    return [*_opening(key, "prompt", name, prompt), *_TO_COMPLETE, *_input(schema)]


def _tool(name: str, tool: Message, taken: set[str]) -> list[str]:
    key = name if re.fullmatch(r"[\w.-]+", name, re.ASCII) else _free_key(name, taken)
    return [
        *_opening(key, "tool", name, tool),
        f"    # TODO: set `risk` to read, write, execute or destructive. {_hint(tool)}",
        "    # TODO: say which argument names the data, with `target` or `files`.",
        *_list_hints(part(tool, "outputSchema")),
        "    target: none",
        *_input(part(tool, "inputSchema")),
    ]


def _input(schema: Message) -> list[str]:
    shapes, properties = Shapes(schema), fields_of(schema)
    lines = ["    input:", "      type: object"]
    required = schema["required"] if type(schema.get("required")) is list else []
    if listed := [_quoted(each) for each in properties if each in required]:
        lines.append(f"      required: [{', '.join(listed)}]")
    lines.append("      properties:" if properties else "      properties: {}")
    for field, given in properties.items():
        lines += _entry(field, shapes.of(given), "        ")
    return [*lines, ""]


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
    for name, each in fields_of(output).items():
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
