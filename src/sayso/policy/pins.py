"""`pins`: files that hold MCP tools' descriptions and schemas as a person reviewed them."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from sayso.base.errors import InputError
from sayso.base.reading import parse_json

if TYPE_CHECKING:
    from sayso.policy.context import Context

Definition = dict[str, Any]

UNSEEN = "unseen"
"""In place of a digest: the proxy has not had the tool's definition from its server."""

_PINNED = ("title", "description", "inputSchema", "outputSchema", "annotations")


def definition_of(tool: Mapping[str, Any]) -> Definition:
    """What a model or a person is shown of an entry of `tools/list`."""
    return {key: tool[key] for key in _PINNED if tool.get(key) is not None}


def digest_of(tool: Mapping[str, Any]) -> str:
    return hashlib.sha256(json.dumps(definition_of(tool), sort_keys=True).encode()).hexdigest()


def pins_text(tools: Mapping[str, Definition]) -> str:
    """In ASCII, so that a reviewer sees any invisible character."""
    return json.dumps({"version": 1, "tools": tools}, indent=2, sort_keys=True) + "\n"


def parse_pins(text: str, file: str) -> dict[str, Definition]:
    match parse_json(text, file):
        case {"version": 1, "tools": dict(tools)} if all(type(t) is dict for t in tools.values()):
            return tools
    raise InputError("holds no pinned tools", "write it with `sayso pin`", file=file)


def compile_pins(context: Context) -> frozenset[tuple[str, str]] | None:
    """Each tool's name and digest. None if the policy pins nothing."""
    if context.spec.pins is None:
        return None
    with context.at("pins"):
        return frozenset(
            (name, digest_of(tool))
            for file, text in context.attached("pins")
            for name, tool in parse_pins(text, file).items()
        )
