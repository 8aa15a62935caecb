"""The requests that a client may make, and their parameters. Everything else is refused."""

from typing import Any

from sayso.core.call import Call, CallKind
from sayso.hosts.mcp.messages import (
    INVALID_PARAMS,
    META,
    METHOD_NOT_FOUND,
    Message,
    ProtocolError,
    part,
    stateless_version,
)

CALLS: dict[str, CallKind] = {
    "tools/call": "tool",
    "prompts/get": "prompt",
    "resources/read": "resource",
}
NOTIFICATIONS = ("notifications/initialized", "notifications/roots/list_changed")

_REPEAT: dict[str, type] = {"requestState": str, "inputResponses": dict}
_PAGE: dict[str, type] = {"cursor": str}
_PARAMETERS: dict[str, dict[str, type]] = {
    "initialize": {"protocolVersion": str, "capabilities": dict, "clientInfo": dict},
    "server/discover": {},
    "ping": {},
    "logging/setLevel": {"level": str},
    "tools/list": _PAGE,
    "tools/call": {"name": str, "arguments": dict, "task": dict, **_REPEAT},
    "prompts/list": _PAGE,
    "prompts/get": {"name": str, "arguments": dict, **_REPEAT},
    "resources/list": _PAGE,
    "resources/templates/list": _PAGE,
    "resources/read": {"uri": str, **_REPEAT},
    "resources/subscribe": {"uri": str},
    "resources/unsubscribe": {"uri": str},
    "subscriptions/listen": {"notifications": dict},
    "completion/complete": {"ref": dict, "argument": dict, "context": dict},
    "tasks/list": _PAGE,
    "tasks/get": {"taskId": str},
    "tasks/result": {"taskId": str},
    "tasks/cancel": {"taskId": str},
    "tasks/update": {"taskId": str, "inputResponses": dict},
}
# It cannot be left to the server to say that these are gone. The proxy may answer the last three
# itself, and a server on stdio takes the first for a change of generation.
_HANDSHAKE_ONLY = ("initialize", "resources/subscribe", "resources/unsubscribe", "tasks/result")
_REQUIRED = ("name", "uri", "taskId")
_TYPE_NAMES: dict[type, str] = {str: "a string", dict: "an object"}
_META_KEYS = {"progressToken", "traceparent", "tracestate"}


def known_params(method: str, given: Message) -> Message:
    """What may go to the server: a copy that holds nothing the protocol does not name."""
    if (expected := _PARAMETERS.get(method)) is None:
        raise ProtocolError(METHOD_NOT_FOUND, f"the method `{method}` does not pass the gate")
    if method in _HANDSHAKE_ONLY and stateless_version(given) is not None:
        raise ProtocolError(METHOD_NOT_FOUND, f"the stateless protocol has no method `{method}`")
    # Dropping a part of a call would run something other than what was asked for.
    if method in CALLS and (unknown := given.keys() - expected.keys() - {"_meta"}):
        raise ProtocolError(INVALID_PARAMS, f"`{min(unknown)}` is not a parameter of {method}")
    params: Message = {}
    for name, kind in expected.items():
        value = given.get(name)
        if type(value) is kind:
            params[name] = value
        elif value is not None or name in _REQUIRED:
            raise ProtocolError(INVALID_PARAMS, f"`{name}` must be {_TYPE_NAMES[kind]}")
    # A server might act on its own `_meta` keys, which the policy never sees.
    meta = {k: v for k, v in part(given, "_meta").items() if k in _META_KEYS or k.startswith(META)}
    if meta:
        params["_meta"] = meta
    return params


def call_in(method: str, params: Message) -> Call:
    kind = CALLS[method]
    return call_of(kind, params["uri" if kind == "resource" else "name"], params.get("arguments"))


def call_of(kind: CallKind, name: str, arguments: Any = None) -> Call:
    return Call(name, arguments or {}, kind=kind, absolute_paths=True)
