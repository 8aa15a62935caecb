"""Opens a request to an HTTP server, and reads the messages in its response."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import httpx2

from sayso.base.errors import SaysoError
from sayso.hosts.mcp.messages import Message
from sayso.hosts.mcp.reading import MAX_MESSAGE_SIZE, TOO_LARGE, read_leniently

_REOPEN_AFTER = 1.0
_SOONEST_REOPEN = 0.05
_MOST_REDIRECTS = 5
# After a 302 or a 303 the server may have acted, so the request must not be sent again.
_MOVED = (301, 307, 308)


class Endpoint:
    """The server's address. It follows a redirect only within the origin, which has its token."""

    def __init__(self, client: httpx2.AsyncClient, url: str) -> None:
        self._client = client
        self._url = httpx2.URL(url)

    @asynccontextmanager
    async def open(self, method: str, **request: Any) -> AsyncIterator[httpx2.Response]:
        url = self._url
        for left in range(_MOST_REDIRECTS, -1, -1):
            async with self._client.stream(method, url, **request) as response:
                moved = response.status_code in _MOVED and "location" in response.headers
                to = url.join(response.headers["location"]) if moved else None
                if not (left and to and _origin(to) == _origin(url)):
                    yield response
                    return
            url = to
            if response.status_code != 307:
                self._url = to


def explain(response: httpx2.Response) -> str | None:
    """What a status means, where the operator has something to mend."""
    status, sent = response.status_code, "authorization" in response.request.headers
    if status == 401 and not sent:
        return "The MCP server wants a token (HTTP 401). The user can set one in SAYSO_MCP_TOKEN."
    if status == 401:
        return (
            "The MCP server refused the token in SAYSO_MCP_TOKEN (HTTP 401). It is wrong or has "
            "expired, and only the user can replace it."
        )
    if 300 <= status < 400:
        return (
            f"The MCP server sent a redirect that Sayso does not follow (HTTP {status}). "
            "The user can give its final address with --url."
        )
    return None


def _origin(url: httpx2.URL) -> tuple[str, str, int | None, bytes]:
    return url.scheme, url.host, url.port, url.userinfo


class Place:
    """How far a stream has been read, so that it can be taken up again after a break."""

    def __init__(self) -> None:
        self.event = ""
        self.pause = _REOPEN_AFTER

    def note(self, event: httpx2.ServerSentEvent) -> None:
        if event.id and event.id.isascii():  # no other can be sent back in a header
            self.event = event.id
        if event.retry is not None:
            self.pause = max(event.retry / 1000, _SOONEST_REOPEN)

    def headers(self) -> dict[str, str]:
        return {"last-event-id": self.event} if self.event else {}


def is_stream(response: httpx2.Response) -> bool:
    kind: str = response.headers.get("content-type", "")
    return kind.lower().startswith("text/event-stream")


async def messages_in(response: httpx2.Response, place: Place) -> AsyncIterator[Message]:
    if is_stream(response):
        async for event in httpx2.EventSource(response, max_event_size=MAX_MESSAGE_SIZE):
            place.note(event)
            if message := read_leniently(event.data):
                yield message
        return
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > MAX_MESSAGE_SIZE:
            raise SaysoError(TOO_LARGE)
    # Other JSON, such as a gateway's `{"error": "invalid_token"}`, is no reply.
    if (message := read_leniently(bytes(body))) and "jsonrpc" in message:
        yield message
