"""A confined command's view of the files: the layout, with all that is sensitive covered."""

import os
import sys
from contextlib import suppress
from functools import cache

from sayso.base.places import state_folder, worktree_of
from sayso.core.confinement import Confinement
from sayso.core.sensitive_files import NOT_LOOKED_INTO
from sayso.policy.patterns import within
from sayso.sandbox import repositories
from sayso.sandbox.harmless import harmless_form
from sayso.sandbox.layout import Layout, RunFolders
from sayso.sandbox.mounts import Mount, real
from sayso.sandbox.programs import SandboxError
from sayso.sandbox.search import Kind

_HOST_FOLDERS = (".claude", ".codex", ".gemini", ".cursor")
_usual_state_folder = cache(state_folder)


class View:
    def __init__(self, limits: Confinement, folders: RunFolders, environ: dict[str, str]) -> None:
        self._limits, self._folders = limits, folders
        layout = Layout(limits, folders, environ)
        self._search, self._outside, self.mounts = layout.search, layout.outside, layout.mounts
        self.found = {p: kind for p, kind in self.look().items() if p not in folders.by_products}
        for root in limits.workspace:
            if self.found.get(root) == "shut":  # any other such folder is hidden
                raise SandboxError(f"{root} cannot be searched for secrets; `chmod u+rx` it")
        self.absent: list[str] = []
        """Guarded paths that cannot be held in place, and must not appear."""

        self._guard_settings()
        self._guard_found()
        self._guard_repositories()
        self._show_allowed_secrets()
        layout.open_approved()  # again, for what lies in a folder that is covered now
        for state in (limits.state, _usual_state_folder()):
            self.mounts.hide(state)
        layout.finish()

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

    def _guard_settings(self) -> None:
        limits, mounts = self._limits, self.mounts
        for root in limits.workspace:
            for name in _HOST_FOLDERS:
                self._hold_folder(f"{root}/{name}")
        for path in limits.guarded:
            if os.path.exists(path):
                mounts.freeze(path)
            elif mounts.access(path) == "write" and os.path.dirname(path) not in limits.workspace:
                self._hold_folder(os.path.dirname(path))
        # Sayso's libraries are as much its code. An install has to write there, though.
        prefix = real(sys.prefix)
        if limits.level == "offline" and prefix not in limits.workspace:
            mounts.freeze(prefix)

    def _hold_folder(self, folder: str) -> None:
        if self.mounts.access(folder := real(folder)) == "write":
            if self._limits.runs_code:
                self._folders.placeholders.keep(folder)
            self.mounts.freeze(folder)

    def _guard_repositories(self) -> None:
        limits, mounts = self._limits, self.mounts
        own = {top for root in limits.workspace if (top := worktree_of(root))}
        nested = {os.path.dirname(p) for p, kind in self.found.items() if kind == "repository"}
        for top in sorted(own | nested):
            if top not in own and self.is_approved(f"{top}/.git", to_write=True):
                continue
            mounts.freeze(real(f"{top}/.git"))
            if top not in own and limits.git != "writes":
                continue
            if (common := repositories.repository_of(top)) is None:
                continue
            mounts.show(common)
            mounts.freeze(common)
            hooks, files = repositories.hooks_and_settings(top)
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
                self.mounts.freeze(real(path))
            else:
                self.absent.append(path)

    def _guard_found(self) -> None:
        limits, mounts = self._limits, self.mounts
        shown = self._committed_secrets() if limits.git else set()
        for name, kind in (self._outside | self.found).items():
            if kind == "link" or (kind == "repository" and name in self.found):
                continue
            if (path := real(name)) != name and name in self.found:
                mounts.kept_in_place.append(name)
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

    def _committed_secrets(self) -> set[str]:
        """Git would take a hidden file for a changed one."""
        secrets = [path for path, kind in self.found.items() if kind == "secret"]
        committed: set[str] = set()
        for top in filter(None, map(worktree_of, self._limits.workspace)):
            committed |= repositories.committed(top, [p for p in secrets if within(p, top)])
        return committed

    def _show_allowed_secrets(self) -> None:
        """Also one that lies in a secret folder, such as ~/.aws/config."""
        for path in self._limits.secrets:
            if path.startswith("/") and real(path) == path:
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
