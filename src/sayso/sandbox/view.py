"""Turns a command's limits into its view of the files."""

import os
import sys
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from sayso.base.places import git_folder, upward, worktree_of, worktrees_of
from sayso.core.confinement import Confinement
from sayso.core.sensitive_files import NOT_LOOKED_INTO, SYSTEM_SECRETS, is_secret_path
from sayso.policy.patterns import PathPattern, within
from sayso.sandbox import repositories
from sayso.sandbox.by_products import ByProducts
from sayso.sandbox.harmless import harmless_form
from sayso.sandbox.mounts import Mount, Mounts
from sayso.sandbox.placeholders import Placeholders
from sayso.sandbox.search import Kind, Search
from sayso.sandbox.temp_folder import TMP, TempFolder

_HOST_FOLDERS = (".claude", ".codex", ".gemini", ".cursor")
_PRIVATE = ("/home", "/root", "/run/user")
_SYSTEM_SECRETS = (*SYSTEM_SECRETS, "etc/shadow-", "etc/gshadow-", "etc/ssl/private")
_OUTSIDE_DEPTH = 3


class RunFolders(NamedTuple):
    """What a run's commands share."""

    private: str
    temp: TempFolder
    caches: dict[str, str]
    placeholders: Placeholders
    by_products: ByProducts


class View:
    def __init__(self, limits: Confinement, folders: RunFolders, path: str) -> None:
        """`path` is the command's PATH."""
        self._limits, self._folders = limits, folders
        self._home = os.path.realpath(limits.home)
        self._search = _search_for(limits.hidden, limits.frozen, limits.workspace, self._home)
        self._outside: dict[str, Kind] = {}
        self.mounts = Mounts()
        self.found = {p: kind for p, kind in self.look().items() if p not in folders.by_products}
        self.absent: list[str] = []
        """Guarded paths that cannot be held in place, and must not appear."""

        self._close_private_folders()
        self._open_approved()
        self._show_home()
        self._show_tools(path)
        self._open_workspace()
        self._guard_settings()
        self._guard_found()
        self._guard_repositories()
        self._show_allowed_secrets()
        self._open_approved()
        self.mounts.hide(limits.state)
        self._make_way_in_temp()

    def look(self) -> dict[str, Kind]:
        """What is sensitive in the workspace."""
        found: dict[str, Kind] = {}
        for root in self._limits.workspace:
            found |= self._search.below(root)
        return found

    def is_approved(self, path: str, *, to_write: bool) -> bool:
        limits = self._limits
        named = limits.writes if to_write else (*limits.reads, *limits.writes)
        trees = () if limits.runs_code else tuple(each for each in named if each.endswith("/"))
        return path in named or f"{path}/" in named or path.startswith(trees)

    def _close_private_folders(self) -> None:
        table = self.mounts.table
        for folder in map(os.path.realpath, (*_PRIVATE, self._home)):
            if folder != "/":
                self.mounts.hide(folder)
        for name in _SYSTEM_SECRETS:
            self._outside[f"/{name}"] = "secret"
        for shared, own in self._folders.temp.own.items():
            table[shared] = Mount("own", own)

    def _show_home(self) -> None:
        """Tools keep themselves in its dot folders. The rest is other projects and papers."""
        home, mounts = self._home, self.mounts
        made_up = not mounts.is_visible(home)
        if made_up and os.path.isdir(home):
            mounts.table[home] = Mount("empty")
        self._outside |= self._search.below(home, 1)
        with suppress(OSError), os.scandir(home) as entries:
            for entry in entries:
                if not entry.name.startswith(".") or entry.path == self._limits.state:
                    continue
                if made_up and entry.is_symlink():
                    mounts.table[entry.path] = Mount("link", os.readlink(entry.path))
                    self._outside.setdefault(entry.path, "link")
                elif self._outside.get(entry.path) != "secret" or not entry.is_dir():
                    mounts.show(entry.path)
                if entry.is_dir() and self._outside.get(entry.path) != "secret":
                    depth = _OUTSIDE_DEPTH - 1
                    self._outside |= self._search.below(entry.path, depth, named_from=home)
        for link, kind in [*self._outside.items()]:
            if kind in ("link", "code", "guarded") and os.path.islink(link):
                self._show(os.path.realpath(link))
        for cache, copy in self._folders.caches.items():
            if mounts.access(real := os.path.realpath(cache)) != "write":
                mounts.table[real] = Mount("copy", copy)

    def _show_tools(self, path: str) -> None:
        limits = self._limits
        programs = [folder for folder in path.split(":") if folder.startswith("/")]
        for folder in dict.fromkeys(programs):
            real = os.path.realpath(folder)
            # A link in the project, or in /tmp, is confined code's to point anywhere.
            if real == folder or not folder.startswith((TMP, *limits.workspace)):
                self._show(os.path.dirname(real) if real.endswith("/bin") else real)
                self._show(real)
        for folder in limits.readable:
            self._show(os.path.realpath(folder))

    def _show(self, path: str) -> None:
        if self.mounts.is_visible(path) or path == TMP or within(self._home, path):
            return
        if not is_secret_path(path) and os.path.exists(path):
            self.mounts.show(path)
            self._outside |= self._search.below(path, _OUTSIDE_DEPTH - 1)

    def _open_workspace(self) -> None:
        limits, mounts, search = self._limits, self.mounts, self._search
        for top in worktrees_of(limits.workspace[0]):
            if top not in limits.workspace and not within(self._home, top):
                mounts.show(top)
                self._outside |= search.below(top, _OUTSIDE_DEPTH)
        for root in limits.workspace:
            mounts.table[root] = Mount("write", root)
            # Tools look upward for a .env, and the folders beside a project are often projects.
            for height, above in enumerate(upward(os.path.dirname(root))):
                if above != "/" and mounts.is_visible(above):
                    self._outside |= search.below(above, 1 if height else 2)
        for folder in limits.writable:
            # One in the project is writable already, and may be a link that the agent made.
            if folder != TMP and not any(within(folder, root) for root in limits.workspace):
                with suppress(OSError):
                    os.makedirs(folder, exist_ok=True)
                mounts.open(real := os.path.realpath(folder))
                self._outside |= search.below(real, _OUTSIDE_DEPTH, named_from="/")
        for path in limits.scratch:
            if not os.path.islink(path):  # or it is in the run's own /tmp by now
                mounts.open(path)
        for pattern in map(PathPattern, (*limits.hidden, *limits.frozen)):
            start = os.path.realpath(pattern.start(limits.workspace[0], self._home))
            if pattern.covers(start, start, any_case=True):
                self._outside[start] = "hidden" if pattern.text in limits.hidden else "frozen"
            elif pattern.anchored and not start.startswith(limits.workspace):
                self._outside |= search.below(start, _OUTSIDE_DEPTH * 2)

    def _guard_settings(self) -> None:
        limits, mounts = self._limits, self.mounts
        for root in limits.workspace:
            for name in _HOST_FOLDERS:
                self._hold_folder(f"{root}/{name}")
        for path in limits.guarded:
            if os.path.exists(path):
                mounts.freeze(path)
            elif os.path.dirname(path) not in limits.workspace:
                self._hold_folder(os.path.dirname(path))
        # Sayso's libraries are as much its code. An install has to write there, though.
        prefix = os.path.realpath(sys.prefix)
        if limits.level == "offline" and prefix not in limits.workspace:
            mounts.freeze(prefix)

    def _hold_folder(self, folder: str) -> None:
        if self.mounts.access(folder := os.path.realpath(folder)) == "write":
            self._folders.placeholders.keep(folder)
            self.mounts.freeze(folder)

    def _guard_repositories(self) -> None:
        limits, mounts = self._limits, self.mounts
        own = {top for root in limits.workspace if (top := worktree_of(root))}
        nested = {os.path.dirname(p) for p, kind in self.found.items() if kind == "repository"}
        for top in sorted(own | nested):
            if top not in own and self.is_approved(f"{top}/.git", to_write=True):
                continue
            mounts.freeze(os.path.realpath(f"{top}/.git"))
            plain = os.path.isdir(f"{top}/.git") and not os.path.islink(f"{top}/.git")
            if top in own:
                common = repositories.common_folder(top)
                mounts.show(common)
                mounts.freeze(common)
                hooks, files = repositories.hooks_and_settings(top)
            elif limits.git == "writes" and (plain or repositories.is_linked_back(top)):
                common = git_folder(top) if plain else repositories.common_folder(top)
                hooks, files = f"{common}/hooks", []
            else:
                continue
            if limits.git == "writes":
                self._open_history(common)
            self._hold_folder(hooks)
            for path in files:
                mounts.freeze(path)

    def _open_history(self, common: str) -> None:
        self.mounts.open(common)
        for path in repositories.steering_paths(common):
            if path.endswith("/hooks") and os.path.exists(f"{os.path.dirname(path)}/config"):
                self._hold_folder(path)
            elif os.path.lexists(path):
                self.mounts.freeze(os.path.realpath(path))
            else:
                self.absent.append(path)

    def _guard_found(self) -> None:
        limits, mounts = self._limits, self.mounts
        secrets = [path for path, kind in self.found.items() if kind == "secret"]
        top = worktree_of(limits.workspace[0]) if limits.git else None
        # Git would take a hidden file for a changed one.
        shown = repositories.committed(top, secrets) if top else frozenset()
        for name, kind in (self._outside | self.found).items():
            if kind == "link" or (kind == "repository" and name in self.found):
                continue
            path = os.path.realpath(name)
            if path in limits.workspace or path == "/" or not os.path.exists(path):
                continue
            whole = kind in ("secret", "code")  # the judgement looks below a folder only for these
            if self.is_approved(path, to_write=True) and (whole or path in limits.writes):
                continue
            if kind == "secret" and (name in shown or self._may_read(name, path)):
                if name not in self.found:
                    mounts.show(path)
                mounts.freeze(path)
            elif kind == "secret" and mounts.is_visible(path):
                self._hide_secret(path)
            elif kind in ("hidden", "shut") and path not in limits.reads:
                mounts.hide(path)
            else:
                mounts.freeze(path)
            if kind != "shut" and not os.path.isdir(path) and os.stat(path).st_nlink > 1:
                self._guard_other_names(path)

    def _show_allowed_secrets(self) -> None:
        """Also one that lies in a secret folder, such as ~/.aws/config."""
        for path in self._limits.secrets:
            if path.startswith("/") and os.path.realpath(path) == path:
                self.mounts.show(path)

    def _may_read(self, name: str, path: str) -> bool:
        files = [each for each in self._limits.secrets if each.startswith("/")]
        allowed = (within(each, secret) for secret in files for each in (name, path))
        return any(allowed) or self.is_approved(path, to_write=False)

    def _hide_secret(self, path: str) -> None:
        form = harmless_form(path, self._folders.private)
        if form == path:
            self.mounts.freeze(path)
        elif form and not (self._limits.git and path in self.found):  # git would commit the copy
            self.mounts.table[path] = Mount("read", form)
        else:
            self.mounts.hide(path)

    def _guard_other_names(self, path: str) -> None:
        """A hard link in the workspace is the same file. Confined code cannot make a new one."""
        status = os.stat(path)
        pending = [*self._limits.workspace] if path in self.mounts.table else []
        for folder in pending:
            with suppress(OSError), os.scandir(folder) as entries:
                for entry in entries:
                    if entry.is_dir(follow_symlinks=False):
                        pending += [] if entry.name in NOT_LOOKED_INTO else [entry.path]
                    elif entry.inode() == status.st_ino and os.path.samefile(entry, path):
                        self.mounts.table[entry.path] = self.mounts.table[path]

    def _open_approved(self) -> None:
        limits, mounts = self._limits, self.mounts
        for named in (*limits.reads, *limits.writes):
            path = named.rstrip("/") or "/"
            own = self._folders.temp.inside(path) != path
            if own or os.path.realpath(path) != path or within(path, limits.state):
                continue
            if named in limits.writes:
                self._open_to_write(path, folder=named != path)
            elif path == TMP or within(self._home, path):
                if not limits.runs_code:
                    (mounts.open if path == TMP else mounts.show)(path)
            elif os.path.exists(path):
                mounts.show(path)
                if limits.runs_code:
                    self._outside |= self._search.below(path, _OUTSIDE_DEPTH * 2)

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
            self._outside |= self._search.below(path, _OUTSIDE_DEPTH * 2)

    def _make_way_in_temp(self) -> None:
        table = self.mounts.table
        for shared in [path for path, mount in table.items() if mount.kind == "own"]:
            below = (path[len(shared) + 1 :] for path in table if path.startswith(f"{shared}/"))
            for name in {path.partition("/")[0] for path in below}:
                self._folders.temp.make_way(shared, name)
                table.setdefault(f"{shared}/{name}", Mount("empty"))


@lru_cache(maxsize=4)
def _search_for(
    hidden: tuple[str, ...], frozen: tuple[str, ...], roots: tuple[str, ...], home: str
) -> Search:
    kinds: tuple[tuple[Kind, tuple[str, ...]], ...] = (("hidden", hidden), ("frozen", frozen))
    patterns = [
        (kind, pattern, start)
        for kind, texts in kinds
        for pattern in map(PathPattern, texts)
        for start in {os.path.realpath(pattern.start(root, home)) for root in roots}
    ]

    def by_policy(path: str) -> Kind | None:
        fitting = (kind for kind, p, start in patterns if p.covers(path, start, any_case=True))
        return next(fitting, None)

    return Search(by_policy if patterns else None)
