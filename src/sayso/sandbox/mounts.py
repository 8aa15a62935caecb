"""A view of the machine's files, as a table of mounts and then as arguments for bubblewrap."""

import os
from typing import Literal, NamedTuple

from sayso.base.places import upward

# Loaders of .env files pass over what is no regular file. With /dev/null, a dev server that watches
# the file would restart whenever any process wrote there.
_REFUSING = "/dev/full"


def real(path: str) -> str:
    """As `os.path.realpath`, which is too slow for a hundred paths before every command."""
    try:
        descriptor = os.open(path, os.O_PATH)
    except OSError:
        folder, _, name = path.rpartition("/")
        if path[:1] != "/" or name in ("", ".") or ".." in path or os.path.islink(path):
            return os.path.realpath(path)
        return f"{real(folder or '/').rstrip('/')}/{name}"
    try:
        return os.readlink(f"/proc/self/fd/{descriptor}")
    finally:
        os.close(descriptor)


class Mount(NamedTuple):
    kind: Literal["read", "write", "copy", "own", "empty", "refuse", "link"]
    """What is written to a `copy` stays in it. An `own` folder has nothing of the machine's."""
    source: str = ""


class Mounts:
    """The whole machine is readable to begin with. The deepest mount above a path decides."""

    def __init__(self) -> None:
        self.table = {"/": Mount("read", "/")}
        self.kept_in_place: list[str] = []
        """Links, which cannot be mounted on. The folders above them cannot be moved either."""

    def access(self, path: str) -> str:
        while path not in self.table:
            path = path.rpartition("/")[0] or "/"
        return self.table[path].kind

    def is_visible(self, path: str) -> bool:
        return self.access(path) in ("read", "write", "copy")

    def is_all_own(self, folder: str) -> bool:
        """Whether nothing of the machine's lies there or below."""
        below = (path for path in self.table if path.startswith(f"{folder}/"))
        return self.access(folder) == "own" and not any(map(self.is_visible, below))

    def show(self, path: str) -> None:
        if not self.is_visible(path) and os.path.exists(path):
            self.table[path] = Mount("read", path)

    def open(self, path: str) -> None:
        if self.access(path) != "write" and os.path.exists(path):
            self.table[path] = Mount("write", path)

    def freeze(self, path: str) -> None:
        if self.access(path) == "write" and os.path.exists(path):
            self.table[path] = Mount("read", path)

    def hide(self, path: str) -> None:
        if self.is_visible(path) and os.path.exists(path):
            self.table[path] = Mount("empty" if os.path.isdir(path) else "refuse")

    def arguments(self) -> list[str]:
        words = ["--unshare-user", "--cap-drop", "ALL"]
        last: list[str] = []
        pins = self._pins()
        for path, (kind, source) in sorted(self.table.items(), key=lambda m: m[0].split("/")):
            if kind == "empty":
                words += "--tmpfs", path
                last += "--remount-ro", path
            elif kind == "link":
                words += "--symlink", source, path
            elif kind in ("write", "copy", "own"):
                words += "--bind", source, path
                if path in pins:
                    for pin in sorted(pins[path], reverse=True):
                        words += "--tmpfs", pin
                    words += "--bind", source, path
            else:  # on such a mount a device cannot be opened, even by root
                words += "--ro-bind", source or _REFUSING, path
            if path == "/":
                words += "--dev", "/dev"
        return [*words, *last]

    def _pins(self) -> dict[str, set[str]]:
        """For each writable mount, the folders in it that lead to another mount.

        Moved, such a folder would take a guarded file out of its place, or a secret out of the
        next search's sight. The kernel refuses to move a mount point, even one that is covered
        again, and covering it keeps renames in and out of the folder working.
        """
        pins: dict[str, set[str]] = {}
        for path in (*self.table, *self.kept_in_place):
            between: list[str] = []
            for above in upward(os.path.dirname(path)):
                if above in self.table:
                    if between and self.table[above].kind in ("write", "copy"):
                        pins.setdefault(above, set()).update(between)
                    break
                between.append(above)
        return pins
