"""Serves one client on standard input and output."""

import threading
from contextlib import suppress

from sayso.base.errors import SaysoError
from sayso.gate.library.run import Run
from sayso.hosts.mcp.messages import INVALID_REQUEST, Message, ProtocolError, encode
from sayso.hosts.mcp.reading import TOO_LARGE, Oversized, lines, read_client
from sayso.hosts.mcp.relay import Connect, Relay

# A script that pipes its requests in has closed its end before the server has even started.
_LAST_REPLIES = 30.0


def serve_stdio(connect: Connect, run: Run) -> None:
    """Returns when the client leaves. Raises SaysoError if the server goes first."""
    client = _Client()
    relay = Relay(connect, run, client.send)
    try:
        threading.Thread(target=client.read, args=(relay, run), daemon=True).start()
        relay.over.wait()
        if not client.left:
            raise SaysoError(relay.cause)
    finally:
        relay.close()


class _Client:
    """Its streams are its own: Python cannot exit while a thread is blocked on `sys.stdin`."""

    def __init__(self) -> None:
        self.left = False
        self._output = open(1, "wb", closefd=False)  # noqa: SIM115
        self._writing = threading.Lock()

    def send(self, message: Message) -> None:
        line = encode(message) + b"\n"
        with self._writing:
            try:
                self._output.write(line)
                self._output.flush()
            except OSError:  # the client has gone, which `read` finds out
                pass

    def read(self, relay: Relay, run: Run) -> None:
        try:
            with suppress(OSError), open(0, "rb", closefd=False) as stream:
                for line in lines(stream):
                    try:
                        if isinstance(line, Oversized):
                            raise ProtocolError(INVALID_REQUEST, TOO_LARGE, line.id)
                        relay.from_client(read_client(line), run, self.send)
                    except ProtocolError as problem:
                        self.send(problem.reply())
        finally:
            self.left = True
            relay.close(_LAST_REPLIES)
