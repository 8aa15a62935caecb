"""Checks of every request: its Host and its origin. Replies get its headers."""

import re

import msgspec
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sayso.server.settings import Settings

# A browser sends no bearer when it opens or frames a page, so the API's answers are never one.
_ANSWER_HEADERS = [(b"x-content-type-options", b"nosniff"), (b"cache-control", b"no-store")]
_HEADERS = [
    *_ANSWER_HEADERS,
    (
        b"content-security-policy",
        b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self';"
        b" connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    (b"x-frame-options", b"DENY"),
    (b"cross-origin-opener-policy", b"same-origin"),
    # Not `no-referrer`, under which a browser sends our own forms with `Origin: null`.
    (b"referrer-policy", b"same-origin"),
]
_HOST = re.compile(rb"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d{1,5})?")
# Probes call a replica by its address. An address cannot be rebound, as a name can.
_ADDRESS = re.compile(r"[\d.]+|.*:.*")
_PROBES = ("/healthz", "/readyz", "/metrics")


class Problem(Exception):
    """Ends a request with this status, and a sentence for the caller."""

    def __init__(
        self, status: int, text: str, headers: dict[str, str] | None = None, reason: str = ""
    ) -> None:
        self.reason = reason
        self.status = status
        self.text = text
        self.headers = {"WWW-Authenticate": "Bearer"} if status == 401 else headers

    def response(self) -> Response:
        return json_response(
            {"error": self.text} | ({"reason": self.reason} if self.reason else {}),
            self.status,
            self.headers,
        )


def json_response(
    value: object, status: int = 200, headers: dict[str, str] | None = None
) -> Response:
    return Response(msgspec.json.encode(value), status, headers, "application/json")


class OriginChecks:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._hosts = settings.hosts
        self._origin = settings.public_url.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                answers = message["status"] == 200 and scope["path"].startswith("/v1/")
                message["headers"] = message["headers"] + (_ANSWER_HEADERS if answers else _HEADERS)
            await send(message)

        try:
            self._admit(scope)
        except Problem as problem:
            return await problem.response()(scope, receive, send_guarded)
        return await self._app(scope, receive, send_guarded)

    def _admit(self, scope: Scope) -> None:
        headers = dict(scope["headers"])
        named = _HOST.fullmatch(headers.get(b"host", b"").lower())
        host = (named[1] or named[2]).decode() if named else ""
        if host not in self._hosts and not (scope["path"] in _PROBES and _ADDRESS.fullmatch(host)):
            raise Problem(421, "this server does not go by that name; see --allow-host")
        changes = scope["method"] not in ("GET", "HEAD")
        if changes and headers.get(b"origin", self._origin) != self._origin:
            raise Problem(403, f"this was not sent from a page of {self._origin.decode()}")
