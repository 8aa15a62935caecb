"""An MCP server that is a child process, spoken to over its standard input and output."""

import os
import signal
import subprocess
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from types import MappingProxyType

from sayso.base.errors import InputError
from sayso.base.warn import warn
from sayso.hosts.mcp.messages import Message, Send, encode
from sayso.hosts.mcp.outbox import MOST_UNREAD, Outbox
from sayso.hosts.mcp.reading import MAX_MESSAGE_SIZE, Oversized, lines, read_leniently

_GRACE = 1.5


class ServerProcess:
    def __init__(
        self,
        command: Sequence[str],
        receive: Send,
        lost: Callable[[str], None],
        variables: Mapping[str, str] = MappingProxyType({}),
    ) -> None:
        # With a run's token or the database's address, the server could act as the gate's caller.
        environment = {k: v for k, v in os.environ.items() if not k.startswith("SAYSO_")}
        try:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env={**environment, **variables},
                process_group=0,  # so that what `npx` or a shell starts can be stopped too
            )
        except OSError as problem:
            fix = "give each word as an argument of its own" if " " in command[0] else ""
            raise InputError(f"`{command[0]}` cannot be started: {problem.strerror}", fix) from None
        assert self._process.stdin and self._process.stdout
        self._input, self._output = Outbox(self._process.stdin), self._process.stdout
        self._lost = lost
        self._reader = threading.Thread(target=self._read, args=(receive, lost), daemon=True)
        self._reader.start()

    def send(self, message: Message) -> None:
        """Never waits, so that the proxy's own replies go on while the server does not read."""
        if not self._input.put(encode(message) + b"\n"):
            self._lost(f"the MCP server has left {MOST_UNREAD:,} bytes unread")

    def close(self) -> None:
        """Ends its input, which asks it to stop, and then insists."""
        self._input.close(_GRACE)
        for harder in (signal.SIGTERM, signal.SIGKILL):
            if self._status() is None:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(self._process.pid, harder)
        self._process.wait()
        self._reader.join(_GRACE)

    def _status(self) -> int | None:
        try:
            return self._process.wait(_GRACE)
        except subprocess.TimeoutExpired:
            return None

    def _read(self, receive: Send, lost: Callable[[str], None]) -> None:
        with self._output:
            for line in lines(self._output):
                if isinstance(line, Oversized):
                    # Nothing proves which request it answers, so all of them must fail.
                    lost(f"the MCP server sent a message of over {MAX_MESSAGE_SIZE:,} bytes")
                    return
                if (message := read_leniently(line)) is None:
                    warn("the MCP server printed a line that is not a JSON-RPC message")
                else:
                    receive(message)
        status = self._status()
        ending = "closed its output" if status is None else f"exited with status {status}"
        lost(f"the MCP server {ending}")
