"""Starts a server only to ask which tools, resources and prompts it has."""

import queue
import time
from collections.abc import Callable

from msgspec import Struct

from sayso.base.errors import SaysoError
from sayso.base.text import shortened
from sayso.hosts.mcp.messages import META, METHOD_NOT_FOUND, Message, error, part, reply_to
from sayso.hosts.mcp.relay import Connect

TIMEOUT = 60.0
MOST_LISTED = 5000
_LISTS = (
    ("tools/list", "tools", "name"),
    ("resources/list", "resources", "uri"),
    ("resources/templates/list", "resourceTemplates", "uriTemplate"),
    ("prompts/list", "prompts", "name"),
)

_CLIENT = {"name": "sayso", "version": "1"}
_STATELESS = {
    f"{META}protocolVersion": "2026-07-28",
    f"{META}clientCapabilities": {},
    f"{META}clientInfo": _CLIENT,
}


class Inventory(Struct, frozen=True):
    """Each entry is under its name or its address."""

    tools: dict[str, Message]
    resources: dict[str, Message]
    templates: dict[str, Message]
    prompts: dict[str, Message]


def inventory_of(connect: Connect, timeout: float) -> Inventory:
    conversation = _Conversation(connect, timeout)
    try:
        offered = conversation.greet()
        return Inventory(
            *(
                conversation.listed(method, key, name) if offered(method.partition("/")[0]) else {}
                for method, key, name in _LISTS
            )
        )
    finally:
        conversation.server.close()


class _Conversation:
    def __init__(self, connect: Connect, timeout: float) -> None:
        self._heard: queue.SimpleQueue[Message | str] = queue.SimpleQueue()
        self._timeout = timeout
        self._deadline = time.monotonic() + timeout
        self._asked = 0
        self._envelope: Message = {}
        self.server = connect(self._heard.put, self._heard.put)

    def greet(self) -> Callable[[str], bool]:
        """Returns what tells whether the server has `tools`, `resources` or `prompts`."""
        # The handshake first: some older servers stop at any other opening, or ignore it.
        hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": _CLIENT}
        if "result" in (reply := self._ask("initialize", hello)):
            self.server.send({"jsonrpc": "2.0", "method": "notifications/initialized"})
        else:
            self._envelope = {"_meta": _STATELESS}
            reply = self._ask("server/discover", self._envelope)
        declared = part(part(reply, "result"), "capabilities") or {"tools": {}}
        return declared.__contains__

    def listed(self, method: str, key: str, name: str) -> dict[str, Message]:
        entries: dict[str, Message] = {}
        params, cursors = self._envelope, set()
        while True:
            page = self._page(method, params, key)
            for entry in page[key]:
                if type(entry) is dict and type(entry.get(name)) is str and entry[name]:
                    entries.setdefault(entry[name], entry)
            if type(cursor := page.get("nextCursor")) is not str:
                return entries
            if cursor in cursors or len(entries) > MOST_LISTED:
                raise SaysoError(f"the MCP server's list of {key} does not end")
            cursors.add(cursor)
            params = params | {"cursor": cursor}

    def _page(self, method: str, params: Message, key: str) -> Message:
        reply = self._ask(method, params)
        if key != "tools" and part(reply, "error").get("code") == METHOD_NOT_FOUND:
            return {key: []}  # many servers have resources but no templates
        if type(part(reply, "result").get(key)) is not list:
            cause = shortened(str(part(reply, "error").get("message", "no list came")), 200)
            raise SaysoError(f"the MCP server did not list its {key}: {cause}")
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
