"""Turns the words that a program takes for files into uses of paths."""

import re
from abc import ABC, abstractmethod
from posixpath import normpath

from msgspec.structs import replace

from sayso.base.terms import Access
from sayso.shell.evaluate.file_view import FileView
from sayso.shell.evaluate.globs import WILD
from sayso.shell.evaluate.state import State
from sayso.shell.evaluate.values import (
    NUMBER,
    UNKNOWN,
    Found,
    is_known,
    names_picked,
    telling_end,
)
from sayso.shell.file_use import FileUse

_STREAMS = re.compile(r"/dev/(null|stdout|stderr|tty|fd/(1|2|63))")
_SOURCES = re.compile(r"/dev/(stdin|zero|u?random|fd/\d+)")
_DISKS = re.compile(r"/dev/(r?disk|[shv]d[a-z]|xvd|nvme|mmcblk|mapper/|md\d|dm-|loop)")


class FileUser(ABC):
    """The part of a `Call` that deals with this machine's files."""

    state: State
    file_view: FileView
    files: list[FileUse]
    handed: tuple[Found, ...]

    @abstractmethod
    def path(self, word: str) -> str: ...

    @abstractmethod
    def doubt(self, note: str) -> None: ...

    @abstractmethod
    def destroys(self, note: str) -> None: ...

    @abstractmethod
    def _use_remote(self, path: str, access: Access) -> bool:
        """Judges the use if the path is another machine's, and says whether it is."""

    def use(self, word: str, access: Access, tree: bool = False, some: bool = False) -> None:
        if isinstance(word, Found):
            self._use_found(word, access, tree)
            if access is Access.READ and word not in self.handed:
                self.handed += (word,)
        elif word:
            self.add_use(FileUse(self.path(word), access, tree, some))

    def add_use(self, use: FileUse) -> None:
        path, access = use.path, use.access
        changes = access in (Access.WRITE, Access.DELETE)
        self.file_view.budget.spend(10 + len(path) // 20)
        if path.startswith("/dev/") and access is not Access.DELETE:
            if _STREAMS.fullmatch(path) or (not changes and _SOURCES.fullmatch(path)):
                return
            if changes and _DISKS.match(path):
                self.destroys("it writes straight to a disk")
            if path.startswith(("/dev/tcp/", "/dev/udp/", "/dev/fd/", "/dev/stdin")):
                self.doubt("it opens a connection or a descriptor whose other end is not known")
        if self._use_remote(path, access):
            return
        if is_known(path):
            paths = [path]
        elif UNKNOWN in path:
            paths = []
        else:
            paths = self.file_view.numbered(path) or (
                [] if changes else [path.replace(NUMBER, "0")]
            )
        if not paths:
            if access is Access.DELETE:
                self.destroys("it deletes files that are not known until it runs")
            self.doubt("it uses a path that is not known until it runs")
            self._use_by_name(path, access)
        elif access is Access.DELETE:
            self._weigh_deletion(path)
        for path in paths:
            for each in (path, *self.file_view.aliases(path)):
                self.files.append(use if each is use.path else replace(use, path=each))
            if changes:
                self.file_view.changed(path)

    def _weigh_deletion(self, path: str) -> None:
        view = self.file_view
        view.budget.spend(len(view.arrivals) // 4 + len(view.temporary))
        inside = f"{normpath(path)}/"
        for arrival, origin in view.arrivals.items():
            reached = f"{arrival}/".startswith(inside) or inside.startswith(f"{arrival}/")
            if reached and view.surroundings.exists(origin):
                self.destroys("it deletes a file that this same command has moved there")
        for made in (made for made in view.temporary if path.startswith(f"{made}/")):
            # Should mktemp fail, `rm -r "$d"/*` would start at the root.
            first = path[len(made) + 1 :].partition("/")[0]
            if WILD.search(first) or view.surroundings.exists(f"/{first}"):
                self.destroys("it would delete from the root folder if mktemp failed")

    def _use_found(self, found: Found, access: Access, tree: bool = False) -> None:
        only = found.sieve.picked if found.sieve.strict else ()
        for root in found.roots:
            self.add_use(FileUse(root, access, True, True, only=only))
            for name in (name for glob in found.names for name in names_picked(glob)):
                self.add_use(FileUse(f"{root.rstrip('/')}/{name}", access, tree, stand_in=True))

    def _use_by_name(self, path: str, access: Access) -> None:
        """A secret or a setting whose folder is not known is still judged by its name."""
        if end := telling_end(path):
            folder = self.state.folder if is_known(self.state.folder) else ""
            name = end.replace(UNKNOWN, "").replace(NUMBER, "0")
            self.files.append(FileUse(f"{folder}/{name}", access, stand_in=True))
