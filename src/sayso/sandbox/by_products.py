"""What confined code made itself in a folder that git ignores, such as `build/`.

A test key or a cloned dependency there has a sensitive name, but holds nothing that the code did
not have. Were it hidden and held in place, the next build could neither use it nor clear it away.
"""

import json
import os
from contextlib import suppress

from sayso.base.files import replace_file
from sayso.sandbox.caches import project_key
from sayso.sandbox.repositories import own_git


class ByProducts:
    def __init__(self, state: str, root: str) -> None:
        self._root = root
        self._file = f"{state}/sandbox/by-products/{project_key(root)}"
        self._stamps: dict[str, list[int]] = {}
        with suppress(OSError, ValueError), open(self._file) as file:
            self._stamps = json.load(file)

    def __contains__(self, path: str) -> bool:
        """No longer once anybody else has changed the file."""
        return path in self._stamps and self._stamps[path] == _stamp(path)

    def add(self, made: list[str]) -> None:
        made = [path for path in made if path not in self and path.startswith(f"{self._root}/")]
        if not made:
            return
        folders = b"\0".join({os.fsencode(os.path.dirname(path)) for path in made})
        listed = own_git(self._root, "check-ignore", "-z", "--stdin", data=folders).stdout
        ignored = set(os.fsdecode(listed).split("\0")) - {self._root}
        if made := [path for path in made if os.path.dirname(path) in ignored]:
            paths = [*filter(self.__contains__, self._stamps), *made]
            self._stamps = {path: _stamp(path) for path in paths}
            os.makedirs(os.path.dirname(self._file), exist_ok=True)
            replace_file(self._file, json.dumps(self._stamps))


def _stamp(path: str) -> list[int]:
    try:
        status = os.lstat(path)
    except OSError:
        return []
    return [status.st_ino] if os.path.isdir(path) else [status.st_ino, status.st_ctime_ns]
