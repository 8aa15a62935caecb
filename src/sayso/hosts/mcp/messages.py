"""JSON-RPC messages: strict reading of a client's, and the replies that Sayso makes itself."""

import json
import math
import re
from collections.abc import Callable, Iterator
from typing import IO, Any, NamedTuple

import msgspec

from sayso.base.documents import MAX_DEPTH, parse_json
from sayso.base.errors import InputError, SaysoError
from sayso.base.text import shortened

Message = dict[str, Any]
RequestId = int | str
Send = Callable[[Message], None]

MAX_MESSAGE_SIZE = 128 * 1024 * 1024
TOO_LARGE = f"the message is larger than {MAX_MESSAGE_SIZE:,} bytes"

META = "io.modelcontextprotocol/"
PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603

# Arguments sit two levels down, and the gate gives its own refusal for theirs.
_DEEPEST = MAX_DEPTH + 10
_LARGEST_EXACT = 2**53
_LINE_BREAKS = [(chr(code).encode(), b"\\u%04x" % code) for code in (0x85, 0x2028, 0x2029)]

# The SDKs write a message's id before its parameters, or after them.
_END = 500
_ID = rb'"id"\s*:\s*(0|[1-9][0-9]*|"[\w.:-]*")\s*'
_TEXT_MEMBER = rb'\s*"\w+"\s*:\s*"[\w./]*"\s*'
_ID_FIRST = re.compile(rb"\s*\{(?:%b,)*\s*%b," % (_TEXT_MEMBER, _ID))
_ID_LAST = re.compile(rb",\s*%b(?:,%b)*\}\s*\Z" % (_ID, _TEXT_MEMBER))


class ProtocolError(SaysoError):
    """A message that goes no further. Its text is safe to give to the agent."""

    def __init__(self, code: int, cause: str, request: RequestId | None = None) -> None:
        super().__init__(f"Sayso refused this message: {shortened(cause, 400)}.")
        self.code = code
        self.request = request

    def reply(self) -> Message:
        return reply_to(self.request, error(self.code, str(self)))


def reply_to(request: RequestId | None, body: Message) -> Message:
    return {"jsonrpc": "2.0", "id": request, **body}


def notification(method: str, params: Message) -> Message:
    return {"jsonrpc": "2.0", "method": method, "params": params}


def error(code: int, text: str) -> Message:
    return {"error": {"code": code, "message": text}}


def tool_error(text: str) -> Message:
    """A result, not a protocol error, so that the model gets to read it."""
    return {"content": [{"type": "text", "text": text}], "isError": True}


def part(holder: Any, key: str) -> Message:
    """The object under `key`, or an empty one."""
    found = holder.get(key) if type(holder) is dict else None
    return found if type(found) is dict else {}


def stateless_version(params: Any) -> Any:
    """Requests of the stateless generation (2026-07-28 on) each carry their version."""
    return part(params, "_meta").get(f"{META}protocolVersion")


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


class Oversized(NamedTuple):
    """A line past the limit, which is never held whole."""

    id: RequestId | None


def lines(stream: IO[bytes]) -> Iterator[bytes | Oversized]:
    """Each line that is not blank."""
    while line := stream.readline(MAX_MESSAGE_SIZE + 1):
        if len(line) <= MAX_MESSAGE_SIZE:
            if not line.isspace():
                yield line
            continue
        head, tail = line[:_END], line[-_END:]
        while line and not line.endswith(b"\n"):
            line = stream.readline(1024 * 1024)
            tail = (tail + line)[-_END:]
        yield Oversized(_id_at_ends(head, tail))


def _id_at_ends(head: bytes, tail: bytes) -> RequestId | None:
    """Of a message that cannot be read. Only a reply with its id stops the client waiting."""
    found = _ID_FIRST.match(head) or _ID_LAST.search(tail)
    return json.loads(found[1]) if found else None


def read_leniently(data: bytes | str) -> Message | None:
    try:
        message = json.loads(data)
    except (ValueError, RecursionError):
        return None
    return message if type(message) is dict else None


def read_client(data: bytes) -> Message:
    """One message, in a form that no two readers could take differently."""
    try:
        message = parse_json(data.decode("utf-8-sig"))
    except (InputError, UnicodeError) as problem:
        cause = problem.cause if isinstance(problem, InputError) else "it is not UTF-8"
        loose = read_leniently(data)
        request = _request_id(loose) if loose else _id_at_ends(data[:_END], data[-_END:])
        raise ProtocolError(PARSE_ERROR, cause, request) from None
    if flaw := _envelope_flaw(message) or _value_flaw(message, 0):
        raise ProtocolError(INVALID_REQUEST, flaw, _request_id(message))
    checked: Message = message
    return checked


def _request_id(message: Any) -> RequestId | None:
    is_request = type(message) is dict and "method" in message and is_id(message.get("id"))
    return message["id"] if is_request else None


def _envelope_flaw(message: Any) -> str | None:
    if type(message) is list:
        return "batches are not supported; send one message at a time"
    if type(message) is not dict or message.get("jsonrpc") != "2.0":
        return "it is not a JSON-RPC 2.0 message"
    if "id" in message and not is_id(message["id"]):
        return "`id` must be a string or a whole number"
    if "method" not in message:
        answers = message.keys() - {"jsonrpc"} in ({"id", "result"}, {"id", "error"})
        return None if answers else "it is not a request, a notification or a response"
    if unknown := message.keys() - {"jsonrpc", "id", "method", "params"}:
        return f"`{min(unknown)}` is not a key of a request"
    if type(message["method"]) is not str or type(message.get("params") or {}) is not dict:
        return "`method` must be a string, and `params` an object"
    return None


def _value_flaw(holder: dict[str, Any] | list[Any], depth: int) -> str | None:
    if depth > _DEEPEST:
        return f"it is nested more than {MAX_DEPTH} deep"
    # Go's JSON reader ignores case, and would take the last of `id` and `ID`.
    if isinstance(holder, dict) and len({key.casefold() for key in holder}) < len(holder):
        return "two keys of one object differ only in case"
    for value in holder.values() if isinstance(holder, dict) else holder:
        kind = type(value)
        if kind is dict or kind is list:
            if flaw := _value_flaw(value, depth + 1):
                return flaw
        # JavaScript would round it, perhaps to somebody else's id.
        elif kind is int and abs(value) > _LARGEST_EXACT:
            return "a whole number is beyond 2^53; send it as a string"
        elif kind is float and not math.isfinite(value):
            return "a number is not finite"
    return None
