"""Finds what a confined command must not see or change, by the names that the judgement uses.

A folder's times change whenever a name in it does, so a second search costs a `stat` a folder.
"""

import os
from collections.abc import Callable
from contextlib import ExitStack, suppress
from operator import attrgetter
from typing import Literal, NamedTuple

from sayso.base.file_watch import has_settled
from sayso.core.sensitive_files import (
    NOT_LOOKED_INTO,
    is_guarded_name,
    is_secret_path,
    makes_tools_run_code,
    secrets_among,
)

Kind = Literal["secret", "hidden", "frozen", "guarded", "code", "repository", "link", "shut"]
"""`hidden` and `frozen` are so by the policy's own globs; `code` makes tools run code."""

_ANY_DEPTH = 4096
_stamp = attrgetter("st_ino", "st_ctime_ns")


class _Listing(NamedTuple):
    stamp: tuple[int, int] | None
    folders: tuple[str, ...]
    found: dict[str, Kind]


class _Result(NamedTuple):
    folders: list[bytes]
    """Relative to the top, which makes each `stat` cheaper."""
    stamps: list[tuple[int, int] | None]
    found: dict[str, Kind]


def _still_holds(result: _Result, top: str) -> bool:
    with suppress(OSError), ExitStack() as stack:
        stack.callback(os.close, held := os.open(top, os.O_PATH))
        return [_stamp(os.stat(each, dir_fd=held)) for each in result.folders] == result.stamps
    return False


class Search:
    def __init__(self, by_policy: Callable[[str], Kind | None] | None) -> None:
        self._by_policy = by_policy
        self._listings: dict[tuple[str, int], _Listing] = {}
        self._results: dict[tuple[str, int, int], _Result] = {}

    def below(self, top: str, depth: int = _ANY_DEPTH, *, named_from: str = "") -> dict[str, Kind]:
        """Only what follows `named_from` counts, or all of a project kept in ~/.kube is secret."""
        key = top.rstrip("/"), depth, len((named_from or top).rstrip("/"))
        if (kept := self._results.get(key)) and _still_holds(kept, top):
            return kept.found
        result = _Result([], [], {})
        folders = [key[0]]
        while folders and depth:
            result.folders.extend(os.fsencode(f[len(key[0]) + 1 :] or ".") for f in folders)
            listings = [self._listing(folder, key[2]) for folder in folders]
            folders, depth = [], depth - 1
            for listing in listings:
                folders += listing.folders
                result.stamps.append(listing.stamp)
                result.found.update(listing.found)
        self._results[key] = result
        return result.found

    def _listing(self, folder: str, skip: int) -> _Listing:
        try:
            status = os.stat(folder or "/")
            stamp = _stamp(status)
            if (kept := self._listings.get((folder, skip))) and kept.stamp == stamp:
                return kept
            settled = has_settled(status.st_ctime_ns)
            if not os.access(folder or "/", os.X_OK):
                raise PermissionError
            listing = self._read(folder, skip, stamp if settled else None)
        except (FileNotFoundError, NotADirectoryError):
            return _Listing(None, (), {})
        except OSError:
            # One command could shut a folder to blind this search, and the next one open it.
            return _Listing(None, (), {folder: "shut"})
        self._listings[folder, skip] = listing
        return listing

    def _read(self, folder: str, skip: int, stamp: tuple[int, int] | None) -> _Listing:
        with os.scandir(folder or "/") as listed:
            entries = list(listed)
        below = folder[skip:]
        secrets = set(secrets_among(below, [entry.name for entry in entries]))
        folders, found = [], {}
        for entry in entries:
            kind = self._kind(entry, f"{below}/{entry.name}", entry.name in secrets)
            if kind:
                found[entry.path] = kind
            enters = kind not in ("secret", "hidden") and entry.name not in NOT_LOOKED_INTO
            if enters and entry.is_dir(follow_symlinks=False):
                folders.append(entry.path)
        return _Listing(stamp, tuple(folders), found)

    def _kind(self, entry: os.DirEntry[str], name: str, secret: bool) -> Kind | None:
        by_policy = self._by_policy and self._by_policy(entry.path)
        if by_policy == "hidden":
            return "hidden"
        # A folder is secret if all in it is: `.ssh`, but not a virtual environment named `.env`.
        if secret and (not entry.is_dir() or is_secret_path(f"{name}/x")):
            return "secret"
        if entry.name.lower() == ".git":
            return "repository"
        if is_guarded_name(name):
            return "guarded"
        if by_policy:
            return "frozen"
        if makes_tools_run_code(name):
            return "code"
        return "link" if entry.is_symlink() else None
