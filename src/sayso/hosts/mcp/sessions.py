"""The sessions of HTTP clients. Each has a connection to the server that no other identity uses."""

import asyncio
import secrets
import time
from contextlib import suppress

from starlette.exceptions import HTTPException

from sayso.hosts.mcp.bearers import Caller
from sayso.hosts.mcp.messages import Message, part
from sayso.hosts.mcp.relay import ConnectFor, Relay
from sayso.hosts.mcp.screen import Count

MOST_SESSIONS = 256
MOST_PER_IDENTITY = 16
IDLE = 30 * 60.0
_MOST_UNREAD = 1000


class Stream:
    """The messages on their way into one HTTP response. None ends it."""

    def __init__(self) -> None:
        self.queue: asyncio.Queue[Message | None] = asyncio.Queue()
        self._loop = asyncio.get_running_loop()

    def send(self, message: Message | None) -> None:
        """From any thread. A client that does not read loses notifications, never its reply."""
        if message and "id" not in message and self.queue.qsize() >= _MOST_UNREAD:
            return
        with suppress(RuntimeError):  # the listener has stopped
            self._loop.call_soon_threadsafe(self.queue.put_nowait, message)


class Session:
    def __init__(self, key: str, connect: ConnectFor, caller: Caller, count: Count) -> None:
        self.key = key
        self.caller = caller
        self.used = time.monotonic()
        self.posts: dict[Stream, object] = {}
        """The stream of each request that is under way, and the request's id."""
        self.standalone: Stream | None = None
        self.schemas: dict[str, Message] = {}
        """The input schema of each tool, as the client was last shown it."""
        self.relay = Relay(connect(caller.run.user), caller.run, self._send, count)

    def note_tools(self, reply: Message) -> None:
        for tool in part(reply, "result").get("tools", ()):
            self.schemas[tool["name"]] = part(tool, "inputSchema")

    def stale(self) -> bool:
        idle = not (self.posts or self.standalone) and time.monotonic() - self.used > IDLE
        return idle or self.relay.over.is_set() or time.time() > self.caller.run.expires + IDLE

    def close(self) -> None:
        self.relay.close()
        if stream := self.standalone:
            stream.send(None)

    def _send(self, message: Message) -> None:
        for stream in filter(None, (self.standalone, *reversed(tuple(self.posts)))):
            stream.send(message)
            return


class Sessions:
    """Used only from the event loop."""

    def __init__(self, connect: ConnectFor, count: Count) -> None:
        self._connect = connect
        self._count = count
        self._open: dict[str, Session] = {}
        self._closing: set[asyncio.Task[None]] = set()

    def __len__(self) -> int:
        return len(self._open)

    def under_way(self) -> int:
        return sum(len(session.posts) for session in self._open.values())

    def find(self, key: str, caller: Caller) -> Session | None:
        session = self._open.get(key)
        if session is None or session.caller.identity != caller.identity:
            return None
        if session.relay.over.is_set():
            self.end(session)
            return None
        session.used, session.caller = time.monotonic(), caller
        return session

    def begin(self, caller: Caller) -> Session:
        return self._add(secrets.token_urlsafe(24), caller)

    def shared(self, caller: Caller) -> Session:
        """The one that carries all of an identity's stateless requests."""
        key = f"stateless {caller.identity}"
        return self.find(key, caller) or self._add(key, caller)

    def end(self, session: Session) -> None:
        if self._open.get(session.key) is session:
            del self._open[session.key]
            closing = asyncio.create_task(asyncio.to_thread(session.close))
            self._closing.add(closing)
            closing.add_done_callback(self._closing.discard)

    def sweep(self) -> None:
        for session in [session for session in self._open.values() if session.stale()]:
            self.end(session)

    async def close(self) -> None:
        for session in list(self._open.values()):
            self.end(session)
        await asyncio.gather(*self._closing)

    def _add(self, key: str, caller: Caller) -> Session:
        self.sweep()
        own = [each for each in self._open.values() if each.caller.identity == caller.identity]
        if len(own) >= MOST_PER_IDENTITY:
            # Many clients leave without ending their session, which must not lock them out.
            unused = [each for each in own if not (each.posts or each.standalone)]
            if not unused:
                raise HTTPException(429, f"one caller has at most {MOST_PER_IDENTITY} sessions")
            self.end(min(unused, key=lambda each: each.used))
        if len(self._open) >= MOST_SESSIONS:
            raise HTTPException(503, f"{MOST_SESSIONS} sessions are open already")
        session = self._open[key] = Session(key, self._connect, caller, self._count)
        return session
