"""Brings the workspace back to a snapshot. The person's index, stash and refs are not touched."""

import os
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal

from msgspec import Struct

from sayso.base.errors import RefusedError
from sayso.base.places import upward
from sayso.policy.patterns import within
from sayso.sandbox.snapshots import (
    EMPTY_TREE,
    KEPT_DAYS,
    Snapshot,
    Snapshots,
    Trees,
    ignoring,
    names_in,
)

_ACTIONS: dict[str, Literal["restore", "remove"]] = {"A": "restore", "D": "remove"}


class Change(Struct, frozen=True):
    action: Literal["restore", "revert", "remove"]
    folder: str
    name: str
    edited_since: bool = False
    """Somebody changed it after the command, and that goes too."""

    @property
    def path(self) -> str:
        return f"{self.folder}/{self.name}"


class Undo:
    """What going back would change, and then doing it."""

    def __init__(self, snapshots: Snapshots, id: str | None) -> None:
        self._snapshots = snapshots
        with snapshots.locked():
            self.snapshot = self._chosen(id)
            self._seen = snapshots.trees(self.snapshot.trees)
            self.changes = self._changes(self._seen)
        self._refuse_losses()

    def apply(self) -> str:
        """The id that undoes this in turn."""
        snapshots, target = self._snapshots, self.snapshot
        with snapshots.locked():
            now = snapshots.trees(target.trees)
            if now != self._seen:
                raise RefusedError(
                    "files have changed since that list was made; nothing was undone"
                )
            self._refuse_losses()
            id = f"undo-{os.urandom(4).hex()}"
            snapshots.append(Snapshot(id, time.time(), f"sayso undo {target.id}", now, True))
            for folder in dict.fromkeys(change.folder for change in self.changes):
                self._restore(folder, [each for each in self.changes if each.folder == folder])
        return id

    def _chosen(self, id: str | None) -> Snapshot:
        kept = self._snapshots.kept()
        if id:
            if found := next((each for each in kept if each.id == id), None):
                return found
            raise RefusedError(f"there is no snapshot for {id}; `sayso undo --list` shows them")
        later = now = self._snapshots.trees(kept[-1].trees) if kept else {}
        for each in reversed(kept):
            changed = each.trees != later if each.changed is None else each.changed
            if changed and each.trees != now:
                return each
            later = each.trees
        raise RefusedError(f"no confined command has changed this project in {KEPT_DAYS} days")

    def _changes(self, now: Trees) -> list[Change]:
        """What was edited since comes first, since a long list is cut short."""
        changes, differences = [], self._snapshots.differences
        for folder, tree in self.snapshot.trees.items():
            # A nested repository may have been deleted whole.
            is_gone = not os.path.lexists(folder) and os.path.realpath(folder) == folder
            if folder in now or (is_gone and any(within(folder, each) for each in now)):
                present, left = now.get(folder, EMPTY_TREE), self.snapshot.after.get(folder)
                edited = differences(present, left) if left else {}
                changes += [
                    Change(_ACTIONS.get(kind, "revert"), folder, name, name in edited)
                    for name, kind in differences(present, tree).items()
                ]
        return sorted(changes, key=lambda change: not change.edited_since)

    def _refuse_losses(self) -> None:
        """What stands where a file is to be restored is in a snapshot only if it is listed."""
        kept = {each.path for each in self.changes if each.action == "remove"}
        restored = (each.path for each in self.changes if each.action == "restore")
        if lost := next((p for path in restored for p in _in_the_way(path) if p not in kept), None):
            raise RefusedError(
                f"going back would destroy {lost}, which no snapshot covers. Move it away first"
            )

    def _restore(self, folder: str, changes: list[Change]) -> None:
        git = self._snapshots.git
        os.makedirs(folder, exist_ok=True)
        modes = {each.path: _mode(each.path) for each in changes if each.action == "revert"}
        wanted = (each.name for each in changes if each.action != "remove")
        git(folder, "read-tree", self.snapshot.trees[folder], index="undo")
        names = b"".join(os.fsencode(name) + b"\0" for name in wanted)
        git(folder, "checkout-index", "-fz", "--stdin", data=names, index="undo")
        for path, was in modes.items():  # git would make a private file readable by all
            if was and not was & 0o077 and (mode := _mode(path)):
                os.chmod(path, mode & 0o700)
        # By the .gitignore that is back now. A file that it ignores was there all along, unseen.
        new = set(names_in(git(folder, "ls-files", "-zo", *ignoring(folder), index="undo")))
        for name in new.intersection(each.name for each in changes if each.action == "remove"):
            os.unlink(path := f"{folder}/{name}")
            with suppress(OSError):
                for above in upward(os.path.dirname(path)):
                    if above == folder:
                        break
                    os.rmdir(above)


def _in_the_way(path: str) -> Iterator[str]:
    """What git would delete in order to write a file there."""
    nearest = next(filter(os.path.lexists, upward(path)))
    if (link := next(filter(os.path.islink, [*upward(path)][::-1]), None)) is not None:
        yield link
    elif not os.path.isdir(nearest):
        yield nearest
    elif nearest == path:
        for folder, folders, files in os.walk(path):
            links = (name for name in folders if os.path.islink(f"{folder}/{name}"))
            yield from (f"{folder}/{name}" for name in (*files, *links))


def _mode(path: str) -> int:
    """0 unless it is a regular file."""
    with suppress(OSError):
        if stat.S_ISREG(mode := os.lstat(path).st_mode):
            return mode
    return 0


def snapshots_around(folder: str, state: str) -> Snapshots:
    found = (Snapshots(state, above) for above in upward(os.path.realpath(folder)))
    if snapshots := next((each for each in found if each.exist()), None):
        return snapshots
    raise RefusedError(
        "there is no snapshot of this folder. One is taken before each confined command that can "
        "write, with `sandbox: true` in the policy"
    )
