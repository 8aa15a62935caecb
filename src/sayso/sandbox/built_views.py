"""Has bubblewrap build a view of the files, checks it, and uses it again while it still fits."""

import os
import stat
from contextlib import ExitStack, suppress

from sayso.sandbox.mounts import Mount, Mounts
from sayso.sandbox.namespaces import Namespaces
from sayso.sandbox.programs import SandboxError

_KEPT = 4


class BuiltViews:
    def __init__(self, namespaces: Namespaces) -> None:
        self._namespaces = namespaces
        self._kept: dict[object, tuple[list[int], ExitStack]] = {}

    def get(self, mounts: Mounts, level: str) -> list[int]:
        """Its mount namespace and its user namespace."""
        with ExitStack() as stack:
            files = {}
            for path in mounts.table:
                with suppress(OSError):
                    # Kept open, or a new file could be given a deleted one's number.
                    files[path] = os.open(path, os.O_PATH | os.O_NOFOLLOW)
                    stack.callback(os.close, files[path])
            # Commands that share a view may read each other's variables, so levels do not.
            numbers = (os.fstat(each).st_ino for each in files.values())
            key = level, *mounts.table.items(), *mounts.kept_in_place, *numbers
            if key not in self._kept:
                *namespaces, root = self._namespaces.view(mounts.arguments())
                for descriptor in (*namespaces, root):
                    stack.callback(os.close, descriptor)
                for path, mount in mounts.table.items():
                    if not _is_as_meant(root, path, mount, files.get(path)):
                        raise SandboxError(f"{path} changed while the sandbox was being set up")
                self._kept[key] = namespaces, stack.pop_all()
        self._kept[key] = self._kept.pop(key)
        while len(self._kept) > _KEPT:
            self._kept.pop(next(iter(self._kept)))[1].close()
        return self._kept[key][0]


def _is_as_meant(root: int, path: str, mount: Mount, file: int | None) -> bool:
    """A server of the run could have swapped the path for a link, which bubblewrap follows."""
    if mount.kind != "refuse" and mount.source != path:
        return True
    if file is None or os.readlink(f"/proc/self/fd/{file}") != path:
        return False
    inside = os.stat(f".{path}", dir_fd=root, follow_symlinks=False)
    if mount.kind == "refuse":
        return stat.S_ISCHR(inside.st_mode)
    return os.path.samestat(inside, os.fstat(file)) and not stat.S_ISLNK(inside.st_mode)
