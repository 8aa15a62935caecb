"""Recorded decisions a second through `sayso serve`, against an empty route on the same stack."""

import asyncio
import itertools
import json
import multiprocessing
import os
import socket
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest.mock import patch

import uvicorn
import uvloop
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route

from benchmarks.company import Company, arguments
from sayso.store.records import Filter
from tests.postgres import Postgres, programs
from tests.server.serving import serving
from tests.workspace import Workspace

CLIENTS = 32
CALLS = 1000
ROUNDS = 5
ROUND_SECONDS = 1.5
TARGET = 1 / 7

Exchange = tuple[bytes, bytes]
"""A request, and what its reply must contain."""


class Client(asyncio.Protocol):
    """Sends its next request as each reply ends. A heavier client would flatter the ratio."""

    def __init__(self, exchanges: Iterator[Exchange], waits: list[float]) -> None:
        self.exchanges, self.waits, self.received = exchanges, waits, b""
        self.done = asyncio.get_running_loop().create_future()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = transport

    def send(self, until: float) -> None:
        request, self.expected = next(self.exchanges)
        self.until, self.sent = until, time.perf_counter()
        self.transport.write(request)

    def data_received(self, data: bytes) -> None:
        self.received += data
        if not data.endswith(b"}"):
            return
        reply, self.received, now = self.received, b"", time.perf_counter()
        self.waits.append(now - self.sent)
        if not (reply.startswith(b"HTTP/1.1 200") and self.expected in reply):
            self.done.set_exception(AssertionError(reply))
        elif now < self.until:
            self.send(self.until)
        else:
            self.done.set_result(None)


class Contestant:
    def __init__(self, port: int, exchanges: list[Exchange]) -> None:
        self.port, self.exchanges = port, itertools.cycle(exchanges)
        self.rates: list[float] = []
        self.waits: list[float] = []
        self.answered = 0

    async def load(self, *, counted: bool) -> None:
        loop, waits = asyncio.get_running_loop(), []
        connect = loop.create_connection
        clients = [
            (await connect(lambda: Client(self.exchanges, waits), "127.0.0.1", self.port))[1]
            for _ in range(CLIENTS)
        ]
        began = time.perf_counter()
        for client in clients:
            client.send(began + ROUND_SECONDS)
        await asyncio.wait_for(asyncio.gather(*(client.done for client in clients)), 60)
        if counted:
            self.rates.append(len(waits) / (time.perf_counter() - began))
            self.waits += waits
        self.answered += len(waits)
        for client in clients:
            client.transport.close()

    def line(self, name: str) -> str:
        cuts, rate = statistics.quantiles(self.waits, n=100), statistics.median(self.rates)
        return (
            f"{name:12}{rate:8,.0f} /s  p50 {cuts[49] * 1e3:5.1f} ms  p99 {cuts[98] * 1e3:5.1f} ms"
        )


def serve_nothing(listening: socket.socket) -> None:
    async def empty(_: object) -> Response:
        return Response(b"{}")

    app = Starlette(routes=[Route("/", empty)])
    quiet = {"log_level": "warning", "access_log": False, "proxy_headers": False}
    config = uvicorn.Config(app, loop="uvloop", http="httptools", server_header=False, **quiet)
    uvicorn.Server(config).run([listening])


@contextmanager
def empty_route() -> Iterator[Contestant]:
    with socket.create_server(("127.0.0.1", 0)) as listening:
        process = multiprocessing.Process(target=serve_nothing, args=(listening,))
        process.start()
        try:
            request = b"GET / HTTP/1.1\r\nhost: localhost\r\n\r\n"
            yield Contestant(listening.getsockname()[1], [(request, b"{}")])
        finally:
            process.kill()


def authorization(token: str, employee: int, allowed: bool) -> Exchange:
    body = json.dumps({"tool": "evaluation.read", "args": arguments(employee)})
    headers = f"host: localhost\r\nauthorization: Bearer {token}\r\ncontent-length: {len(body)}"
    request = f"POST /v1/authorize HTTP/1.1\r\n{headers}\r\n\r\n{body}"
    return request.encode(), b'"reason":"allowed"' if allowed else b'"reason":"not_related"'


@contextmanager
def decisions(folder: Path, database_url: str = "") -> Iterator[Contestant]:
    company, workspace = Company(), Workspace(folder, folder / "state")
    calls = company.calls(CALLS)
    with ExitStack() as stack:
        with patch.dict(
            os.environ, SAYSO_HOME=str(workspace.home), SAYSO_DATABASE_URL=database_url
        ):
            project = company.install(folder)
            server = stack.enter_context(serving(workspace))
            gate = server.gate()
        tokens = {user: gate.start(user, "assistant").token for user in {call[0] for call in calls}}
        exchanges = [authorization(tokens[user], *call) for user, *call in calls]
        yield (contestant := Contestant(server.port, exchanges))
        recorded = project.store.records.stored(project.name, Filter(events=["decision"]))
        assert sum(1 for _ in recorded) == contestant.answered


async def take_turns(contestants: list[Contestant]) -> None:
    """The first round only warms the caches."""
    for number in range(ROUNDS + 1):
        for contestant in contestants:
            await contestant.load(counted=number > 0)


def main() -> None:
    with tempfile.TemporaryDirectory() as temporary, ExitStack() as stack:
        empty = stack.enter_context(empty_route())
        stores = {"SQLite": stack.enter_context(decisions(Path(temporary, "sqlite")))}
        if programs():
            url = stack.enter_context(Postgres()).new_database()
            stores["PostgreSQL"] = stack.enter_context(decisions(Path(temporary, "postgres"), url))
        uvloop.run(take_turns([empty, *stores.values()]))
    print(f"{CLIENTS} clients on loopback; every answered decision was found in the record")
    print(empty.line("empty route"))
    for name, contestant in stores.items():
        ratio = statistics.median(contestant.rates) / statistics.median(empty.rates)
        print(f"{contestant.line(name)}  {ratio:.3f} x empty, target {TARGET:.3f}")
    if not programs():
        print("PostgreSQL is not installed, so it was not measured")


if __name__ == "__main__":
    main()
