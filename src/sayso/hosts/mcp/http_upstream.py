"""An MCP server that is reached over Streamable HTTP.

Every header is made here, from the message that was checked. None comes from the client.
"""

import asyncio
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import httpx2
from mcp.shared import inbound

from sayso.base.errors import InputError, SaysoError
from sayso.base.warn import warn
from sayso.hosts.mcp.http_streams import Endpoint, Place, explain, is_stream, messages_in
from sayso.hosts.mcp.messages import (
    INTERNAL_ERROR,
    METHOD_NOT_FOUND,
    SESSION,
    Message,
    Send,
    encode,
    error,
    notification,
    part,
    reply_to,
    stateless_version,
)

_PATIENCE = 10.0
_GRACE = 1.5
_INITIALIZED = "notifications/initialized"
_MOST_FAILED_REOPENS = 3


def check_url(url: str) -> None:
    with suppress(httpx2.InvalidURL):
        if (parsed := httpx2.URL(url)).scheme in ("http", "https") and parsed.host:
            return
    raise InputError("--url is not an HTTP address", "write it like https://hr.example.com/mcp")


class _SessionEndedError(Exception):
    pass


class HttpServer:
    def __init__(
        self, url: str, headers: Mapping[str, str], receive: Send, lost: Callable[[str], None]
    ) -> None:
        self._receive = receive
        self._lost = lost
        self._client = httpx2.AsyncClient(
            headers={"accept": "application/json, text/event-stream", **headers},
            timeout=httpx2.Timeout(_PATIENCE, read=None),  # a tool may take as long as it likes
            limits=httpx2.Limits(max_connections=None),
        )
        self._endpoint = Endpoint(self._client, url)
        self._session: dict[str, str] = {}
        self._set_up: dict[object, Message] = {}
        """What the client has said that a new session must hear too."""
        self._renewing = asyncio.Lock()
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
                    async with self._endpoint.open("DELETE", headers=self._session, timeout=_GRACE):
                        pass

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
            failure = await self._deliver(message)
        except Exception as problem:
            warn(f"the request to the MCP server failed: {problem!r}")
            failure = error(INTERNAL_ERROR, "Sayso has no answer from the MCP server.")
        if failure and "id" in message and "method" in message:
            self._receive(reply_to(message["id"], failure))
        elif message.get("method") == _INITIALIZED and not self._listening:
            self._listening = self._loop.create_task(self._listen())

    async def _deliver(self, message: Message) -> Message | None:
        """A server that has forgotten the session has not acted on the request either."""
        async with self._renewing:
            session = self._session
        try:
            return await self._exchange(message, self._receive)
        except _SessionEndedError:
            try:
                await self._renew(session)
                is_request = "id" in message and "method" in message
                return await self._exchange(message, self._receive) if is_request else None
            except _SessionEndedError:
                self._lost("the MCP server ended the session, and gave no new one")
                return None

    async def _renew(self, ended: dict[str, str]) -> None:
        async with self._renewing:
            if self._session is not ended:
                return
            if self._listening:
                self._listening.cancel()
            hello, *settings = self._set_up.values()
            await self._exchange(hello, lambda _: None)
            version = inbound.MCP_PROTOCOL_VERSION_HEADER
            if self._session is ended or self._session[version] != ended[version]:
                raise _SessionEndedError
            for message in (notification(_INITIALIZED, {}), *settings):
                await self._exchange(message, lambda _: None)
            self._listening = self._loop.create_task(self._listen())

    async def _exchange(self, message: Message, replied: Send) -> Message | None:
        """The error to give, if the server's reply does not come."""
        headers, answered, place = self._headers(message), False, Place()
        posting = self._endpoint.open("POST", content=encode(message), headers=headers)
        async with posting as response:
            if response.status_code == 404 and SESSION in headers:
                raise _SessionEndedError
            if meaning := explain(response):
                warn(meaning)
                return error(INTERNAL_ERROR, meaning)
            try:
                async for heard in messages_in(response, place):
                    answered |= self._pass_on(heard, message, response, replied)
            except (httpx2.NetworkError, httpx2.RemoteProtocolError):
                if not place.event:
                    raise
        if place.event and not answered:
            answered = await self._resume(message, response, place, replied)
        code = METHOD_NOT_FOUND if response.status_code == 404 else INTERNAL_ERROR
        text = f"The MCP server gave no answer (HTTP {response.status_code})."
        return None if answered else error(code, text)

    async def _resume(
        self, request: Message, posted: httpx2.Response, place: Place, replied: Send
    ) -> bool:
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
                getting = self._endpoint.open("GET", headers=headers | place.headers())
                async with getting as response:
                    if response.is_server_error:
                        continue
                    if not (response.is_success and is_stream(response)):
                        break
                    failures = 0
                    async for heard in messages_in(response, place):
                        # A server may replay other streams too, and another call's reply with them.
                        if "method" in heard:
                            self._receive(heard)
                        elif heard.get("id") == request["id"]:
                            return self._pass_on(heard, request, posted, replied)
        return False

    def _pass_on(
        self, heard: Message, sent: Message, response: httpx2.Response, replied: Send
    ) -> bool:
        """True if it is the reply to what was sent."""
        if "method" in heard:
            self._receive(heard)
        elif "id" in sent and "method" in sent and heard.keys() & {"result", "error"}:
            self._learn(sent, part(heard, "result"), response)
            replied(heard | {"id": sent["id"]})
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
            self._set_up["initialize"] = request
        elif request["method"] in ("logging/setLevel", "resources/subscribe") and self._set_up:
            self._set_up[request["method"], part(request, "params").get("uri")] = request
        elif request["method"] == "resources/unsubscribe":
            self._set_up.pop(("resources/subscribe", request["params"]["uri"]), None)
        elif request["method"] == "tools/list":
            for tool in result.get("tools") or ():
                if not inbound.find_invalid_x_mcp_header(schema := part(tool, "inputSchema")):
                    self._header_maps[tool["name"]] = inbound.x_mcp_header_map(schema)

    async def _listen(self) -> None:
        """The stream on which a server of the handshake generation speaks unasked."""
        place = Place()
        while SESSION in self._session:
            headers = self._session | place.headers()
            try:
                async with self._endpoint.open("GET", headers=headers) as response:
                    if response.is_success:
                        async for heard in messages_in(response, place):
                            self._receive(heard)
                    elif place.event:  # the server no longer has what followed it
                        place = Place()
                    else:
                        return
            except (httpx2.SSEError, httpx2.LocalProtocolError):  # it would only happen again
                place = Place()
            except (httpx2.HTTPError, SaysoError):
                pass
            await asyncio.sleep(place.pause)
