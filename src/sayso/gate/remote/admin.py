"""A server, as an administrator, an auditor or a key for one purpose calls it."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeVar
from urllib.parse import urlencode

import msgspec
from msgspec import Raw, Struct

from sayso.audit.chain import Checkpoint, Verification
from sayso.gate.admin.records import Filter, Record, RecordPage
from sayso.gate.remote.admin_wire import LONGEST_PAGE, query_of
from sayso.gate.remote.link import Link

T = TypeVar("T")

_TIMEOUT = 30.0
_LONG_WORK = 600.0


class RemoteAdmin:
    """`secret` is a key, or a person's own access token."""

    def __init__(self, url: str, secret: str) -> None:
        self._link = Link(url, _TIMEOUT)
        self._credentials = {"Authorization": f"Bearer {secret.strip()}"}

    def get(self, path: str, shape: type[T], query: Mapping[str, Any] | None = None) -> T:
        given = {name: value for name, value in (query or {}).items() if value is not None}
        route = f"GET {path}?{urlencode(given, doseq=True)}"
        return self._link.ask(route, self._credentials, None, shape)

    def post(self, path: str, body: object, shape: type[T]) -> T:
        return self._link.ask(f"POST {path}", self._credentials, body, shape, _LONG_WORK)

    def close(self) -> None:
        self._link.close()


class _Lines(Struct):
    records: list[Raw]
    next: int
    more: bool


class RemoteRecords:
    """What a `RecordReader` does, through a server."""

    def __init__(self, server: RemoteAdmin) -> None:
        self._server = server

    def newest_first(self, wanted: Filter, page_size: int) -> Iterator[Record]:
        query = query_of(wanted) | {"limit": min(page_size, LONGEST_PAGE)}
        while page := self._server.get("/v1/audit/latest", list[Record], query):
            yield from page
            query["before"] = page[-1]["seq"]

    def oldest_first(self, wanted: Filter) -> Iterator[Record]:
        for line in self.export(wanted):
            record: Record = msgspec.json.decode(line)
            del record["hash"]
            yield record

    def export(self, wanted: Filter) -> Iterator[str]:
        while True:
            page = self.page(wanted, LONGEST_PAGE)
            yield from page.lines
            if not page.more:
                return
            wanted = msgspec.structs.replace(wanted, after=page.next)

    def page(self, wanted: Filter, limit: int) -> RecordPage:
        found = self._server.get("/v1/audit", _Lines, query_of(wanted) | {"limit": limit})
        return RecordPage([bytes(each).decode() for each in found.records], found.next, found.more)

    def checkpoint(self) -> Checkpoint:
        return self._server.post("/v1/audit/checkpoint", None, Checkpoint)

    def verify(self, *checkpoints: Checkpoint) -> Verification:
        body = {"checkpoints": [*map(str, checkpoints)]}
        return self._server.post("/v1/audit/verify", body, Verification)
