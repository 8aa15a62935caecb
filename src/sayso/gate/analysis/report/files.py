"""The files that calls changed, from the record and from the sandbox's snapshots."""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal

from msgspec import Struct

from sayso.base.places import upward
from sayso.gate.admin.records import Record
from sayso.sandbox.changes import changes_of, files_among
from sayso.sandbox.programs import SandboxError
from sayso.sandbox.snapshots import Snapshot, Snapshots

_CHANGES = {"write": "written", "replace": "written", "delete": "deleted"}


class ChangedFile(Struct, kw_only=True):
    path: str
    name: str
    """From the project's folder, if it lies in that."""
    change: str
    """`added`, `changed`, `written` (one of those two) or `deleted`."""
    source: Literal["tool", "snapshot", "command"]
    """How it is known. With `command`, the command names it, but nothing saw the change."""
    decision: str
    """The last that changed it."""
    undo: str = ""
    """The command that goes back to before the first change, if that has a snapshot."""


class ChangedFiles:
    """Takes decisions newest first."""

    def __init__(self, state: str) -> None:
        self._state = state
        self._kept: dict[str, dict[str, Snapshot]] = {}
        self._files: dict[str, ChangedFile] = {}
        self._first_change: dict[str, str] = {}

    def add_allowed(self, record: Record, *, failed: bool) -> None:
        named = dict(_named_changes(record))
        if not is_command(record):
            for path, change in {} if failed else named.items():
                self._add(record, path, change, "tool")
            return
        for path, change in self._add_seen(record, named).items():  # even a failure changes files
            self._add(record, path, change, "command")

    def add_asked(self, record: Record) -> None:
        """A command that a host's dialog let through has its snapshot under the question's id."""
        self._add_seen(record, {})

    def listed(self) -> list[ChangedFile]:
        files = []
        for path, file in self._files.items():
            if self._first_change[path] == "added":
                if file.change == "deleted":
                    continue
                file.change = "added"
            files.append(file)
        return sorted(files, key=lambda file: (file.change != "deleted", file.name))

    def _add_seen(self, record: Record, named: dict[str, str]) -> dict[str, str]:
        """Returns what is left of `named`. Snapshots hold no ignored, secret or outside file."""
        if not record.get("sandbox") or record.get("machine") == "remote":
            return named
        snapshots = Snapshots(self._state, root := record["root"])
        if root not in self._kept:
            self._kept[root] = {each.id: each for each in snapshots.kept()}
        snapshot = self._kept[root].get(record["id"])
        if snapshot is None or not (snapshot.after or snapshot.changed is False):
            return named
        with suppress(SandboxError):  # tidied away just now, so the command's words must do
            seen = changes_of(snapshots, snapshot)
            for path, change in seen.items():
                self._add(record, path, change, "snapshot")
            told = {above for path in seen for above in upward(path)}
            told |= files_among(snapshots, snapshot, named.keys() - told)
            return {path: change for path, change in named.items() if path not in told}
        return named

    def _add(
        self, record: Record, path: str, change: str, source: Literal["tool", "snapshot", "command"]
    ) -> None:
        path = os.fsencode(path).decode(errors="backslashreplace")
        name = path.removeprefix(f"{record.get('root')}/")
        found = ChangedFile(
            path=path, name=name, change=change, source=source, decision=record["id"]
        )
        file = self._files.setdefault(path, found)
        if file.source == "command" and source == "snapshot":
            file.source = source
        file.undo = f"sayso undo {record['id']}" if source == "snapshot" else ""
        self._first_change[path] = change


def is_command(record: Record) -> bool:
    return bool(record.get("cwd")) and str(record["summary"]).startswith("$ ")


def _named_changes(record: Record) -> Iterator[tuple[str, str]]:
    for check in record["checks"]:
        for part in check.get("parts", ()):
            if "path" in part and (change := _CHANGES.get(part["part"].partition(" ")[0])):
                yield part["path"], change
