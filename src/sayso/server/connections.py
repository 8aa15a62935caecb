"""Limits on what arrives before any route sees it: the size of headers, and their time."""

import asyncio
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

_LARGEST_HEAD = 64 * 1024
_BETWEEN_LOOKS = 15.0
_NOT_STALLED = object()
ARRIVED = "sayso.arrived"
"""In a request's scope once all of its body is here."""


class _Joining:
    """Sends a reply's head along with its body, which saves a system call and a packet."""

    def __init__(self, transport: asyncio.Transport, loop: asyncio.AbstractEventLoop) -> None:
        self._transport, self._soon, self._head = transport, loop.call_soon, b""
        self.is_closing = transport.is_closing

    def write(self, data: bytes) -> None:
        if not self._head and data.startswith(b"HTTP/1.1 200 "):
            self._head = data
            self._soon(self._flush)  # the body may be long in coming, or there may be none
        else:
            data, self._head = self._head + data, b""
            self._transport.write(data)

    def close(self) -> None:
        self._flush()
        self._transport.close()

    def _flush(self) -> None:
        if self._head and not self.is_closing():
            self.write(b"")

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)


class BoundedHttp(HttpToolsProtocol):
    """By itself, uvicorn holds headers of any length in memory, and waits for them for ever."""

    _head = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.transport = _Joining(transport, self.loop)  # type: ignore[assignment]
        self._next_look = self.loop.call_later(_BETWEEN_LOOKS, self._look, self.cycle)

    def connection_lost(self, exc: Exception | None) -> None:
        self._next_look.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._head += len(data)
        super().data_received(data)
        if self._head > _LARGEST_HEAD and not self.transport.is_closing():
            self.send_400_response("The headers are too large.")

    def on_body(self, body: bytes) -> None:
        self._head = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._head = 0
        self.scope[ARRIVED] = True  # type: ignore[literal-required]
        super().on_message_complete()

    def _look(self, stalled_after: object) -> None:
        """Closes a connection that is neither served nor idle at two looks in a row.

        That also ends the dripping body of a refused request, and costs no timer for each call.
        """
        served = self.cycle and not self.cycle.response_complete
        stalled = not (served or self.timeout_keep_alive_task)
        if stalled and self.cycle is stalled_after:
            self.transport.abort()
            return
        seen = self.cycle if stalled else _NOT_STALLED
        self._next_look = self.loop.call_later(_BETWEEN_LOOKS, self._look, seen)
