"""Drafts a policy from a server's tools, for a person to complete."""

import json
import queue
import re
import time
from typing import Any

from sayso.base.errors import InputError, SaysoError
from sayso.base.text import shortened, visible
from sayso.hosts.mcp.messages import META, METHOD_NOT_FOUND, Message, error, part, reply_to
from sayso.hosts.mcp.process import ServerProcess

TIMEOUT = 60.0
MOST_TOOLS = 5000

_CLIENT = {"name": "sayso", "version": "1"}
_STATELESS = {
    f"{META}protocolVersion": "2026-07-28",
    f"{META}clientCapabilities": {},
    f"{META}clientInfo": _CLIENT,
}
_JSON_TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")
_HEAD = """\
# A draft, made from what an MCP server says of its tools. Until an operation has a `risk`,
# every call of it waits for a person. Delete the operations that no agent should use.
version: 1
mode: ask

# TODO: to check whose data a call names, add a `model` of who is related to what.

roles:
  # TODO: say who holds which permissions.
  everyone: {members: ["user:*"], permissions: ["tool:*"]}

agents:
  # TODO: narrow the scope to what this agent needs.
  assistant: {scope: ["tool:*"], lifetime: 8h}
"""


def draft_policy(command: list[str], timeout: float = TIMEOUT) -> str:
    conversation = _Conversation(command, timeout)
    try:
        tools = conversation.tools()
    finally:
        conversation.server.close()
    if not tools:
        raise InputError("the MCP server lists no tools")
    lines, taken = [_HEAD, "operations:"], set(tools)
    for name, tool in tools.items():
        lines += _operation(name, tool, taken)
    return "\n".join(lines)


class _Conversation:
    def __init__(self, command: list[str], timeout: float) -> None:
        self._heard: queue.SimpleQueue[Message | str] = queue.SimpleQueue()
        self._timeout = timeout
        self._deadline = time.monotonic() + timeout
        self._asked = 0
        self.server = ServerProcess(command, self._heard.put, self._heard.put)

    def tools(self) -> dict[str, Message]:
        # The handshake first: some older servers stop at any other opening, or ignore it.
        hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": _CLIENT}
        params: Message = {}
        if "result" in self._ask("initialize", hello):
            self.server.send({"jsonrpc": "2.0", "method": "notifications/initialized"})
        else:
            params["_meta"] = _STATELESS
        tools: dict[str, Message] = {}
        cursors = set()
        while True:
            page = self._page(params)
            for tool in page["tools"]:
                if type(tool) is dict and type(tool.get("name")) is str and tool["name"]:
                    tools.setdefault(tool["name"], tool)
            if type(cursor := page.get("nextCursor")) is not str:
                return tools
            if cursor in cursors or len(tools) > MOST_TOOLS:
                raise SaysoError("the MCP server's list of tools does not end")
            cursors.add(cursor)
            params["cursor"] = cursor

    def _page(self, params: Message) -> Message:
        reply = self._ask("tools/list", params)
        if type(part(reply, "result").get("tools")) is not list:
            cause = shortened(str(part(reply, "error").get("message", "no list came")), 200)
            raise SaysoError(f"the MCP server did not list its tools: {cause}")
        return part(reply, "result")

    def _ask(self, method: str, params: Message) -> Message:
        self._asked += 1
        self.server.send({"jsonrpc": "2.0", "id": self._asked, "method": method, "params": params})
        while (left := self._deadline - time.monotonic()) > 0:
            try:
                heard = self._heard.get(timeout=left)
            except queue.Empty:
                break
            if isinstance(heard, str):
                raise SaysoError(f"{heard} before it listed its tools")
            if "method" not in heard and heard.get("id") == self._asked:
                return heard
            if "method" in heard and "id" in heard:
                unknown = error(METHOD_NOT_FOUND, "Method not found")
                body = {"result": {}} if heard["method"] == "ping" else unknown
                self.server.send(reply_to(heard["id"], body))
        raise SaysoError(f"the MCP server did not answer {method} in {self._timeout:g} seconds")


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
    properties = {k: v for k, v in part(schema, "properties").items() if _is_plain(k)}
    lines = [f"  {_quoted(key)}:"]
    if type(tool.get("description")) is str:
        lines.append(f"    # The server says: {_comment(tool['description'])}")
    lines += [
        f"    tools: [{_quoted(name)}]",
        f"    permission: {_quoted(f'tool:{key}')}",
        f"    # TODO: set `risk` to read, write, execute or destructive. {_hint(tool)}",
        "    # TODO: say which argument names the data, with `target` or `files`.",
        "    target: none",
        "    input:",
        "      type: object",
    ]
    required = schema["required"] if type(schema.get("required")) is list else []
    if listed := [_quoted(each) for each in properties if each in required]:
        lines.append(f"      required: [{', '.join(listed)}]")
    lines.append("      properties:" if properties else "      properties: {}")
    lines += [f"        {_quoted(k)}: {_type_of(v)}" for k, v in properties.items()]
    return [*lines, ""]


def _is_plain(name: str) -> bool:
    return visible(name) == name and len(name) <= 200


def _type_of(schema: Any) -> str:
    """The type alone, since a server's `$ref` or pattern might keep the draft from loading."""
    kind = schema.get("type") if type(schema) is dict else None
    return f"{{type: {_quoted(kind)}}}" if kind in _JSON_TYPES else "{}"


def _hint(tool: Message) -> str:
    hints = part(tool, "annotations")
    if hints.get("readOnlyHint") is True:
        return "The server hints at read."
    if type(hints.get("destructiveHint")) is bool:
        return f"The server hints at {'destructive' if hints['destructiveHint'] else 'write'}."
    return "The server gives no hint."


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _comment(text: str) -> str:
    return visible(shortened(" ".join(text.split()), 160))
