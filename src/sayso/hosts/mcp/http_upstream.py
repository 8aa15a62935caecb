"""An MCP server that is reached over Streamable HTTP.

Every header is made here, from the message that was checked. None comes from the client.
"""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import suppress
from typing import Any

import httpx2
from mcp.shared import inbound

from sayso.base.errors import InputError, SaysoError
from sayso.base.warn import warn
from sayso.hosts.mcp.messages import (
    INTERNAL_ERROR,
    METHOD_NOT_FOUND,
    SESSION,
    Message,
    Send,
    encode,
    error,
    part,
    reply_to,
    stateless_version,
)
from sayso.hosts.mcp.reading import MAX_MESSAGE_SIZE, TOO_LARGE, read_leniently

_PATIENCE = 10.0
_GRACE = 1.5
_REOPEN_AFTER = 1.0
_SOONEST_REOPEN = 0.05
_MOST_FAILED_REOPENS = 3


def check_url(url: str) -> None:
    with suppress(httpx2.InvalidURL):
        if (parsed := httpx2.URL(url)).scheme in ("http", "https") and parsed.host:
            return
    raise InputError("--url is not an HTTP address", "write it like https://hr.example.com/mcp")


class _Place:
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


class HttpServer:
    def __init__(
        self, url: str, headers: Mapping[str, str], receive: Send, lost: Callable[[str], None]
    ) -> None:
        self._url = url
        self._receive = receive
        self._lost = lost
        self._client = httpx2.AsyncClient(
            headers={"accept": "application/json, text/event-stream", **headers},
            timeout=httpx2.Timeout(_PATIENCE, read=None),  # a tool may take as long as it likes
            limits=httpx2.Limits(max_connections=None),
        )
        self._session: dict[str, str] = {}
        self._header_maps: dict[str, dict[tuple[str, ...], str]] = {}
        self._stateless: dict[Any, asyncio.Task[None]] = {}
        self._resumable: set[Any] = set()
        """The requests of the handshake generation whose reply is still wanted."""
        self._posts: set[asyncio.Task[None]] = set()
        self._listening: asyncio.Task[None] | None = None
        self._latest_notice: asyncio.Task[None] | None = None
        self._closing = asyncio.Event()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def send(self, message: Message) -> None:
        with suppress(RuntimeError):  # closed already
            self._loop.call_soon_threadsafe(self._start, message)

    def close(self) -> None:
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join(3 * _GRACE)

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._until_closed())

    async def _until_closed(self) -> None:
        async with self._client:
            await self._closing.wait()
            if self._posts:
                await asyncio.wait(self._posts, timeout=_GRACE)
            for task in filter(None, (*self._posts, self._listening)):
                task.cancel()
            if SESSION in self._session:
                with suppress(httpx2.HTTPError):
                    await self._client.delete(self._url, headers=self._session, timeout=_GRACE)

    def _start(self, message: Message) -> None:
        params = part(message, "params")
        if message.get("method") == "notifications/cancelled":
            self._resumable.discard(params["requestId"])
            # In the stateless generation, closing a request's stream is what cancels it.
            if post := self._stateless.get(params["requestId"]):
                post.cancel()
            if post or not self._session:
                return
        post = self._loop.create_task(self._post(message, self._latest_notice))
        self._posts.add(post)
        post.add_done_callback(self._posts.discard)
        if "id" not in message:
            self._latest_notice = post
        elif stateless_version(params):
            self._stateless[message["id"]] = post
            post.add_done_callback(lambda _: self._stateless.pop(message["id"]))
        elif "method" in message:
            self._resumable.add(message["id"])
            post.add_done_callback(lambda _: self._resumable.discard(message["id"]))

    async def _post(self, message: Message, earlier: asyncio.Task[None] | None) -> None:
        if earlier and not earlier.done():  # a request must not overtake `initialized`
            await asyncio.wait([earlier], timeout=_PATIENCE)
        try:
            failure = await self._exchange(message)
        except Exception as problem:
            warn(f"the request to the MCP server failed: {problem!r}")
            failure = error(INTERNAL_ERROR, "Sayso has no answer from the MCP server.")
        if failure and "id" in message and "method" in message:
            self._receive(reply_to(message["id"], failure))
        elif message.get("method") == "notifications/initialized" and not self._listening:
            self._listening = self._loop.create_task(self._listen())

    async def _exchange(self, message: Message) -> Message | None:
        """The error to give, if the server's reply does not come."""
        headers, answered, place = self._headers(message), False, _Place()
        posting = self._client.stream("POST", self._url, content=encode(message), headers=headers)
        async with posting as response:
            if response.status_code == 404 and SESSION in headers:
                self._lost("the MCP server ended the session")
                return None
            try:
                async for heard in _messages(response, place):
                    answered |= self._pass_on(heard, message, response)
            except (httpx2.NetworkError, httpx2.RemoteProtocolError):
                if not place.event:
                    raise
        if place.event and not answered:
            answered = await self._resume(message, response, place)
        code = METHOD_NOT_FOUND if response.status_code == 404 else INTERNAL_ERROR
        text = f"The MCP server gave no answer (HTTP {response.status_code})."
        return None if answered else error(code, text)

    async def _resume(self, request: Message, posted: httpx2.Response, place: _Place) -> bool:
        """Fetches the rest of a stream that ended early. The request is never sent again."""
        headers, failures = dict(self._session), 0
        if SESSION in posted.headers:  # the reply to `initialize` may be the one that is cut
            headers[SESSION] = posted.headers[SESSION]
        while failures < _MOST_FAILED_REOPENS:
            await asyncio.sleep(place.pause)
            if request.get("id") not in self._resumable:
                break
            failures += 1
            with suppress(httpx2.NetworkError, httpx2.RemoteProtocolError, httpx2.ConnectTimeout):
                getting = self._client.stream("GET", self._url, headers=headers | place.headers())
                async with getting as response:
                    if response.is_server_error:
                        continue
                    if not (response.is_success and _is_stream(response)):
                        break
                    failures = 0
                    async for heard in _messages(response, place):
                        # A server may replay other streams too, and another call's reply with them.
                        if "method" in heard:
                            self._receive(heard)
                        elif heard.get("id") == request["id"]:
                            return self._pass_on(heard, request, posted)
        return False

    def _pass_on(self, heard: Message, sent: Message, response: httpx2.Response) -> bool:
        """True if it is the reply to what was sent."""
        if "method" in heard:
            self._receive(heard)
        elif "id" in sent and "method" in sent and heard.keys() & {"result", "error"}:
            self._learn(sent, part(heard, "result"), response)
            self._receive(heard | {"id": sent["id"]})
            return True
        return False

    def _headers(self, message: Message) -> dict[str, str]:
        method, params = message.get("method", ""), part(message, "params")
        headers = {"content-type": "application/json"}
        if not (version := stateless_version(params)):
            return headers if method == "initialize" else headers | self._session
        headers[inbound.MCP_PROTOCOL_VERSION_HEADER] = inbound.encode_header_value(str(version))
        headers[inbound.MCP_METHOD_HEADER] = method
        if name := params.get(inbound.NAME_BEARING_METHODS.get(method, "taskId")):
            headers[inbound.MCP_NAME_HEADER] = inbound.encode_header_value(name)
        if method == "tools/call" and (mirrored := self._header_maps.get(params["name"])):
            headers |= inbound.mcp_param_headers(mirrored, part(params, "arguments"))
        return headers

    def _learn(self, request: Message, result: Message, response: httpx2.Response) -> None:
        if request["method"] == "initialize" and result:
            version = str(result.get("protocolVersion"))
            self._session = {inbound.MCP_PROTOCOL_VERSION_HEADER: version}
            if SESSION in response.headers:
                self._session[SESSION] = response.headers[SESSION]
        elif request["method"] == "tools/list":
            for tool in result.get("tools") or ():
                if not inbound.find_invalid_x_mcp_header(schema := part(tool, "inputSchema")):
                    self._header_maps[tool["name"]] = inbound.x_mcp_header_map(schema)

    async def _listen(self) -> None:
        """The stream on which a server of the handshake generation speaks unasked."""
        place = _Place()
        while SESSION in self._session:
            headers = self._session | place.headers()
            try:
                async with self._client.stream("GET", self._url, headers=headers) as response:
                    if response.is_success:
                        async for heard in _messages(response, place):
                            self._receive(heard)
                    elif place.event:  # the server no longer has what followed it
                        place = _Place()
                    else:
                        return
            except (httpx2.SSEError, httpx2.LocalProtocolError):  # it would only happen again
                place = _Place()
            except (httpx2.HTTPError, SaysoError):
                pass
            await asyncio.sleep(place.pause)


def _is_stream(response: httpx2.Response) -> bool:
    kind: str = response.headers.get("content-type", "")
    return kind.lower().startswith("text/event-stream")


async def _messages(response: httpx2.Response, place: _Place) -> AsyncIterator[Message]:
    if _is_stream(response):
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
