"""Stand-ins for guarded folders that do not exist, since only what exists can be mounted on."""

import fcntl
import os
from contextlib import suppress

# It makes git, and `git clean`, pass over the folder.
_MARK = b"# Sayso's sandbox holds this folder's place while an agent runs.\n/.gitignore\n"


def is_placeholder(folder: str) -> bool:
    with suppress(OSError):
        return not os.path.islink(folder) and os.listdir(folder) == [".gitignore"]
    return False


class Placeholders:
    """Runs share them. Each holds a lock on the mark, and the last one out removes the folder."""

    def __init__(self) -> None:
        self._held: dict[str, int] = {}

    def keep(self, folder: str) -> None:
        mark = f"{folder}/.gitignore"
        if folder in self._held and os.fstat(self._held[folder]).st_nlink:
            return
        while not os.path.islink(folder):
            try:
                os.mkdir(folder)
                with open(mark, "xb") as file:
                    file.write(_MARK)
            except FileExistsError:
                pass
            except OSError:  # what Sayso cannot make, neither can the command
                return
            try:
                descriptor = os.open(mark, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
            except OSError:
                return
            fcntl.flock(descriptor, fcntl.LOCK_SH)
            there = os.fstat(descriptor).st_nlink
            if there and os.read(descriptor, 200) == _MARK:
                self._held[folder] = descriptor
                return
            os.close(descriptor)
            if there:
                return

    def close(self) -> None:
        for folder, descriptor in self._held.items():
            with suppress(OSError):
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if os.fstat(descriptor).st_nlink:
                    os.unlink(f"{folder}/.gitignore")
                    os.rmdir(folder)
            os.close(descriptor)
        self._held = {}
