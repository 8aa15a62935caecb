"""Tells the server who the user is, so that its own row security can apply.

A client cannot forge it: the proxy makes every header, and drops a client's own `_meta` keys.
"""

from urllib.parse import quote

from sayso.hosts.mcp.messages import Message, part
from sayso.hosts.mcp.relay import Upstream

META_KEY = "sayso/user"


def user_header(user: str) -> dict[str, str]:
    return {"sayso-user": quote(user, safe="@")}


def user_variable(user: str) -> dict[str, str]:
    return {"SAYSO_USER": user}


class NamingUser:
    def __init__(self, upstream: Upstream, user: str) -> None:
        self._upstream = upstream
        self._user = user

    def send(self, message: Message) -> None:
        if "id" in message and "method" in message:
            params = part(message, "params")
            meta = part(params, "_meta") | {META_KEY: self._user}
            message = message | {"params": params | {"_meta": meta}}
        self._upstream.send(message)

    def close(self) -> None:
        self._upstream.close()
