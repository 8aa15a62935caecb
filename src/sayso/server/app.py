"""Puts the routes together, and serves them."""

import gc
import socket
import sys
from contextlib import suppress
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.types import ASGIApp

from sayso.server import api, probes, web
from sayso.server.bodies import with_small_bodies
from sayso.server.connections import BoundedHttp
from sayso.server.origin_checks import OriginChecks
from sayso.server.service import Service

MOST_CONNECTIONS = 4096


def application(service: Service) -> ASGIApp:
    app = Starlette(routes=[*probes.routes(service), *web.routes(service)])
    return OriginChecks(api.in_front_of(with_small_bodies(app), service), service.settings)


class _Server(uvicorn.Server):
    """Not a lifespan, which ends only after the requests that wait on it."""

    def __init__(self, config: uvicorn.Config, service: Service) -> None:
        super().__init__(config)
        self._service = service

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        self._service.start()
        await super().startup(sockets)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._service.stop()
        await super().shutdown(sockets)


def serve(service: Service, app: ASGIApp, listening: socket.socket, **options: Any) -> None:
    config = uvicorn.Config(
        app,
        loop="uvloop",
        http=BoundedHttp,
        ws="none",
        lifespan="off",
        log_level="warning",
        access_log=False,  # an address can hold an enrolment link or a provider's code
        server_header=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=5,
        limit_concurrency=MOST_CONNECTIONS,
        **options,
    )
    # A group of calls outlives the usual threshold, and each full collection stalls every caller.
    gc.freeze()
    gc.set_threshold(50_000)
    # A quick call needs the interpreter several times, and a slow one keeps it this long each time.
    sys.setswitchinterval(0.0002)
    with suppress(KeyboardInterrupt):  # raised again after a clean shutdown
        _Server(config, service).run([listening])
