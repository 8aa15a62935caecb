"""Undoes what no mount can prevent: a new guarded file in any folder, or a swapped link."""

import os
from contextlib import suppress

from sayso.core.confinement import Confinement
from sayso.policy.patterns import within
from sayso.sandbox.by_products import ByProducts
from sayso.sandbox.mounts import real
from sayso.sandbox.placeholders import is_placeholder
from sayso.sandbox.repositories import committed, is_plain
from sayso.sandbox.search import Kind
from sayso.sandbox.view import View

_NEVER_NEW = ("guarded", "hidden", "frozen")
_MAY_BE_BUILT = ("secret", "repository", "code")


class Sweep:
    def __init__(self, view: View, limits: Confinement, by_products: ByProducts) -> None:
        self._view, self._limits, self._by_products = view, limits, by_products
        self._links = {
            path: os.readlink(path)
            for path, kind in view.found.items()
            if kind != "link" and os.path.islink(path)
        }

    def notes(self) -> list[str]:
        """What it put right, for the agent to read."""
        view, limits = self._view, self._limits
        notes: list[str] = []
        if not (limits.changes or limits.runs_code):
            return []
        made = self._made()
        # A guarded file works just as well in a folder that cannot be listed.
        while limits.runs_code and (opened := [p for p in made if made[p] == "shut" and _open(p)]):
            notes += (f"A confined command may not shut {path}. It is open." for path in opened)
            made = self._made()
        if limits.runs_code and not limits.reads:
            self._by_products.add([path for path, kind in made.items() if kind in _MAY_BE_BUILT])
        new = [path for path in view.absent if os.path.lexists(path)]
        unwanted = [
            path
            for path, kind in made.items()
            if _must_not_appear(path, kind) and not view.is_approved(path, to_write=True)
        ]
        new += [p for p in unwanted if not (is_placeholder(p) or self._is_checked_out(p))]
        # The gate, and the hosts, take a repository here for the person's own.
        gits = (f"{root}/.git" for root in limits.workspace if limits.runs_code)
        new += [path for path in gits if path in made and not is_plain(path)]
        for path in new:
            if aside := _set_aside(path):
                notes.append(f"A confined command may not create {path}, so it is now {aside}.")
        for path, target in self._links.items():
            same = os.path.islink(path) and os.readlink(path) == target
            if not (same or view.is_approved(path, to_write=True)):
                with suppress(OSError):
                    _set_aside(path)
                    os.symlink(target, path)
                    notes.append(f"A confined command may not change the link {path}. It is back.")
        return notes

    def _made(self) -> dict[str, Kind]:
        view = self._view
        return {
            path: kind
            for path, kind in view.look().items()
            # Where the command could not write, the host or a person made it.
            if path not in view.found and kind != "link" and view.mounts.access(path) == "write"
        }

    def _is_checked_out(self, path: str) -> bool:
        """It came with a branch. A script cannot add to the index of the workspace's repository."""
        root = next(each for each in self._limits.workspace if within(path, each))
        walked = (f"{folder}/{name}" for folder, _, names in os.walk(path) for name in names)
        files = [*walked] or [path]
        return committed(root, files) == set(files)


def _must_not_appear(path: str, kind: Kind) -> bool:
    return kind in _NEVER_NEW or path.endswith("/.mcp.json")


def _open(folder: str) -> bool:
    """Gives its owner every right to it, and says whether any was missing."""
    with suppress(OSError):
        if (mode := os.stat(folder).st_mode) & 0o700 != 0o700 and real(folder) == folder:
            os.chmod(folder, mode | 0o700)
            return os.stat(folder).st_mode != mode
    return False


def _set_aside(path: str) -> str | None:
    """Never deleted, since a person could have made it while the command ran."""
    aside = f"{path}.held-{os.urandom(2).hex()}"
    try:
        if os.path.realpath(folder := os.path.dirname(path)) != folder:
            return None
        _open(folder)
        os.rename(path, aside)
    except OSError:
        return None
    return aside
