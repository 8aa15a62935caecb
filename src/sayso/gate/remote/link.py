"""JSON over HTTP to a server. It uses the standard library alone, so a client needs no extra."""

import http.client
import ipaddress
import os
import re
import select
import time
from collections import deque
from collections.abc import Mapping
from typing import TypeVar
from urllib.parse import SplitResult, urlsplit

import msgspec

from sayso.base.errors import InputError, RefusedError, StoreError
from sayso.gate.remote.wire import Failure

T = TypeVar("T")

_LONGEST_IDLE = 20.0  # well under the server's, so that it never closes one as we send
_USUAL_PORTS = {"http": 80, "https": 443}


class Link:
    """Safe to share between threads. It never repeats a request and never follows a redirect."""

    def __init__(self, url: str, timeout: float) -> None:
        self._url = web_address(url, "the server's address")
        self._timeout = timeout
        self._idle: deque[tuple[http.client.HTTPConnection, float, int]] = deque()

    def ask(
        self,
        route: str,
        credentials: Mapping[str, str],
        body: object,
        shape: type[T],
        patience: float = 0,
    ) -> T:
        """`route` is a method and a path. `credentials` are headers."""
        if not all(re.fullmatch(r"[ -~]*", value) for value in credentials.values()):
            raise RefusedError("a key or a token is one line of ASCII")
        try:
            content = None if body is None else msgspec.json.encode(body)
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(f"that cannot be sent as JSON: {error}") from None
        try:
            status, reply = self._exchange(route, credentials, content, self._timeout + patience)
            if status == 200:
                return msgspec.json.decode(reply, type=shape)
            problem = msgspec.json.decode(reply, type=Failure).error
        except (OSError, http.client.HTTPException) as error:
            raise StoreError(f"the server {self._url.netloc} cannot be reached: {error}") from None
        except msgspec.DecodeError:
            raise StoreError(f"{self._url.netloc} answered {status}, and not as Sayso") from None
        if status in (400, 413):
            raise InputError(problem)
        raise (RefusedError if 400 < status < 500 and status != 429 else StoreError)(problem)

    def close(self) -> None:
        while connection := self._reusable():
            connection.close()

    def _exchange(
        self, route: str, credentials: Mapping[str, str], content: bytes | None, timeout: float
    ) -> tuple[int, bytes]:
        method, path = route.split(" ")
        headers = {"Content-Type": "application/json", "User-Agent": "sayso", **credentials}
        connection = self._reusable() or self._connect()
        try:
            connection.sock.settimeout(timeout)
            connection.request(method, self._url.path.rstrip("/") + path, content, headers)
            response = connection.getresponse()
            reply = response.read()
        except BaseException:
            connection.close()
            raise
        if connection.sock:
            self._idle.append((connection, time.monotonic(), os.getpid()))
        return response.status, reply

    def _connect(self) -> http.client.HTTPConnection:
        secure = self._url.scheme == "https"
        kind = http.client.HTTPSConnection if secure else http.client.HTTPConnection
        connection = kind(self._url.netloc, timeout=self._timeout)
        connection.connect()
        return connection

    def _reusable(self) -> http.client.HTTPConnection | None:
        while True:
            try:
                connection, since, pid = self._idle.pop()
            except IndexError:
                return None
            # An idle socket has something to read only when the server has closed it.
            closed = select.poll()
            closed.register(connection.sock, select.POLLIN)
            # After a fork, a shared socket could hand one process the other's decision.
            ours = pid == os.getpid()
            if ours and time.monotonic() - since < _LONGEST_IDLE and not closed.poll(0):
                return connection
            connection.close()


def web_address(text: str, what: str) -> SplitResult:
    try:
        url = urlsplit(text.strip())
        plain = url.username is None and re.fullmatch(r"[!-~]+", text.strip())
        if plain and url.scheme in ("http", "https") and url.hostname and url.port != 0:
            return url
    except ValueError:
        pass
    fix = "write it like https://sayso.example.com, with no user name or password"
    raise InputError(f"{what} is not a web address", fix)


def origin_of(public_url: str) -> str:
    url = web_address(public_url, "the public URL")
    if url.path.strip("/") or url.query or url.fragment:
        raise InputError("the public URL cannot have a path", "give Sayso a host name of its own")
    return f"{url.scheme}://{url.netloc.lower().removesuffix(f':{_USUAL_PORTS[url.scheme]}')}"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
