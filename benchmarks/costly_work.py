"""The costly things that one caller may do while another waits for an ordinary decision.

Each function sets itself up and returns one round of its work, which checks its own result.
"""

import base64
import itertools
import json
import socket
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from msgspec.structs import replace

from sayso import Gate
from sayso.gate.admin.relationships import store_rows
from sayso.gate.project import Project
from sayso.relations.relationship import Relationship
from sayso.store.people import People, Ticket
from tests.server.serving import Server, plain_client

Round = Callable[[], object]
Ask = Callable[[str, dict[str, object]], str]
"""Takes a tool and its arguments, and gives the verdict."""

ITEMS = 5000
SIGN_ONS = 60
PAGES = 20
REQUESTS = 10_000


def yaml_diff(ask: Ask, folder: Path) -> Round:
    """4,800 lines that differ little from one another, which is the worst case for a diff."""

    def text(version: int) -> str:
        entries = ((n, (n * 7 + version) % 13) for n in range(1200))
        return "".join(
            f"- name: s{n}\n  on: true\n  size: {size}\n  tags: []\n" for n, size in entries
        )

    (file := folder / "services.yaml").write_text(text(0))
    versions = itertools.count(1)

    def work() -> None:
        content = f"{text(1)}# {next(versions)}\n"
        assert ask("filesystem.write", {"path": str(file), "content": content}) != "allow"

    return work


def braces(ask: Ask, _: Path) -> Round:
    command = "; ".join(f"cat {n}{{1..4999}}" for n in range(100))
    return lambda: ask("shell.execute", {"command": command})


def long_braces(ask: Ask, _: Path) -> Round:
    return lambda: ask("shell.execute", {"command": f"cat {{1..4999}}{'x' * 50_000}"})


def big_filter(gate: Gate) -> Round:
    run = gate.start("h0", "assistant")
    result = {"hits": [{"id": number} for number in range(ITEMS)]}

    def work() -> None:
        assert len(run.filter(run.authorize("evaluation.search"), result)["hits"]) == ITEMS

    return work


def relationship_changes(project: Project) -> Round:
    """Of a row that the quiet caller does not depend on, though its role takes a large group."""
    numbers = itertools.count(time.time_ns())

    def work() -> None:
        row = Relationship(f"user:new{next(numbers)}", "head", "org:elsewhere")
        assert store_rows(project, [row], "changes", "benchmark").added
        time.sleep(0.01)

    return work


def silent_sign_ons(server: Server) -> Round:
    """The server's provider accepts connections and never answers."""
    parts = ({"alg": "RS256", "kid": "unknown"}, {"sub": "x"}, "signature")
    encoded = (base64.urlsafe_b64encode(json.dumps(part).encode()) for part in parts)
    token = ".".join(each.decode().rstrip("=") for each in encoded)
    client, threads = plain_client(server.address), ThreadPoolExecutor(SIGN_ONS)

    def sign_on() -> None:
        headers = {"authorization": f"Bearer {token}"}
        client.post("/v1/user-runs", json={"agent": "assistant"}, headers=headers)

    waiting = [threads.submit(sign_on) for _ in range(SIGN_ONS)]

    def work() -> None:
        time.sleep(0.05)
        waiting[:] = [threads.submit(sign_on) if each.done() else each for each in waiting]

    return work


def idle_pages(server: Server, project: Project) -> Round:
    """Other people's requests wait, and now and then another is opened, which wakes every page."""
    store, now = project.store, time.time()
    run, numbers = server.gate().start("asker", "assistant"), itertools.count()
    model = store.requests.get(run.authorize("note.write", {"n": -1}).request)
    with store.write():
        for number in range(REQUESTS):
            name = f"req-{number:010}"
            store.requests.save(replace(model, id=name, binding=name, user=f"e{number % 200}"))
    pages = []
    for number in range(PAGES):
        ticket = Ticket(f"h{number}", now + 3600, {"origin": server.url})
        cookie = (
            f"sayso-session-{server.port}={People(store.database).issue('session', ticket, now)}"
        )
        pages.append(page := socket.create_connection(("127.0.0.1", server.port)))
        headers = f"host: localhost:{server.port}\r\ncookie: {cookie}"
        page.sendall(f"GET /events HTTP/1.1\r\n{headers}\r\n\r\n".encode())
        assert page.recv(100_000).startswith(b"HTTP/1.1 200")

    def work() -> None:
        assert pages and run.authorize("note.write", {"n": next(numbers)}).verdict == "ask"
        time.sleep(0.2)

    return work
