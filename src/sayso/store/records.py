"""The audit record: one hash chain a project."""

import os
from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache, partial
from itertools import chain
from typing import Any

import msgspec

from sayso.audit.chain import GENESIS, RECORD_VERSION, Checkpoint, Link, canonical, digest
from sayso.base.clock import timestamp
from sayso.store import blocks, expiry
from sayso.store.blocks import Blocks, joined, listed
from sayso.store.chain_ends import ChainEnds
from sayso.store.database import Database, Row
from sayso.store.filters import EVERYTHING, Filter, block_tests, row_tests
from sayso.store.projects import Projects

__all__ = ["INSERT", "Filter", "Records"]

INSERT = "INSERT INTO records VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
_INDEXED = f"project, seq, {blocks.COLUMNS}"
_PAGE = 1000
_BETWEEN_SWEEPS = 30.0
_FAR = 2**62
_spare_suffixes: list[str] = []


class Records:
    def __init__(self, database: Database, projects: Projects) -> None:
        self._database = database
        self._blocks = Blocks(database)
        self.ends = ChainEnds(database, projects)
        self._swept: dict[str, float] = {}

    def append(self, project: str, event: str, now: float, fields: dict[str, Any]) -> str:
        """Returns the record's id. It is synced when the outermost write ends."""
        with self._database.write(project):
            return self.add(project, event, now, {**fields})

    def add(self, project: str, event: str, now: float, record: dict[str, Any]) -> str:
        """As `append`, inside the project's write, which an error from here must end.

        It fills in the chain's own fields.
        """
        end = self.ends.of(project)
        seq = end.seq + 1
        record_id = f"{seq}-{_id_suffix()}"
        record["v"], record["project"], record["event"] = RECORD_VERSION, project, event
        record["seq"], record["id"], record["prev"] = seq, record_id, end.hash
        record["ts"] = timestamp(now)
        body = canonical(record)
        body_hash = digest(body)
        self.ends.extend(end, body_hash, now)
        self._database.run_many(INSERT, [(*_indexed(record), body_hash, body.decode())])
        if seq % blocks.SIZE == 0:
            self._blocks.seal(project, seq // blocks.SIZE - 1)
            if abs(now - self._swept.get(project, 0)) >= _BETWEEN_SWEEPS:
                self._swept[project] = now
                expiry.sweep(self._database, project, now)
        return record_id

    def head(self, project: str) -> Checkpoint:
        sql = "SELECT seq, hash FROM records WHERE project = ? ORDER BY seq DESC LIMIT 1"
        found = self._database.row(sql, (project,))
        return Checkpoint(*found) if found else Checkpoint(0, GENESIS)

    def first(self, project: str) -> int:
        """The number of the oldest record that is left, or 0."""
        sql = "SELECT seq FROM records WHERE project = ? ORDER BY seq LIMIT 1"
        found = self._database.row(sql, (project,))
        return found[0] if found else 0

    def may_be_unsynced(self, project: str, seq: int) -> bool:
        """Whether a power cut could still take this record. Only SQLite puts off an outcome's."""
        sql = "SELECT 1 FROM records WHERE project = ? AND seq >= ? AND event <> 'result' LIMIT 1"
        return not (self._database.remote or self._database.row(sql, (project, seq)))

    def projects(self) -> list[str]:
        names: list[str] = []
        sql = "SELECT min(project) FROM records WHERE project > ?"
        while name := self._database.rows(sql, (names[-1] if names else "",))[0][0]:
            names.append(name)
        return names

    def get(self, project: str, record_id: str) -> dict[str, Any] | None:
        seq = record_id.partition("-")[0]
        if not (seq.isascii() and seq.isdigit() and len(seq) < 18):
            return None
        sql = "SELECT body FROM records WHERE project = ? AND seq = ?"
        found = self._database.row(sql, (project, int(seq)))
        record = _decoded(found[0]) if found else None
        return record if record and record.get("id") == record_id else None

    def latest(
        self, project: str, wanted: Filter = EVERYTHING, limit: int = 50, before: int | None = None
    ) -> list[dict[str, Any]]:
        """Newest first."""
        where, values = joined(row_tests(project, wanted))
        sql = (
            f"SELECT body FROM records WHERE {where} AND seq > ? AND seq <= ?"
            " ORDER BY seq DESC LIMIT ?"
        )
        rows: list[Row] = []
        last = _FAR if before is None else before - 1
        for span in self._spans(project, wanted, last, backward=True):
            rows += self._database.rows(sql, [*values, *span, limit - len(rows)])
            if len(rows) >= limit:
                break
        return list(filter(None, (_decoded(body) for (body,) in rows)))

    def scan(self, project: str, wanted: Filter = EVERYTHING) -> Iterator[dict[str, Any]]:
        """Oldest first, in flat memory."""
        return filter(None, (_decoded(body) for body, _ in self.stored(project, wanted)))

    def stored(self, project: str, wanted: Filter = EVERYTHING) -> Iterator[tuple[str, str]]:
        """Each record's text and hash."""
        return ((row[1], row[2]) for row in self.numbered(project, wanted))

    def numbered(self, project: str, wanted: Filter) -> Iterator[Row]:
        """Each record's number, text and hash."""
        return self._pages("seq, body, hash", project, wanted)

    def links(self, project: str) -> Iterator[Link]:
        """An edited column or block would hide a record from a filter, so it counts as an edit."""
        sealed = self._sealed(project) * blocks.SIZE
        block_at = lru_cache(1)(partial(self._blocks.get, project))
        for row in self._pages(f"seq, body, hash, {_INDEXED}", project):
            seq, body, body_hash = row[:3]
            record = _decoded(body)
            agrees = record is not None and _agrees(record, row[3:])
            if agrees and seq <= sealed:
                agrees = block_at((seq - 1) // blocks.SIZE).covers(row[5:])
            yield Link(str(body).encode(), body_hash, record if agrees else None)

    def drop_through(self, project: str, seq: int) -> int:
        """With the runs that expired before the first record that is left."""
        sql = "DELETE FROM records WHERE project = ? AND seq <= ?"
        dropped = self._database.run(sql, (project, seq))
        self._blocks.drop_through(project, seq)
        sql = "SELECT ts FROM records WHERE project = ? ORDER BY seq LIMIT 1"
        if first := self._database.row(sql, (project,)):
            expiry.drop_runs(self._database, project, datetime.fromisoformat(first[0]).timestamp())
        return dropped

    def _pages(self, columns: str, project: str, wanted: Filter = EVERYTHING) -> Iterator[Row]:
        where, values = joined(row_tests(project, wanted))
        sql = (
            f"SELECT {columns} FROM records WHERE {where} AND seq > ? AND seq <= ?"
            f" ORDER BY seq LIMIT {_PAGE}"
        )
        for after, through in self._spans(project, wanted, _FAR, backward=False):
            while page := self._database.rows(sql, [*values, after, through]):
                yield from page
                if len(page) < _PAGE:
                    break
                after = page[-1][0]

    def _spans(
        self, project: str, wanted: Filter, last: int, *, backward: bool
    ) -> Iterator[tuple[int, int]]:
        """The stretches of the chain, through `last`, that may hold a match."""
        floor, last = (
            wanted.after or -_FAR,
            last if wanted.through is None else min(last, wanted.through),
        )
        if not (tests := block_tests(wanted)):
            yield floor, last
            return
        sealed = self._sealed(project)
        end = min(sealed, last // blocks.SIZE + 1)
        start = wanted.after // blocks.SIZE
        numbers = self._blocks.matching(project, tests, start, end, backward=backward)
        found = map(blocks.span, numbers)
        tail = [(sealed * blocks.SIZE, last)]
        for after, through in chain(tail, found) if backward else chain(found, tail):
            yield max(after, floor), min(through, last)

    def _sealed(self, project: str) -> int:
        seq = self.head(project).seq
        return seq // blocks.SIZE if isinstance(seq, int) else 0  # SQLite takes any type


def _id_suffix() -> str:
    """An id is no secret: its suffix only tells chains apart. They are drawn many at a time."""
    while True:
        try:
            return _spare_suffixes.pop()
        except IndexError:
            _spare_suffixes.extend(os.urandom(3 * 256).hex(" ", 3).split())


def _indexed(record: dict[str, Any]) -> Row:
    actors = []
    for check in record.get("checks") or ():
        # Under a grant, a check's `by` is an agent, which might share a person's name.
        if "by" in check and check["by"] and "grant" not in check:
            actors.append(check["by"])
    if actor := record.get("by") or record.get("granted_by"):
        actors.append(actor)
    verdict = record.get("verdict")
    return (
        record["project"],
        record["seq"],
        record["ts"],
        record["event"],
        record.get("user"),
        record.get("agent"),
        verdict and str(verdict),
        listed(record.get("targets") or ([record["target"]] if record.get("target") else ())),
        listed(actors) if actors else "",
    )


def _agrees(record: dict[str, Any], columns: Row) -> bool:
    try:
        return _indexed(record) == columns
    except (TypeError, AttributeError, KeyError):
        return False


def _decoded(body: str) -> dict[str, Any] | None:
    try:
        record = msgspec.json.decode(body)
    except (msgspec.DecodeError, TypeError):
        return None
    return record if isinstance(record, dict) else None
