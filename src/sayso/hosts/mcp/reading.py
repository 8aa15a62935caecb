"""Reads messages from bytes: a client's strictly, and a server's leniently."""

import json
import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from typing import IO, Any, NamedTuple

import msgspec

from sayso.base.documents import MAX_DEPTH
from sayso.base.errors import InputError
from sayso.base.reading import parse_json
from sayso.core.arguments import MAX_VALUES
from sayso.hosts.mcp.messages import (
    INVALID_REQUEST,
    PARSE_ERROR,
    Message,
    ProtocolError,
    RequestId,
    is_id,
)

MAX_MESSAGE_SIZE = 128 * 1024 * 1024
TOO_LARGE = f"the message is larger than {MAX_MESSAGE_SIZE:,} bytes"

# Arguments sit two levels down, and the gate gives its own refusal for theirs.
_DEEPEST = MAX_DEPTH + 10
# A value brings at most two strings, and at most a comma and an opening bracket.
_MOST_MARKS = 2 * MAX_VALUES + 10_000
_LARGEST_EXACT = 2**53
_REQUEST_KEYS = {"jsonrpc", "id", "method", "params"}

# The SDKs write a message's id before its parameters, or after them.
_END = 500
_ID = rb'"id"\s*:\s*(0|[1-9][0-9]*|"[\w.:-]*")\s*'
_TEXT_MEMBER = rb'\s*"\w+"\s*:\s*"[\w./]*"\s*'
_ID_FIRST = re.compile(rb"\s*\{(?:%b,)*\s*%b," % (_TEXT_MEMBER, _ID))
_ID_LAST = re.compile(rb",\s*%b(?:,%b)*\}\s*\Z" % (_ID, _TEXT_MEMBER))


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
    found = _ID_FIRST.match(head[:_END]) or _ID_LAST.search(tail[-_END:])
    return json.loads(found[1]) if found else None


def read_leniently(data: bytes | str) -> Message | None:
    try:
        message = _parsed(data)
    except (ValueError, RecursionError):
        return None
    return message if type(message) is dict else None


def _parsed(data: bytes | str) -> Any:
    try:
        return msgspec.json.decode(data)
    except (msgspec.DecodeError, UnicodeError):  # such as NaN, or half a character
        return json.loads(data)


def read_client(data: bytes) -> Message:
    """One message, in a form that no two readers could take differently."""
    if _has_far_too_many_values(data):
        cause = f"it holds more than {MAX_VALUES:,} values"
        raise ProtocolError(INVALID_REQUEST, cause, _id_at_ends(data, data))
    try:
        message = parse_json(data.removeprefix(BOM_UTF8).decode())
    except (InputError, UnicodeError) as problem:
        cause = problem.cause if isinstance(problem, InputError) else "it is not UTF-8"
        loose = read_leniently(data)
        request = _request_id(loose) if loose else _id_at_ends(data, data)
        raise ProtocolError(PARSE_ERROR, cause, request) from None
    if flaw := _envelope_flaw(message) or _value_flaw(message, 0):
        raise ProtocolError(INVALID_REQUEST, flaw, _request_id(message))
    checked: Message = message
    return checked


def _has_far_too_many_values(data: bytes) -> bool:
    """Told without parsing, which would take many seconds and gigabytes."""
    if len(data) <= _MOST_MARKS:
        return False
    unescaped = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    if unescaped.count(b'"') > 2 * _MOST_MARKS:
        return True
    outside_text = b"".join(unescaped.split(b'"')[::2])
    return sum(map(outside_text.count, b",[{")) > _MOST_MARKS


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
    if not _REQUEST_KEYS.issuperset(message):
        return f"`{min(message.keys() - _REQUEST_KEYS)}` is not a key of a request"
    if type(message["method"]) is not str or type(message.get("params") or {}) is not dict:
        return "`method` must be a string, and `params` an object"
    return None


def _value_flaw(holder: dict[str, Any] | list[Any], depth: int) -> str | None:
    if depth > _DEEPEST:
        return f"it is nested more than {MAX_DEPTH} deep"
    values: Iterable[Any] = holder
    if type(holder) is dict:
        # Go's JSON reader ignores case, and would take the last of `id` and `ID`.
        if len(holder) > 1 and len({*map(str.casefold, holder)}) < len(holder):
            return "two keys of one object differ only in case"
        values = holder.values()
    for value in values:
        kind = type(value)
        if kind is str:
            continue
        if kind is dict or kind is list:
            if flaw := _value_flaw(value, depth + 1):
                return flaw
        # JavaScript would round it, perhaps to somebody else's id.
        elif kind is int and abs(value) > _LARGEST_EXACT:
            return "a whole number is beyond 2^53; send it as a string"
    return None
