"""Carries messages between a client and a server, through the screen.

It has no thread of its own: an allowed call is decided and forwarded on the thread that read it.
Only a call that waits, for a person or for its tool's definition, gets a thread.
"""

import itertools
import threading
import time
from collections.abc import Callable
from typing import Protocol

from sayso.base.errors import SaysoError
from sayso.base.warn import warn
from sayso.core.decision import Decision, Denied
from sayso.gate.library.adapters import RunAdapter
from sayso.gate.library.run import Run
from sayso.hosts.mcp.exchange import Exchange
from sayso.hosts.mcp.messages import (
    INTERNAL_ERROR,
    INVALID_REQUEST,
    META,
    METHOD_NOT_FOUND,
    Message,
    ProtocolError,
    RequestId,
    Send,
    error,
    is_id,
    notification,
    part,
    reply_to,
    stateless_version,
)
from sayso.hosts.mcp.methods import NOTIFICATIONS
from sayso.hosts.mcp.own_listing import list_until_seen
from sayso.hosts.mcp.screen import Count, Screen

MOST_IN_FLIGHT = 1000
MOST_WAITING = 100
CANCELLED = "notifications/cancelled"
_SUBSCRIPTION = f"{META}subscriptionId"


class Upstream(Protocol):
    def send(self, message: Message) -> None:
        """Never waits for the server."""

    def close(self) -> None: ...


Connect = Callable[[Send, Callable[[str], None]], Upstream]
"""Takes what to call with each of the server's messages, and what to call once it is gone."""
ConnectFor = Callable[[str], Connect]
"""Takes the user's name."""


class Relay:
    def __init__(
        self, connect: Connect, run: Run, send: Send, count: Count = lambda _: None
    ) -> None:
        """`send` takes those messages of the server's that belong to no request."""
        self.over = threading.Event()
        self.cause = ""
        self._run = run
        self._send = send
        self._screen = Screen(count)
        self._lock = threading.Lock()
        self._closing = threading.Lock()
        self._listing = threading.Lock()
        self._numbers = itertools.count(1)
        self._by_number: dict[int, Exchange] = {}
        self._by_id: dict[tuple[object, RequestId], Exchange] = {}
        self._server_requests: set[RequestId] = set()
        self._waiting = threading.BoundedSemaphore(MOST_WAITING)
        self._upstream = connect(self._from_server, self._end)

    def from_client(
        self, message: Message, run: Run, send: Send, scope: object = None, trace: str | None = None
    ) -> None:
        """`message` is from `read_client`. Its progress and its reply go to `send`."""
        self._run = run
        method, params = message.get("method"), part(message, "params")
        if method is None:
            self._answer_server(message)
        elif "id" in message:
            number, stateless = next(self._numbers), stateless_version(params) is not None
            exchange = Exchange(message["id"], number, scope, method, params, run, send, stateless)
            exchange.traceparent = trace
            self._request(exchange)
        elif method == CANCELLED:
            self.cancel(params.get("requestId"), scope)
        elif method in NOTIFICATIONS:
            self._upstream.send({"jsonrpc": "2.0", "method": method})
        else:
            warn(f"the notification `{method[:100]}` does not pass the gate")

    def cancel(self, request: object, scope: object = None) -> None:
        exchange = self._by_id.get((scope, request)) if isinstance(request, int | str) else None
        if exchange and self._abandon(exchange, "cancelled") and exchange.forwarded:
            self._upstream.send(notification(CANCELLED, {"requestId": exchange.number}))

    def close(self, patience: float = 0) -> None:
        """The server gets `patience` seconds to answer what it has. Nothing new reaches it."""
        for exchange in tuple(self._by_number.values()):
            if exchange.asking:
                exchange.asking.cancelled.set()
        deadline = time.monotonic() + patience
        while time.monotonic() < deadline and any(
            each.method != "subscriptions/listen" for each in tuple(self._by_number.values())
        ):
            time.sleep(0.02)
        self._upstream.close()
        self._end("the session ended")

    def _request(self, exchange: Exchange) -> None:
        try:
            self._open(exchange)
        except ProtocolError as problem:
            exchange.send(problem.reply())
            return
        try:
            if self._screen.must_list_first(exchange):
                threading.Thread(target=self._list_first, args=(exchange,), daemon=True).start()
            else:
                self._decide(exchange)
        except Exception as problem:
            self._refuse(exchange, problem)

    def _decide(self, exchange: Exchange) -> None:
        asked = self._screen.request(exchange)
        if asked is None:
            self._forward(exchange)
        elif self._waiting.acquire(blocking=False):
            exchange.asking = RunAdapter(exchange.run).asking()
            threading.Thread(target=self._wait, args=(exchange, asked), daemon=True).start()
        else:
            self._screen.admit(exchange, asked)

    def _list_first(self, exchange: Exchange) -> None:
        try:
            self._refresh_definition(exchange)
            if exchange.number in self._by_number:
                self._decide(exchange)
        except Exception as problem:
            self._refuse(exchange, problem)

    def _refresh_definition(self, exchange: Exchange) -> None:
        with self._listing:  # calls that come together share one listing
            if self._screen.must_list_first(exchange):
                list_until_seen(self, exchange, self._screen.definitions)

    def _open(self, exchange: Exchange) -> None:
        key = (exchange.scope, exchange.id)
        with self._lock:
            if key in self._by_id:
                # Under that id, the reply would be taken for the first request's.
                raise ProtocolError(INVALID_REQUEST, f"the id {exchange.id!r} is still in use")
            if self.cause or len(self._by_id) >= MOST_IN_FLIGHT:
                cause = self.cause or f"{MOST_IN_FLIGHT:,} requests are under way already"
                raise ProtocolError(INTERNAL_ERROR, cause, exchange.id)
            self._by_id[key] = self._by_number[exchange.number] = exchange

    def _wait(self, exchange: Exchange, asked: Decision) -> None:
        assert exchange.asking
        warn(f"a call needs approval: `sayso approve {asked.request}`")
        try:
            call = self._screen.call_in(exchange)
            try:
                decision = exchange.asking.settle(call, asked)
            finally:
                self._waiting.release()
            self._screen.admit(exchange, decision)
            self._refresh_definition(exchange)
            self._screen.check_unchanged(exchange, call)
            self._forward(exchange)
        except Exception as problem:
            self._refuse(exchange, problem)

    def _forward(self, exchange: Exchange) -> None:
        with self._lock:
            exchange.forwarded = exchange.number in self._by_number
        if not exchange.forwarded:
            if exchange.admitted:
                exchange.admitted.stopped()
                exchange.admitted.finish("cancelled")
            return
        params = exchange.params
        if "progressToken" in part(params, "_meta"):
            params = params | {"_meta": params["_meta"] | {"progressToken": exchange.number}}
        request = {"jsonrpc": "2.0", "id": exchange.number, "method": exchange.method}
        self._upstream.send(request | {"params": params} if params else request)

    def _refuse(self, exchange: Exchange, problem: Exception) -> None:
        if isinstance(problem, Denied):
            self._reply(exchange, self._screen.refusal(exchange, problem.decision))
        elif isinstance(problem, ProtocolError):
            self._reply(exchange, problem.body())
        elif self._abandon(exchange, type(problem).__name__):
            exchange.send(reply_to(exchange.id, _unchecked(problem)))

    def _reply(self, exchange: Exchange, body: Message) -> None:
        if self._take(exchange):
            exchange.send(reply_to(exchange.id, body))

    def _take(self, exchange: Exchange) -> bool:
        """True for the one caller that gets to end the exchange."""
        with self._lock:
            if self._by_number.pop(exchange.number, None) is None:
                return False
            del self._by_id[exchange.scope, exchange.id]
            return True

    def _abandon(self, exchange: Exchange, cause: str) -> bool:
        if not self._take(exchange):
            return False
        if exchange.asking:
            exchange.asking.cancelled.set()
        if exchange.admitted:
            exchange.admitted.finish(cause)
        return True

    def _end(self, cause: str) -> None:
        with self._closing:  # whoever comes second must still find every outcome recorded
            with self._lock:
                cause = self.cause = self.cause or cause
                exchanges = tuple(self._by_number.values())
            for exchange in exchanges:
                if self._abandon(exchange, cause):
                    body = error(INTERNAL_ERROR, f"Sayso has no answer, because {cause}.")
                    exchange.send(reply_to(exchange.id, body))
            self._screen.close()
            self.over.set()

    def _answer_server(self, message: Message) -> None:
        if message["id"] in self._server_requests:
            self._server_requests.discard(message["id"])
            self._upstream.send(message)

    def _from_server(self, message: Message) -> None:
        try:
            if "method" not in message:
                self._response(message)
            elif is_id(message.get("id")):
                self._server_request(message)
            else:
                self._notice(message["method"], part(message, "params"))
        except Exception as problem:
            warn(f"a message from the server was dropped: {problem!r}")

    def _sent(self, number: object) -> Exchange | None:
        exchange = self._by_number.get(number) if type(number) is int else None
        return exchange if exchange and exchange.forwarded else None

    def _response(self, message: Message) -> None:
        exchange = self._sent(message.get("id"))
        if exchange is None or not self._take(exchange):
            return
        key = "error" if message.get("error") is not None else "result"
        try:
            body = self._screen.response(exchange, {key: message.get(key)})
        except Exception as problem:
            body = _unchecked(problem)
        if _SUBSCRIPTION in (meta := part(part(body, "result"), "_meta")):
            meta[_SUBSCRIPTION] = exchange.id
        exchange.send(reply_to(exchange.id, body))

    def _server_request(self, message: Message) -> None:
        if self._screen.lets_server_ask(message["method"]):
            self._server_requests.add(message["id"])
            self._send(message)
            return
        refusal = reply_to(message["id"], error(METHOD_NOT_FOUND, "Sayso does not pass this on."))
        self._upstream.send(refusal)

    def _notice(self, method: str, params: Message) -> None:
        if method == "notifications/progress":
            exchange = self._sent(params.get("progressToken"))
            if exchange and self._screen.shows_progress(exchange):
                token = part(exchange.params, "_meta").get("progressToken")
                exchange.send(notification(method, params | {"progressToken": token}))
        elif method == CANCELLED:
            if params.get("requestId") in self._server_requests:
                self._server_requests.discard(params["requestId"])
                self._send(notification(method, params))
        elif (shown := self._screen.notice(self._run, method, params)) is not None:
            if _SUBSCRIPTION not in part(params, "_meta"):
                self._send(notification(method, shown))
            elif listening := self._sent(params["_meta"][_SUBSCRIPTION]):
                meta = part(shown, "_meta") | {_SUBSCRIPTION: listening.id}
                listening.send(notification(method, shown | {"_meta": meta}))


def _unchecked(problem: Exception) -> Message:
    warn(str(problem) if isinstance(problem, SaysoError) else repr(problem))
    return error(INTERNAL_ERROR, "Sayso could not check this, so it did not pass. Tell the user.")
