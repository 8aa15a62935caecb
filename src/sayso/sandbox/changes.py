"""What a confined command changed, told from the snapshots before and after it."""

from collections.abc import Collection
from typing import Literal

from sayso.sandbox.snapshots import EMPTY_TREE, Snapshot, Snapshots, names_in

Change = Literal["added", "changed", "deleted"]

_CHANGES: dict[str, Change] = {"A": "added", "D": "deleted"}


def changes_of(snapshots: Snapshots, snapshot: Snapshot) -> dict[str, Change]:
    """By path."""
    changes: dict[str, Change] = {}
    for folder in snapshot.trees | snapshot.after if snapshot.after else ():
        trees = [each.get(folder, EMPTY_TREE) for each in (snapshot.trees, snapshot.after)]
        for name, status in snapshots.differences(*trees).items():
            changes[f"{folder}/{name}"] = _CHANGES.get(status, "changed")
    return changes


def files_among(snapshots: Snapshots, snapshot: Snapshot, paths: Collection[str]) -> set[str]:
    """Those of the paths that the snapshot holds as files, and so would have seen change."""
    held: set[str] = set()
    for folder, tree in snapshot.trees.items():
        if inside := {path for path in paths if path.startswith(f"{folder}/")}:
            names = names_in(snapshots.git("/", "ls-tree", "-rz", "--name-only", tree))
            held |= inside.intersection(f"{folder}/{name}" for name in names)
    return held
