"""JSON-RPC messages, and the replies that Sayso makes itself."""

import json
from collections.abc import Callable
from typing import Any

import msgspec

from sayso.base.errors import SaysoError
from sayso.base.text import shortened

Message = dict[str, Any]
RequestId = int | str
Send = Callable[[Message], None]

META = "io.modelcontextprotocol/"
PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
HEADER_MISMATCH = -32020
MISSING_CAPABILITY = -32021
UNSUPPORTED_VERSION = -32022

SESSION = "mcp-session-id"

_VERSION = f"{META}protocolVersion"
_LINE_BREAKS = [(chr(code).encode(), b"\\u%04x" % code) for code in (0x85, 0x2028, 0x2029)]


class ProtocolError(SaysoError):
    """A message that goes no further. Its text is safe to give to the agent."""

    def __init__(
        self, code: int, cause: str, request: RequestId | None = None, data: Message | None = None
    ) -> None:
        super().__init__(f"Sayso refused this message: {shortened(cause, 400)}.")
        self.code = code
        self.request = request
        self.data = data

    def body(self) -> Message:
        return error(self.code, str(self), self.data)

    def reply(self) -> Message:
        return reply_to(self.request, self.body())


def reply_to(request: RequestId | None, body: Message) -> Message:
    return {"jsonrpc": "2.0", "id": request, **body}


def notification(method: str, params: Message) -> Message:
    return {"jsonrpc": "2.0", "method": method, "params": params}


def error(code: int, text: str, data: Message | None = None) -> Message:
    return {"error": {"code": code, "message": text} | ({"data": data} if data else {})}


def tool_error(text: str) -> Message:
    """A result, not a protocol error, so that the model gets to read it."""
    return {"content": [{"type": "text", "text": text}], "isError": True}


def part(holder: Any, key: str) -> Message:
    """The object under `key`, or an empty one."""
    found = holder.get(key) if type(holder) is dict else None
    return found if type(found) is dict else {}


def stateless_version(params: Any) -> Any:
    """Requests of the stateless generation (2026-07-28 on) each carry their version."""
    return part(params, "_meta").get(_VERSION)


def is_id(value: Any) -> bool:
    return type(value) is int or type(value) is str


def encode(message: Message) -> bytes:
    """On one line for every reader. Escaping all text would push it past some servers' limits."""
    try:
        line = msgspec.json.encode(message)
    except UnicodeEncodeError:  # half a character, as JavaScript leaves when it cuts text short
        return json.dumps(message).encode()
    if not line.isascii():
        for raw, escaped in _LINE_BREAKS:
            line = line.replace(raw, escaped)
    return line
