"""The audit record: one hash chain a project."""

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgspec
from msgspec import Struct

from sayso.audit.chain import GENESIS, RECORD_VERSION, Checkpoint, Link, canonical, digest
from sayso.base.clock import timestamp
from sayso.store.database import Database, Row

INSERT = "INSERT INTO records VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
_INDEXED = "project, seq, ts, event, user_name, agent, verdict, targets, actors"
_PAGE = 1000


class Filter(Struct, frozen=True, kw_only=True):
    user: str | None = None
    mentions: str | None = None
    """A person, as the user or as the one who answered or acted."""
    agent: str | None = None
    target: str | None = None
    verdict: str | None = None
    events: Sequence[str] = ()
    since: float | None = None
    until: float | None = None


EVERYTHING = Filter()


class Records:
    def __init__(self, database: Database) -> None:
        self._database = database

    def append(self, project: str, event: str, now: float, fields: dict[str, Any]) -> str:
        """Returns the record's id. It is synced when the outermost write ends."""
        with self._database.write():
            memo = self._database.memo()
            head = memo.get(("head", project)) or self.head(project)
            seq = head.seq + 1
            record_id = f"{seq}-{os.urandom(3).hex()}"
            record = {
                **fields,
                "v": RECORD_VERSION,
                "project": project,
                "seq": seq,
                "id": record_id,
                "ts": timestamp(now),
                "event": event,
                "prev": head.hash,
            }
            body = canonical(record)
            head = Checkpoint(seq, digest(body))
            self._database.run_many(INSERT, [(*_indexed(record), head.hash, body.decode())])
            memo["head", project] = head
        return record_id

    def head(self, project: str) -> Checkpoint:
        sql = "SELECT seq, hash FROM records WHERE project = ? ORDER BY seq DESC LIMIT 1"
        found = self._database.row(sql, (project,))
        return Checkpoint(*found) if found else Checkpoint(0, GENESIS)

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
        where, values = _where(project, wanted)
        if before is not None:
            where, values = f"{where} AND seq < ?", [*values, before]
        sql = f"SELECT body FROM records WHERE {where} ORDER BY seq DESC LIMIT ?"
        rows = self._database.rows(sql, [*values, limit])
        return list(filter(None, (_decoded(body) for (body,) in rows)))

    def scan(self, project: str, wanted: Filter = EVERYTHING) -> Iterator[dict[str, Any]]:
        """Oldest first, in flat memory."""
        return filter(None, (_decoded(body) for body, _ in self.stored(project, wanted)))

    def stored(self, project: str, wanted: Filter = EVERYTHING) -> Iterator[tuple[str, str]]:
        """Each record's text and hash."""
        return ((row[1], row[2]) for row in self._pages("seq, body, hash", project, wanted))

    def links(self, project: str) -> Iterator[Link]:
        for _, body, body_hash, *indexed in self._pages(f"seq, body, hash, {_INDEXED}", project):
            record = _decoded(body)
            # An edited column would hide the record from a filter, so it counts as an edit too.
            agrees = record is not None and _agrees(record, indexed)
            yield Link(str(body).encode(), body_hash, record if agrees else None)

    def drop_through(self, project: str, seq: int) -> int:
        sql = "DELETE FROM records WHERE project = ? AND seq <= ?"
        return self._database.run(sql, (project, seq))

    def _pages(self, columns: str, project: str, wanted: Filter = EVERYTHING) -> Iterator[Row]:
        where, values = _where(project, wanted)
        sql = f"SELECT {columns} FROM records WHERE {where} AND seq > ? ORDER BY seq LIMIT {_PAGE}"
        after = -(2**62)
        while page := self._database.rows(sql, [*values, after]):
            yield from page
            after = page[-1][0]


def _indexed(record: dict[str, Any]) -> Row:
    get = record.get
    targets = get("targets") or ([record["target"]] if get("target") else ())
    verdict = get("verdict")
    # Under a grant, a check's `by` is an agent, which might share a person's name.
    actors = [c["by"] for c in get("checks") or () if c.get("by") and not c.get("grant")]
    if actor := get("by") or get("granted_by"):
        actors.append(actor)
    return (
        *(get("project"), get("seq"), get("ts"), get("event"), get("user"), get("agent")),
        verdict and str(verdict),
        _listed(targets),
        _listed(actors) if actors else "",
    )


def _listed(names: Iterable[str]) -> str:
    return "\n" + "\n".join(names) + "\n"


def _agrees(record: dict[str, Any], columns: list[Any]) -> bool:
    try:
        return _indexed(record) == tuple(columns)
    except (TypeError, AttributeError):
        return False


def _decoded(body: str) -> dict[str, Any] | None:
    try:
        record = msgspec.json.decode(body)
    except (msgspec.DecodeError, TypeError):
        return None
    return record if isinstance(record, dict) else None


def _where(project: str, wanted: Filter) -> tuple[str, list[Any]]:
    tests = {
        "project = ?": project,
        "user_name = ?": wanted.user,
        "agent = ?": wanted.agent,
        "verdict = ?": wanted.verdict,
        "ts >= ?": None if wanted.since is None else timestamp(wanted.since),
        "ts < ?": None if wanted.until is None else timestamp(wanted.until),
        # Not LIKE, which has wildcards and in SQLite ignores case.
        "replace(targets, ?, '') <> targets": wanted.target and _listed([wanted.target]),
    }
    given: dict[str, Sequence[Any]] = {t: [v] for t, v in tests.items() if v is not None}
    if wanted.events:
        given[f"event IN ({', '.join('?' * len(wanted.events))})"] = wanted.events
    if (person := wanted.mentions) is not None:
        given["(user_name = ? OR replace(actors, ?, '') <> actors)"] = person, _listed([person])
    return " AND ".join(given), [value for values in given.values() for value in values]
