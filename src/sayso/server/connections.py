"""Limits on what arrives before any route sees it: the size of headers, and their time."""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

_LARGEST_HEAD = 64 * 1024
_BETWEEN_LOOKS = 15.0
_NOT_STALLED = object()


class BoundedHttp(HttpToolsProtocol):
    """By itself, uvicorn holds headers of any length in memory, and waits for them for ever."""

    _head = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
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
