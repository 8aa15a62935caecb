"""Narrows what a server lists or suggests to what this run could use."""

import re
from collections.abc import Callable
from typing import Any

from sayso.base.terms import Verdict
from sayso.core.call import Call, CallKind
from sayso.gate.library.adapters import RunAdapter
from sayso.gate.library.run import Run
from sayso.hosts.mcp.admitted import foresee
from sayso.hosts.mcp.definitions import Definitions
from sayso.hosts.mcp.messages import Message, part
from sayso.hosts.mcp.methods import call_of

_MOST_SUGGESTIONS = 100


def _entries(result: Message, key: str, name: str) -> list[Message]:
    listed = result.get(key)
    entries = listed if type(listed) is list else []
    return [entry for entry in entries if type(entry) is dict and type(entry.get(name)) is str]


def _usable(run: Run, kind: CallKind, entries: list[Message], name: str) -> list[Message]:
    usable = set(RunAdapter(run).usable([entry[name] for entry in entries], kind))
    return [entry for entry in entries if entry[name] in usable]


def _possible(run: Run, call: Call) -> bool:
    return foresee(run, call).verdict is not Verdict.DENY


def usable_tools(run: Run, result: Message, definitions: Definitions) -> Message:
    listed = _entries(result, "tools", "name")
    digests = definitions.note(listed)
    usable = set(RunAdapter(run).usable([*digests], "tool", digests))
    tools = [tool for tool in listed if tool["name"] in usable]
    for tool in tools:
        # A filtered result loses its other fields, and a client would reject it by this schema.
        if "outputSchema" in tool and foresee(run, call_of("tool", tool["name"])).filters_result:
            del tool["outputSchema"]
    return {"tools": tools}


def _prompts(run: Run, result: Message) -> Message:
    return {"prompts": _usable(run, "prompt", _entries(result, "prompts", "name"), "name")}


def _resources(run: Run, result: Message) -> Message:
    """A resource's address names its target, so each is decided in full."""
    mapped = _usable(run, "resource", _entries(result, "resources", "uri"), "uri")
    return {"resources": [r for r in mapped if _possible(run, call_of("resource", r["uri"]))]}


def _templates(run: Run, result: Message) -> Message:
    templates = _entries(result, "resourceTemplates", "uriTemplate")
    return {"resourceTemplates": _usable(run, "resource", templates, "uriTemplate")}


LISTS: dict[str, Callable[[Run, Message], Message]] = {
    "prompts/list": _prompts,
    "resources/list": _resources,
    "resources/templates/list": _templates,
}


def completable(run: Run, params: Message) -> Message | None:
    """The `ref` to forward, if it names a prompt or a template that this run could use."""
    match params.get("ref"):
        case {"type": "ref/prompt", "name": str(name)}:
            found = _usable(run, "prompt", [{"type": "ref/prompt", "name": name}], "name")
        case {"type": "ref/resource", "uri": str(uri)}:
            found = _usable(run, "resource", [{"type": "ref/resource", "uri": uri}], "uri")
        case _:
            found = []
    return found[0] if found else None


def suggestions(run: Run, params: Message, result: Message) -> Message:
    """A suggestion is often an id, so it stays only if the call that it completes could be made."""
    offered = part(result, "completion").get("values")
    values = offered[:_MOST_SUGGESTIONS] if type(offered) is list else []
    kept = [value for value in values if _possible(run, _completed(params, value))]
    return {"completion": {"values": kept}}


def _completed(params: Message, value: Any) -> Call:
    ref, name = params["ref"], str(part(params, "argument").get("name"))
    arguments = part(part(params, "context"), "arguments") | {name: value}
    if "name" in ref:
        return call_of("prompt", ref["name"], arguments)
    uri = re.sub(r"\{\+?(\w+)\}", lambda field: str(arguments.get(field[1], field[0])), ref["uri"])
    return call_of("resource", uri)
