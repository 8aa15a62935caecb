"""Starts a server only to ask which tools it has."""

import queue
import time

from sayso.base.errors import SaysoError
from sayso.base.text import shortened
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


def tools_of(command: list[str], timeout: float) -> dict[str, Message]:
    conversation = _Conversation(command, timeout)
    try:
        return conversation.tools()
    finally:
        conversation.server.close()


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
