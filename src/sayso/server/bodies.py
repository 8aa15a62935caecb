"""Reads a request's body, within a size and a time."""

import asyncio
from contextlib import nullcontext

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sayso.server.connections import ARRIVED
from sayso.server.origin_checks import Problem

_TIMEOUT = 30.0
_LARGEST_FORM = 256 * 1024


async def read_body(scope: Scope, receive: Receive, limit: int) -> bytes:
    body = bytearray()
    try:
        async with nullcontext() if ARRIVED in scope else asyncio.timeout(_TIMEOUT):
            while (message := await receive())["type"] == "http.request":
                body += message["body"]
                if len(body) > limit:
                    raise Problem(413, f"the body is past the server's limit of {limit:,} bytes")
                if not message["more_body"]:
                    return bytes(body)
    except TimeoutError:
        pass
    raise Problem(408, "the body did not arrive whole and in time")


def with_small_bodies(app: ASGIApp) -> ASGIApp:
    """For routes that read a body before they know who sent it."""

    async def limited(scope: Scope, receive: Receive, send: Send) -> None:
        try:
            unread = [await read_body(scope, receive, _LARGEST_FORM)]
        except Problem as problem:
            return await problem.response()(scope, receive, send)

        async def receive_again() -> Message:
            return {"type": "http.request", "body": unread.pop()} if unread else await receive()

        return await app(scope, receive_again, send)

    return limited
