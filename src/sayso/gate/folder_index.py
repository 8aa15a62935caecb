"""Finds the secret files and the links below a folder.

A folder's times change whenever a name in it does. So each listing is kept, and a second look
costs one `stat` for each folder, however many files there are.
"""

import os
import time
from typing import NamedTuple

from sayso.base.file_watch import has_settled
from sayso.core.sensitive_files import NOT_LOOKED_INTO, is_secret_path, secrets_among

MOST_ENTRIES = 1_000_000
MOST_SECONDS = 5.0
_MOST_FOLDERS_KEPT = 200_000


class Look(NamedTuple):
    secrets: list[str]
    links: list[str]
    whole: bool


class _Listing(NamedTuple):
    stamp: tuple[int, int, int] | None
    size: int
    folders: tuple[str, ...] = ()
    secrets: tuple[str, ...] = ()
    links: tuple[str, ...] = ()


class FolderIndex:
    def __init__(self) -> None:
        self._listings: dict[str, _Listing] = {}
        self._whole: dict[str, bool] = {}

    def look_below(self, folder: str) -> Look:
        """Nearest first, so that a limit cuts off only what lies deep in a huge tree."""
        if len(self._listings) > _MOST_FOLDERS_KEPT or len(self._whole) > _MOST_FOLDERS_KEPT:
            self._listings, self._whole = {}, {}
        top, real = folder.rstrip("/"), os.path.realpath(folder).rstrip("/")
        secrets: list[str] = []
        links: list[str] = []
        pending, left, deadline = [""], MOST_ENTRIES, time.monotonic() + MOST_SECONDS
        for below in pending:
            listing = self._listing(real + below, left)
            if listing.secrets:
                # Only the part below counts, or all of a project kept in ~/.kube would be secret.
                paths = (f"{below}/{name}" for name in listing.secrets)
                secrets += (top + path for path in paths if is_secret_path(path))
            if listing.links:
                links += (f"{top}{below}/{name}" for name in listing.links)
            if listing.folders:
                pending += [f"{below}/{name}" for name in listing.folders]
            left -= listing.size
            if left < 0 or time.monotonic() > deadline:
                left = -1
                break
        self._whole[folder] = left >= 0
        return Look(secrets, links, left >= 0)

    def was_whole(self, folder: str) -> bool:
        """Of the latest look, since a second one may get further than the first did."""
        whole = self._whole.get(folder)
        return self.look_below(folder).whole if whole is None else whole

    def _listing(self, folder: str, most: int) -> _Listing:
        try:
            status = os.stat(folder or "/")
            stamp = status.st_ino, status.st_mtime_ns, status.st_ctime_ns
            if (kept := self._listings.get(folder)) and kept.stamp == stamp:
                return kept
            settled = has_settled(status.st_ctime_ns)
            listing = _read(folder, stamp, most)
        except OSError:  # what cannot be listed cannot be searched either
            return _Listing(None, 0)
        if settled and listing.size <= most:
            self._listings[folder] = listing
        return listing


def _read(folder: str, stamp: tuple[int, int, int], most: int) -> _Listing:
    files, folders, links, size = [], [], [], 0
    with os.scandir(folder or "/") as entries:
        for entry in entries:
            if (size := size + 1) > most:
                break
            if entry.is_file(follow_symlinks=False):
                files.append(entry.name)
            elif entry.is_symlink():
                links.append(entry.name)
            elif entry.is_dir() and entry.name not in NOT_LOOKED_INTO:
                folders.append(entry.name)
    return _Listing(stamp, size, tuple(folders), tuple(secrets_among(folder, files)), tuple(links))
