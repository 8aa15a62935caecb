"""Reads the record: all of it for auditors and the store's owner, their own part for others."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from sayso.audit import chain
from sayso.audit.people import concerns
from sayso.base.errors import InputError, RefusedError, StoreError
from sayso.gate.admin.actors import Actor, manages, name_of
from sayso.gate.admin.rights import Right, admit_look, projects_with, rights_in
from sayso.gate.engine.integrity import verify_record
from sayso.gate.home import Home
from sayso.gate.project import Project
from sayso.store.keys import Key
from sayso.store.records import Filter

__all__ = [
    "Filter",
    "Record",
    "RecordPage",
    "RecordReader",
    "find_record",
    "project_names",
    "readable_record",
    "whole_record",
]

Record = dict[str, Any]

_WITHOUT_EVIDENCE = (
    *("id", "seq", "ts", "event", "user", "agent", "run"),
    *("tool", "summary", "verdict", "reason", "approval"),
)
_LARGEST_PAGE = 8 * 2**20


class RecordPage(Struct, frozen=True):
    lines: list[str]
    """As in an export."""
    next: int
    """The `after` of the page that follows."""
    more: bool
    """Whether there is more already."""


class RecordReader:
    """The actor's own part, unless they can open the store. Auditors use `whole_record`."""

    def __init__(self, project: Project, actor: Actor, *, _admitted: bool = False) -> None:
        self._project = project
        self._name = project.name
        self._records = project.store.records
        self._person = None if _admitted or manages(actor) else name_of(actor)

    def get(self, record_id: str) -> Record | None:
        record = self._records.get(self._name, record_id)
        return record if record and self._may_see(record) else None

    def latest(self, wanted: Filter, limit: int, before: int | None = None) -> list[Record]:
        """Newest first."""
        return list(islice(self.newest_first(wanted, limit, before), limit))

    def newest_first(
        self, wanted: Filter, page_size: int, before: int | None = None
    ) -> Iterator[Record]:
        while page := self._records.latest(self._name, self._narrowed(wanted), page_size, before):
            yield from filter(self._may_see, page)
            seq = page[-1].get("seq")
            if type(seq) is not int or (before is not None and seq >= before):
                return  # an edited record, which `verify` names
            before = seq

    def oldest_first(self, wanted: Filter) -> Iterator[Record]:
        return filter(self._may_see, self._records.scan(self._name, self._narrowed(wanted)))

    def export(self, wanted: Filter) -> Iterator[str]:
        return (line for _, line in self._lines(wanted))

    def page(self, wanted: Filter, limit: int) -> RecordPage:
        """What follows `wanted.after`. Paging on from each `next` misses and repeats nothing.

        Records are numbered and committed under one lock, so none appears below a visible one.
        """
        after, head = wanted.after, self._records.head(self._name).seq
        if after > head:
            fix = "check the project; if the store was restored, so must the cursor be"
            raise InputError(f"the record ends at {head:,}, before {after:,}", fix)
        lines, size, last = [], 0, head
        for seq, line in self._lines(replace(wanted, through=head)):
            lines.append(line)
            if len(lines) == limit or (size := size + len(line)) > _LARGEST_PAGE:
                last = seq
                break
        # Looked at afterwards, since a prune may have come in between.
        if 0 < after < (first := self._records.first(self._name)) - 1:
            fix = f"go on after {first - 1}, and take the rest from an earlier export"
            raise InputError(f"the records from {after + 1:,} to {first - 1:,} were pruned", fix)
        if last > after and self._records.may_be_unsynced(self._name, last):
            self._sync()
        return RecordPage(lines, last, last < head)

    def checkpoint(self) -> chain.Checkpoint:
        self._check_whole("making a checkpoint")
        return self._sync()

    def verify(self, *checkpoints: chain.Checkpoint) -> chain.Verification:
        self._check_whole("verifying the record")
        return verify_record(self._project, *checkpoints)

    def _sync(self) -> chain.Checkpoint:
        """A synced write takes any unsynced outcome to disk, before anybody relies on its place."""
        store, head = self._project.store, self._records.head(self._name)
        with suppress(StoreError), store.write(self._name):
            store.documents.put(self._name, "latest-checkpoint", str(head))
        return head

    def _lines(self, wanted: Filter) -> Iterator[tuple[int, str]]:
        for seq, body, body_hash in self._records.numbered(self._name, self._narrowed(wanted)):
            if self._person is None or concerns(msgspec.json.decode(body), self._person):
                yield seq, chain.export_line(body, body_hash)

    def _check_whole(self, action: str) -> None:
        if self._person is not None:
            raise RefusedError(f"{action} is only for the project's auditors and administrators")
        if doubt := self._project.doubt():
            raise RefusedError(doubt)

    def _may_see(self, record: Record) -> bool:
        return self._person is None or concerns(record, self._person)

    def _narrowed(self, wanted: Filter) -> Filter:
        return wanted if self._person is None else replace(wanted, mentions=self._person)


def whole_record(
    project: Project, actor: Actor, what: str = "record", **query: Any
) -> RecordReader:
    """For one look by an auditor or an administrator, which is recorded as `what` and `query`."""
    admit_look(project, actor, Right.AUDIT, what, **query)
    return RecordReader(project, actor, _admitted=True)


def readable_record(project: Project, actor: Actor, wanted: Filter, **query: Any) -> RecordReader:
    """The whole record if the actor may read it, and else a person's own part."""
    if isinstance(actor, Key) or Right.AUDIT in rights_in(project, actor):
        search = asdict(wanted) | {"after": None, "through": None}
        return whole_record(project, actor, "record", **search, **query)
    return RecordReader(project, actor)


def latest_for(
    project: Project, actor: Actor, wanted: Filter, limit: int, before: int | None
) -> list[Record]:
    """A key for certain users lies on their laptops, so it gets their calls and no evidence."""
    if not (isinstance(actor, Key) and actor.users):
        return readable_record(project, actor, wanted).latest(wanted, limit, before)
    if wanted.target or set(wanted.events) - {"decision"}:
        raise RefusedError(f"the key {actor.name} lists only its users' decisions, by no target")
    reader = RecordReader(project, actor, _admitted=True)
    found: list[Record] = []
    for user in {*actor.users} & {wanted.user} if wanted.user else actor.users:
        calls = reader.newest_first(replace(wanted, user=user, events=["decision"]), limit, before)
        found += islice((each for each in calls if actor.covers(user, each["agent"])), limit)
    found.sort(key=lambda record: -record["seq"])
    return [{name: each.get(name) for name in _WITHOUT_EVIDENCE} for each in found[:limit]]


def project_names(home: Home, actor: Actor) -> list[str]:
    """A served file's project, then each that the actor audits or has a part in."""
    own = [home.served.name] if home.served and not home.serves_published else []
    audited = [project.name for project in projects_with(home, actor, Right.AUDIT)]
    known = dict.fromkeys([*own, *audited])
    stored = home.published_names() if home.serves_published else home.store.records.projects()
    others = (name for name in stored if name not in known)
    return [*known, *(n for n in others if RecordReader(home.named(n), actor).latest(Filter(), 1))]


def find_record(project: Project, actor: Actor, record_id: str) -> Record | None:
    """In this project, or else in any other."""
    home = Home.of(project)
    names = dict.fromkeys([project.name, *project_names(home, actor)])
    return next(
        filter(None, (RecordReader(home.named(n), actor).get(record_id) for n in names)), None
    )
