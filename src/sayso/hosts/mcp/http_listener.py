"""Serves many clients over Streamable HTTP, in both protocol generations."""

import asyncio
import socket
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import asynccontextmanager, suppress

import uvicorn
from sse_starlette import EventSourceResponse
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from sayso.base.errors import SaysoError
from sayso.base.warn import warn
from sayso.hosts.mcp.bearers import Bearers, Caller
from sayso.hosts.mcp.http_checks import (
    METADATA_PATH,
    PATH,
    check_mirrored,
    check_site,
    identify,
    posted_message,
    site_of,
)
from sayso.hosts.mcp.messages import (
    HEADER_MISMATCH,
    INVALID_REQUEST,
    METHOD_NOT_FOUND,
    MISSING_CAPABILITY,
    SESSION,
    UNSUPPORTED_VERSION,
    Message,
    ProtocolError,
    encode,
    part,
    stateless_version,
)
from sayso.hosts.mcp.probes import Probes
from sayso.hosts.mcp.relay import CANCELLED, ConnectFor
from sayso.hosts.mcp.sessions import Session, Sessions, Stream

_STREAM_AFTER = 1.0
_SWEEP_EVERY = 30.0
_STATELESS_STATUS = {
    METHOD_NOT_FOUND: 404,
    HEADER_MISMATCH: 400,
    MISSING_CAPABILITY: 400,
    UNSUPPORTED_VERSION: 400,
}


def serve_http(
    connect: ConnectFor, bearers: Bearers, listening: socket.socket, hosts: Collection[str]
) -> None:
    probes = Probes()
    sessions = Sessions(connect, probes.count)
    listener = _Listener(sessions, bearers, hosts)
    routes = [Route(PATH, listener.handle, methods=["GET", "POST", "DELETE"])]
    routes += probes.routes(sessions, bearers)
    if bearers.issuer:
        routes.append(Route(METADATA_PATH, listener.metadata))
    app = Starlette(routes=routes, lifespan=listener.lifespan)
    config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=2, ws="none")
    uvicorn.Server(config).run([listening])


class _Listener:
    def __init__(self, sessions: Sessions, bearers: Bearers, hosts: Collection[str]) -> None:
        self._sessions = sessions
        self._bearers = bearers
        self._hosts = hosts

    @asynccontextmanager
    async def lifespan(self, _: Starlette) -> AsyncIterator[None]:
        async def sweep() -> None:
            while True:
                await asyncio.sleep(_SWEEP_EVERY)
                self._sessions.sweep()

        sweeping = asyncio.create_task(sweep())
        yield
        sweeping.cancel()
        await self._sessions.close()
        self._bearers.close()

    async def metadata(self, request: Request) -> Response:
        """Tells a client where to sign its user in (RFC 9728)."""
        check_site(request, self._hosts)
        resource = site_of(request) + PATH
        about = {"resource": resource, "authorization_servers": [self._bearers.issuer]}
        scopes = self._bearers.scopes
        return _json(about | {"scopes_supported": scopes} if scopes else about)

    async def handle(self, request: Request) -> Response:
        request_id = None
        try:
            check_site(request, self._hosts)
            caller = await identify(request, self._bearers)
            if request.method == "POST":
                message = await posted_message(request)
                request_id = message.get("id") if "method" in message else None
                return await self._post(request, caller, message)
            if SESSION not in request.headers or request.method == "HEAD":
                raise HTTPException(405, "only POST needs no session", {"Allow": "POST"})
            session = self._session(request, caller)
            if request.method == "GET":
                return _standalone(session)
            self._sessions.end(session)
            return Response(status_code=204)
        except ProtocolError as problem:
            return _json(problem.reply(), 400)
        except HTTPException as refusal:
            response = _json(ProtocolError(INVALID_REQUEST, refusal.detail, request_id).reply())
            response.status_code = refusal.status_code
            response.headers.update(refusal.headers or {})
            return response
        except ClientDisconnect:
            return Response(status_code=400)
        except SaysoError as problem:
            warn(str(problem))
            broken = ProtocolError(INVALID_REQUEST, "the proxy cannot work now", request_id)
            return _json(broken.reply(), 503)

    def _session(self, request: Request, caller: Caller) -> Session:
        if SESSION not in request.headers:
            raise HTTPException(400, "it needs the Mcp-Session-Id that `initialize` gave")
        # The same answer whether the session is somebody else's or does not exist.
        if (session := self._sessions.find(request.headers[SESSION], caller)) is None:
            raise HTTPException(404, "there is no such session")
        return session

    async def _post(self, request: Request, caller: Caller, message: Message) -> Response:
        method, params = message.get("method"), part(message, "params")
        if method is None or "id" not in message:
            session = self._session(request, caller)
            await run_in_threadpool(session.relay.from_client, message, caller.run, lambda _: None)
            for stream, request_id in session.posts.items():
                if method == CANCELLED and request_id == params.get("requestId"):
                    stream.send(None)
            return Response(status_code=202)
        trace = request.headers.get("traceparent")
        if stateless_version(params) is not None:
            session = self._sessions.shared(caller)
            check_mirrored(request, message, session.schemas)
            return await self._request(session, caller, message, trace)
        if method != "initialize":
            return await self._request(self._session(request, caller), caller, message, trace)
        session = self._sessions.begin(caller)
        response = await self._request(session, caller, message)
        response.headers[SESSION] = session.key
        return response

    async def _request(
        self, session: Session, caller: Caller, message: Message, trace: str | None = None
    ) -> Response:
        """A quick reply is plain JSON. A slow one, or one with progress before it, is a stream."""
        stream, stateless = Stream(), stateless_version(message.get("params")) is not None
        scope = stream if stateless else None

        def send(reply: Message) -> None:
            if stateless and message["method"] == "tools/list":
                session.note_tools(reply)
            stream.send(reply)

        def leave() -> None:
            del session.posts[stream]
            # Only in the stateless generation does a client cancel by hanging up.
            if stateless:
                loop = asyncio.get_running_loop()
                loop.run_in_executor(None, session.relay.cancel, message["id"], scope)

        session.posts[stream] = message["id"]
        await run_in_threadpool(session.relay.from_client, message, caller.run, send, scope, trace)
        heard: list[Message | None] = []
        with suppress(TimeoutError):
            async with asyncio.timeout(_STREAM_AFTER):
                heard.append(await stream.queue.get())
        if not heard or heard[0] is None or "method" in heard[0]:
            return _Events(stream, heard, leave)
        del session.posts[stream]
        code = part(heard[0], "error").get("code")
        status = _STATELESS_STATUS.get(code, 200) if stateless and type(code) is int else 200
        return _json(heard[0], status)


def _standalone(session: Session) -> Response:
    if session.standalone:
        session.standalone.send(None)
    stream = session.standalone = Stream()

    def leave() -> None:
        if session.standalone is stream:
            session.standalone = None

    return _Events(stream, [], leave)


class _Events(EventSourceResponse):
    """A stream's messages, up to and with the reply. Calls `leave` however it ends."""

    def __init__(
        self, stream: Stream, heard: list[Message | None], leave: Callable[[], None]
    ) -> None:
        async def events() -> AsyncIterator[str]:
            while message := heard.pop() if heard else await stream.queue.get():
                yield encode(message).decode()
                if "method" not in message:
                    return

        super().__init__(events())
        self._leave = leave

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            self._leave()


def _json(message: Message, status: int = 200) -> Response:
    return Response(encode(message), status, {"Cache-Control": "no-store"}, "application/json")
