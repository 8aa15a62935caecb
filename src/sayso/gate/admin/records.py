"""Reads the record: all of it for those who run the gate, and their own part for anybody else."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from sayso.audit import chain
from sayso.base.errors import RefusedError, StoreError
from sayso.gate.admin.actors import Actor, check_manages, manages, name_of
from sayso.gate.engine.integrity import verify_record
from sayso.gate.home import Home
from sayso.gate.project import Project
from sayso.store.records import Filter

__all__ = ["Filter", "Record", "RecordReader", "find_record", "project_names"]

Record = dict[str, Any]


class RecordReader:
    def __init__(self, project: Project, actor: Actor) -> None:
        self._project = project
        self._name = project.name
        self._records = project.store.records
        self._actor = actor

    def get(self, record_id: str) -> Record | None:
        record = self._records.get(self._name, record_id)
        if record is None or manages(self._actor):
            return record
        return record if self.latest(Filter(), 1, record["seq"] + 1) == [record] else None

    def latest(self, wanted: Filter, limit: int, before: int | None = None) -> list[Record]:
        """Newest first."""
        return self._records.latest(self._name, self._narrowed(wanted), limit, before)

    def newest_first(self, wanted: Filter, page_size: int) -> Iterator[Record]:
        before = None
        while page := self.latest(wanted, page_size, before):
            yield from page
            seq = page[-1].get("seq")
            if type(seq) is not int or (before is not None and seq >= before):
                return  # an edited record, which `verify` names
            before = seq

    def oldest_first(self, wanted: Filter) -> Iterator[Record]:
        return self._records.scan(self._name, self._narrowed(wanted))

    def export(self, wanted: Filter) -> Iterator[str]:
        stored = self._records.stored(self._name, self._narrowed(wanted))
        return (chain.export_line(body, body_hash) for body, body_hash in stored)

    def checkpoint(self) -> chain.Checkpoint:
        self._check_whole("making a checkpoint")
        store, head = self._project.store, self._records.head(self._name)
        # A synced write takes any unsynced outcome to disk with it, before the checkpoint vouches.
        with suppress(StoreError), store.write(self._name):
            store.documents.put(self._name, "latest-checkpoint", str(head))
        return head

    def verify(self, *checkpoints: chain.Checkpoint) -> chain.Verification:
        self._check_whole("verifying the record")
        return verify_record(self._project, *checkpoints)

    def _check_whole(self, action: str) -> None:
        check_manages(self._actor, action)
        if doubt := self._project.doubt():
            raise RefusedError(doubt)

    def _narrowed(self, wanted: Filter) -> Filter:
        return wanted if manages(self._actor) else replace(wanted, mentions=name_of(self._actor))


def project_names(home: Home, actor: Actor) -> list[str]:
    """The home's own project, then every other of whose record the actor may read something."""
    own = [home.served.name] if home.served else []
    others = (name for name in home.store.records.projects() if name not in own)
    return own + [n for n in others if RecordReader(home.named(n), actor).latest(Filter(), 1)]


def find_record(project: Project, actor: Actor, record_id: str) -> Record | None:
    """In this project, or else in any other."""
    home = Home.of(project)
    found = (RecordReader(home.named(n), actor).get(record_id) for n in project_names(home, actor))
    return next(filter(None, found), None)
