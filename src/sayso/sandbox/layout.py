"""Which of the machine's files a confined command sees, and which it may write."""

import os
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from sayso.base.places import upward, worktree_of, worktrees_of
from sayso.core.confinement import Confinement
from sayso.core.sensitive_files import SYSTEM_SECRETS, is_secret_path
from sayso.policy.patterns import PathPattern, within
from sayso.sandbox.by_products import ByProducts
from sayso.sandbox.mounts import Mount, Mounts, real
from sayso.sandbox.placeholders import Placeholders
from sayso.sandbox.repositories import repository_of
from sayso.sandbox.search import Kind, Search
from sayso.sandbox.temp_folder import TMP, TempFolder

_PRIVATE = ("/home", "/root", "/run/user")
_SYSTEM_SECRETS = (*SYSTEM_SECRETS, "etc/shadow-", "etc/gshadow-", "etc/ssl/private")
_TOOLS_NAMED_BY = (
    *("RUSTUP_HOME", "CARGO_HOME", "GOROOT", "GOPATH", "JAVA_HOME", "ANDROID_HOME", "PYENV_ROOT"),
    *("CONDA_PREFIX", "PLAYWRIGHT_BROWSERS_PATH", "SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"),
)
# Of sessions in any project, with whatever secret was shown in them.
_TRANSCRIPTS = (".claude/projects", ".claude/file-history", ".codex/sessions", ".gemini/tmp")
_OUTSIDE_DEPTH = 3


class RunFolders(NamedTuple):
    """What a run's commands share."""

    private: str
    temp: TempFolder
    caches: dict[str, str]
    placeholders: Placeholders
    by_products: ByProducts


class Layout:
    """Nothing sensitive is covered yet. `outside` lists what it brings into sight."""

    def __init__(self, limits: Confinement, folders: RunFolders, environ: dict[str, str]) -> None:
        self._limits, self._folders = limits, folders
        self._home = real(limits.home)
        self.search = _search_for(limits.hidden, limits.frozen, limits.workspace, self._home)
        self.outside: dict[str, Kind] = {}
        self.mounts = Mounts()
        self._close_private_folders()
        self.open_approved(apart_from=limits.workspace)
        self._show_home()
        self._show_tools(environ)
        self._open_workspace()

    def open_approved(self, apart_from: tuple[str, ...] = ()) -> None:
        """In the workspace, a needless mount would keep a folder from being moved or written."""
        limits, mounts = self._limits, self.mounts
        for named in (*limits.reads, *limits.writes):
            path = named.rstrip("/") or "/"
            own = self._folders.temp.inside(path) != path
            if (
                own
                or real(path) != path
                or any(within(path, f) for f in (limits.state, *apart_from))
            ):
                continue
            if named in limits.writes:
                self._open_to_write(path, folder=named != path)
            elif path == TMP or within(self._home, path):
                if not limits.runs_code:
                    (mounts.open if path == TMP else mounts.show)(path)
            elif os.path.exists(path):
                mounts.show(path)
                if limits.runs_code:
                    self.outside |= self.search.below(path, _OUTSIDE_DEPTH * 2)

    def finish(self) -> None:
        """Makes a place for each mount, and for the working folder, or even `cd ..` would fail."""
        table, cwd = self.mounts.table, self._limits.cwd
        is_own = real(cwd) != cwd or self._folders.temp.inside(cwd) != cwd
        if not (is_own or self.mounts.is_visible(cwd)):
            table.setdefault(cwd, Mount("empty"))
        for shared in [path for path, mount in table.items() if mount.kind == "own"]:
            below = (path[len(shared) + 1 :] for path in table if path.startswith(f"{shared}/"))
            for name in {path.partition("/")[0] for path in below}:
                self._folders.temp.make_way(shared, name)
                table.setdefault(f"{shared}/{name}", Mount("empty"))

    def _close_private_folders(self) -> None:
        table = self.mounts.table
        for folder in map(real, (*_PRIVATE, self._home)):
            if folder != "/":
                self.mounts.hide(folder)
        for name in _SYSTEM_SECRETS:
            self.outside[f"/{name}"] = "secret"
        for shared, own in self._folders.temp.own.items():
            table[shared] = Mount("own", own)

    def _show_home(self) -> None:
        """Tools keep themselves in its dot folders. The rest is other projects and papers."""
        home, mounts = self._home, self.mounts
        made_up = not mounts.is_visible(home)
        if made_up and os.path.isdir(home):
            mounts.table[home] = Mount("empty")
        self.outside |= self.search.below(home, 1)
        with suppress(OSError), os.scandir(home) as entries:
            for entry in entries:
                if not entry.name.startswith(".") or entry.path == self._limits.state:
                    continue
                if made_up and entry.is_symlink():
                    mounts.table[entry.path] = Mount("link", os.readlink(entry.path))
                    self.outside.setdefault(entry.path, "link")
                elif self.outside.get(entry.path) != "secret" or not entry.is_dir():
                    mounts.show(entry.path)
                if entry.is_dir() and self.outside.get(entry.path) != "secret":
                    depth = _OUTSIDE_DEPTH - 1
                    self.outside |= self.search.below(entry.path, depth, named_from=home)
        theirs = (*self._limits.workspace, *self._limits.writable)  # confined code links there too
        for link, kind in [*self.outside.items()]:
            if kind != "secret" and os.path.islink(link) and not link.startswith(theirs):
                self._show(real(link))
        self.outside |= {f"{home}/{name}": "hidden" for name in _TRANSCRIPTS}
        for cache, copy in self._folders.caches.items():
            if mounts.access(place := real(cache)) != "write":
                mounts.table[place] = Mount("copy", copy)

    def _show_tools(self, environ: dict[str, str]) -> None:
        limits = self._limits
        named = [*environ.get("PATH", "").split(":"), *map(environ.get, _TOOLS_NAMED_BY)]
        for folder in dict.fromkeys(each for each in named if each and each.startswith("/")):
            place = real(folder)
            # A link in the project, or in /tmp, is confined code's to point anywhere.
            if place == folder or not folder.startswith((TMP, *limits.workspace)):
                self._show(os.path.dirname(place) if place.endswith("/bin") else place)
                self._show(place)
        for folder in limits.readable:
            self._show(real(folder))

    def _show(self, path: str) -> None:
        if self.mounts.is_visible(path) or path == TMP or within(self._home, path):
            return
        if not is_secret_path(path) and os.path.exists(path):
            self.mounts.show(path)
            self.outside |= self.search.below(path, _OUTSIDE_DEPTH - 1)

    def _open_workspace(self) -> None:
        limits, mounts, search = self._limits, self.mounts, self.search
        own = worktree_of(limits.workspace[0])
        for top in worktrees_of(own) if own and repository_of(own) else ():
            if top not in limits.workspace and not within(self._home, top):
                mounts.show(top)
                self.outside |= search.below(top, _OUTSIDE_DEPTH)
        for root in limits.workspace:
            mounts.table[root] = Mount("write", root)
            # Tools look upward for a .env, and the folders beside a project are often projects.
            for height, above in enumerate(upward(os.path.dirname(root))):
                if above != "/" and mounts.is_visible(above):
                    self.outside |= search.below(above, 1 if height else 2)
        for folder in limits.writable:
            # One in the project is writable already, and may be a link that the agent made.
            if folder != TMP and not any(within(folder, root) for root in limits.workspace):
                with suppress(OSError):
                    os.makedirs(folder, exist_ok=True)
                mounts.open(place := real(folder))
                self.outside |= search.below(place, _OUTSIDE_DEPTH, named_from="/")
        for path in limits.scratch:
            if not os.path.islink(path):  # or it is in the run's own /tmp by now
                mounts.open(path)
        for pattern in map(PathPattern, (*limits.hidden, *limits.frozen)):
            start = real(pattern.start(limits.workspace[0], self._home))
            if pattern.covers(start, start, any_case=True):
                self.outside[start] = "hidden" if pattern.text in limits.hidden else "frozen"
            elif pattern.anchored and not start.startswith(limits.workspace):
                self.outside |= search.below(start, _OUTSIDE_DEPTH * 2)

    def _open_to_write(self, path: str, *, folder: bool) -> None:
        mounts = self.mounts
        above = next(filter(os.path.isdir, upward(os.path.dirname(path))))
        if mounts.access(path) == "write" or (above == TMP and not os.path.exists(path)):
            return
        if not self._limits.runs_code and above != "/":
            # Only listed programs run, on the files that were judged. `rm` and `sed -i` need it.
            mounts.open(above)
        elif not os.path.exists(path):
            with suppress(OSError):
                os.makedirs(path if folder else os.path.dirname(path), exist_ok=True)
                os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o666))
        mounts.open(path)
        if self._limits.runs_code:
            self.outside |= self.search.below(path, _OUTSIDE_DEPTH * 2)


@lru_cache(maxsize=4)
def _search_for(
    hidden: tuple[str, ...], frozen: tuple[str, ...], roots: tuple[str, ...], home: str
) -> Search:
    kinds: tuple[tuple[Kind, tuple[str, ...]], ...] = (("hidden", hidden), ("frozen", frozen))
    patterns = [
        (kind, pattern, start)
        for kind, texts in kinds
        for pattern in map(PathPattern, texts)
        for start in {real(pattern.start(root, home)) for root in roots}
    ]

    def by_policy(path: str) -> Kind | None:
        fitting = (kind for kind, p, start in patterns if p.covers(path, start, any_case=True))
        return next(fitting, None)

    return Search(by_policy if patterns else None)
