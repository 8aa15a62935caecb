"""Undoes what no mount can prevent: a new guarded file in any folder, or a swapped link."""

import os
from contextlib import suppress

from sayso.sandbox.placeholders import is_placeholder
from sayso.sandbox.search import Kind
from sayso.sandbox.view import View

_NEVER_NEW = ("guarded", "hidden", "frozen")


class Sweep:
    def __init__(self, view: View, *, checks_out: bool) -> None:
        """Git may well check out such a file, which a person then has in the history."""
        self._view, self._checks_out = view, checks_out
        self._links = {
            path: os.readlink(path)
            for path, kind in view.found.items()
            if kind != "link" and os.path.islink(path)
        }

    def notes(self) -> list[str]:
        """What it put right, for the agent to read."""
        view, notes = self._view, []
        new = [path for path in view.absent if os.path.lexists(path)]
        for path, kind in {} if self._checks_out else view.look().items():
            if path not in view.found and _must_not_appear(path, kind):
                # Where the command could not write, the host or a person made it.
                could = view.mounts.access(path) == "write" and not is_placeholder(path)
                new += [path] if could and not view.is_approved(path, to_write=True) else []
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


def _must_not_appear(path: str, kind: Kind) -> bool:
    return kind in _NEVER_NEW or path.endswith("/.mcp.json")


def _set_aside(path: str) -> str | None:
    """Never deleted, since a person could have made it while the command ran."""
    aside = f"{path}.held-{os.urandom(2).hex()}"
    try:
        if os.path.realpath(folder := os.path.dirname(path)) != folder:
            return None
        if not os.access(folder, os.W_OK):
            os.chmod(folder, os.stat(folder).st_mode | 0o700)
        os.rename(path, aside)
    except OSError:
        return None
    return aside
