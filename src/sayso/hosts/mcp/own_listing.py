"""Lists a server's tools on behalf of a client that calls one without having listed it."""

import queue
import time
from typing import Protocol

from sayso.base.errors import SaysoError
from sayso.gate.library.run import Run
from sayso.hosts.mcp.definitions import Definitions
from sayso.hosts.mcp.exchange import Exchange
from sayso.hosts.mcp.messages import META, Message, Send, part

TIMEOUT = 30.0
_MOST_PAGES = 200


class _Relay(Protocol):
    def from_client(self, message: Message, run: Run, send: Send, scope: object = None) -> None: ...

    def cancel(self, request: object, scope: object = None) -> None: ...


def list_until_seen(relay: _Relay, call: Exchange, definitions: Definitions) -> None:
    """The pages pass through the screen as a client's would, and go no further."""
    name, deadline = call.params["name"], time.monotonic() + TIMEOUT
    meta = {key: value for key, value in part(call.params, "_meta").items() if key.startswith(META)}
    params: Message = {"_meta": meta} if meta else {}
    replies: queue.SimpleQueue[Message] = queue.SimpleQueue()
    definitions.forget(name)
    for page in range(_MOST_PAGES):
        request = {"jsonrpc": "2.0", "id": page, "method": "tools/list", "params": params}
        relay.from_client(request, call.run, replies.put, replies)
        try:
            reply = replies.get(timeout=max(0, deadline - time.monotonic()))
        except queue.Empty:
            relay.cancel(page, replies)
            raise SaysoError(f"the MCP server did not list its tools in {TIMEOUT:g}s") from None
        if definitions.has(name) or not (cursor := part(reply, "result").get("nextCursor")):
            return
        params = params | {"cursor": cursor}
