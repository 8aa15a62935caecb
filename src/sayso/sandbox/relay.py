"""Carries connections off a run's loopback, to a port that the policy names or to the network."""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress


def serve(listener: socket.socket, handle: Callable[[socket.socket], None]) -> None:
    """In the background, with a thread for each connection, until the listener is shut down."""

    def answer(client: socket.socket) -> None:
        with client, suppress(OSError, ValueError):
            handle(client)

    def accept() -> None:
        with listener, suppress(OSError):
            while True:
                threading.Thread(target=answer, args=[listener.accept()[0]], daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()


def forward_port(port: int, client: socket.socket) -> None:
    with socket.create_connection(("localhost", port)) as server:
        join(client, server)


def join(client: socket.socket, server: socket.socket) -> None:
    """Copies both ways until both are done."""
    for each in (client, server):
        each.settimeout(None)
        each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    outward = threading.Thread(target=_copy, args=(client, server), daemon=True)
    outward.start()
    _copy(server, client)
    outward.join()


def _copy(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(1 << 18):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)
