"""Brings the workspace back to a snapshot. The person's index, stash and refs are not touched."""

import os
import time
from contextlib import suppress
from typing import Literal

from msgspec import Struct

from sayso.base.errors import RefusedError
from sayso.base.places import upward
from sayso.sandbox.snapshots import KEPT_DAYS, Snapshot, Snapshots, Trees, ignoring, names_in

_ACTIONS: dict[str, Literal["restore", "remove"]] = {"A": "restore", "D": "remove"}


class Change(Struct, frozen=True):
    action: Literal["restore", "revert", "remove"]
    folder: str
    name: str


class Undo:
    """What going back would change, and then doing it."""

    def __init__(self, snapshots: Snapshots, id: str | None) -> None:
        self._snapshots = snapshots
        with snapshots.locked():
            self.snapshot = self._chosen(id)
            self._seen = snapshots.trees(self.snapshot.trees)
            self.changes = self._changes(self._seen)

    def apply(self) -> str:
        """The id that undoes this in turn."""
        snapshots, target = self._snapshots, self.snapshot
        with snapshots.locked():
            now = snapshots.trees(target.trees)
            if now != self._seen:
                raise RefusedError(
                    "files have changed since that list was made; nothing was undone"
                )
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
        changes = []
        for folder, tree in self.snapshot.trees.items():
            if folder in now:
                compare = (
                    "diff-tree",
                    "-r",
                    "-z",
                    "--no-renames",
                    "--name-status",
                    now[folder],
                    tree,
                )
                fields = os.fsdecode(self._snapshots.git(folder, *compare)).split("\0")
                pairs = zip(fields[::2], fields[1::2], strict=False)
                changes += [Change(_ACTIONS.get(k, "revert"), folder, name) for k, name in pairs]
        return changes

    def _restore(self, folder: str, changes: list[Change]) -> None:
        git = self._snapshots.git
        wanted = (each.name for each in changes if each.action != "remove")
        git(folder, "read-tree", self.snapshot.trees[folder], index="undo")
        names = b"".join(os.fsencode(name) + b"\0" for name in wanted)
        git(folder, "checkout-index", "-fz", "--stdin", data=names, index="undo")
        # By the .gitignore that is back now. A file that it ignores was there all along, unseen.
        new = set(names_in(git(folder, "ls-files", "-zo", *ignoring(folder), index="undo")))
        for name in new.intersection(each.name for each in changes if each.action == "remove"):
            os.unlink(path := f"{folder}/{name}")
            with suppress(OSError):
                for above in upward(os.path.dirname(path)):
                    if above == folder:
                        break
                    os.rmdir(above)


def snapshots_around(folder: str, state: str) -> Snapshots:
    found = (Snapshots(state, above) for above in upward(os.path.realpath(folder)))
    if snapshots := next((each for each in found if each.exist()), None):
        return snapshots
    raise RefusedError(
        "there is no snapshot of this folder. One is taken before each confined command that can "
        "write, with `sandbox: true` in the policy"
    )
