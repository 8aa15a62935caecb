"""The machine that this process runs on, as the decision may see it."""

import os
import re
import time
import unicodedata
from functools import lru_cache

from sayso.base.places import first_line, git_folder, worktree_of, worktrees_of
from sayso.gate.folder_index import FolderIndex
from sayso.gate.git_queries import git, is_as_in_index
from sayso.gate.named_files import named_below
from sayso.gate.network_settings import network_setting
from sayso.shell.limits import MAX_SCRIPT

_MOST_LINKS = 40
_MOST_SHOWN_BYTES = 2_000_000
_HOSTS = (
    (".claude", "CLAUDE_CONFIG_DIR", ("settings.json", "settings.local.json", "sayso")),
    (".codex", "CODEX_HOME", ("hooks.json", "config.toml", "sayso")),
    # Its variable stands for a whole home.
    ("", "GEMINI_CLI_HOME", (".gemini/settings.json", ".gemini/sayso", ".gemini/policies")),
)
_INDEX = FolderIndex()


class LocalMachine:
    def __init__(self, state_folder: str) -> None:
        self._state_folder = state_folder
        self._guarded: tuple[str, float, list[str]] = ("", 0.0, [])

    def cwd(self) -> str:
        return os.getcwd()

    def user_home(self) -> str:
        return os.path.expanduser("~")

    def state_folder(self) -> str:
        return self._state_folder

    def resolve(self, path: str, settled: str = "") -> str:
        skips = path.startswith(f"{settled}/") and not settled.startswith("/proc")
        resolved, links = settled if skips else "", 0
        names = path[len(resolved) :].split("/")[::-1]
        while names:
            name = names.pop()
            if name == "..":
                resolved = resolved.rpartition("/")[0]
            elif name not in ("", "."):
                here = f"{resolved}/{name if name.isascii() else self._spelled(resolved, name)}"
                if here in ("/proc/self", "/proc/thread-self"):
                    return _within_process(here, names[::-1])
                if not (link := _link(here)):
                    resolved = here
                    continue
                if (links := links + 1) > _MOST_LINKS:
                    raise OSError(f"too many levels of symbolic links in {path}")
                names += link.split("/")[::-1]
                resolved = "" if link.startswith("/") else resolved
        return resolved or "/"

    def exists(self, path: str) -> bool:
        return os.path.lexists(path)

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(path)

    def same_file(self, one: str, other: str) -> bool:
        return os.path.exists(one) and os.path.exists(other) and os.path.samefile(one, other)

    def entries(self, folder: str) -> list[str]:
        try:
            return sorted(os.listdir(folder))
        except OSError:
            return []

    def secrets_below(self, folder: str) -> list[str]:
        return _INDEX.look_below(folder).secrets

    def links_below(self, folder: str) -> list[str]:
        return _INDEX.look_below(folder).links

    def named_below(self, folder: str, *globs: str) -> list[str]:
        return named_below(folder, globs)

    def is_searched_whole(self, folder: str) -> bool:
        return _INDEX.was_whole(folder)

    def holds(self, path: str, case: str, *texts: str) -> bool:
        if (whole := self.contents(path)) is None:
            return True
        whole = whole.replace("\0", "")  # ripgrep reads UTF-16 too
        if case != "exact":
            whole, texts = whole.casefold(), tuple(text.casefold() for text in texts)
        return any(text in whole for text in texts)

    def is_ignored(self, path: str) -> bool:
        folder, name = os.path.split(path)
        return bool(git(folder, "ls-files", "-o", "-i", "--exclude-standard", "--", name))

    def is_restorable(self, path: str) -> bool:
        if not os.path.isdir(path) and not (os.path.isfile(path) and os.path.getsize(path)):
            return True
        return is_as_in_index(self.resolve(path))

    def is_all_ignored(self, path: str, *names: str) -> bool:
        if not (top := worktree_of(path)):
            return False
        start = re.sub(r"([*?[\\])", r"\\\1", os.path.relpath(path, top))
        globs = [f"{start}/**/{name}".removeprefix("./") for name in names] or [start]
        specs = [f":(glob,icase){glob}{below}" for glob in globs for below in ("", "/**")]
        listing = ("ls-files", "--cached", "--others", "--exclude-standard", "--", *specs)
        return git(top, "--no-literal-pathspecs", *listing) == ""

    def script(self, path: str) -> str | None:
        small = os.path.isfile(path) and os.path.getsize(path) <= MAX_SCRIPT
        return self.contents(path) if small else None

    def tmpdir(self) -> str:
        return os.getenv("TMPDIR", "")

    def worktrees(self, folder: str) -> list[str]:
        return worktrees_of(folder)

    def branch(self, folder: str) -> str | None:
        worktree = worktree_of(self.resolve(folder))
        head = first_line(f"{git_folder(worktree)}/HEAD") if worktree else ""
        if head == "ref: refs/heads/.invalid":  # a repository that keeps its refs in a table
            return git(folder, "symbolic-ref", "--short", "-q", "HEAD") or None
        return (
            head.removeprefix("ref: refs/heads/") if head.startswith("ref: refs/heads/") else None
        )

    def push_branch(self, folder: str, branch: str) -> str:
        listed = git(folder, "config", "--get-regexp", r"^(push\.default|branch\..*\.merge)$")
        settings = dict(re.findall(r"^(\S+) (.*)$", listed or "", re.MULTILINE))
        if settings.get("push.default") in ("upstream", "tracking"):
            return str(settings.get(f"branch.{branch}.merge", branch)).removeprefix("refs/heads/")
        return branch

    def network_setting(self, kind: str, *of: str) -> list[str]:
        return network_setting(os.environ, git, kind, *of)

    def guarded_paths(self, root: str) -> list[str]:
        known_root, until, paths = self._guarded
        if known_root != root or time.monotonic() > until:
            paths = list(dict.fromkeys(map(self.resolve, self._settings_files(root))))
            if "site-packages" in (code := os.path.dirname(os.path.dirname(__file__))):
                paths.append(self.resolve(code))
            # Kept briefly: relinking one of them is itself a guarded write.
            self._guarded = root, time.monotonic() + 1, paths
        return paths

    def contents(self, path: str) -> str | None:
        """A file's text, for showing a diff."""
        if not os.path.isfile(path) or os.path.getsize(path) > _MOST_SHOWN_BYTES:
            return None
        try:
            with open(path, encoding="utf-8", errors="replace", newline="") as file:
                return file.read()
        except OSError:
            return None

    def stamp(self, path: str) -> str:
        return file_stamp(path)

    def _settings_files(self, root: str) -> list[str]:
        return [
            f"{folder}/{name}"
            for usual, variable, names in _HOSTS
            for folder in (f"{self.user_home()}/{usual}", f"{root}/{usual}", os.getenv(variable))
            for name in names
            if folder
        ]

    def _spelled(self, folder: str, name: str) -> str:
        """Some tools open the entry whose name is equivalent in Unicode, and it may be a link."""
        if os.path.lexists(f"{folder}/{name}"):
            return name
        try:
            status = os.stat(folder or "/")
        except OSError:
            return name
        spellings = _spellings(folder or "/", (status.st_ino, status.st_ctime_ns))
        return spellings.get(unicodedata.normalize("NFC", name), name)


@lru_cache(maxsize=64)
def _spellings(folder: str, _stamp: tuple[int, int]) -> dict[str, str]:
    """The entries by their composed names. Kept, since one call may name thousands of files."""
    try:
        names = [name for name in os.listdir(folder) if not name.isascii()]
    except OSError:
        return {}
    return {unicodedata.normalize("NFC", name): name for name in names}


def file_stamp(path: str) -> str:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return ""
    return f"{status.st_size} {status.st_ino} {status.st_ctime_ns}"


def _within_process(folder: str, names: list[str]) -> str:
    """Where these links lead in this process says nothing about the tool's."""
    if {"..", "cwd", "root"}.intersection(names):
        raise OSError(f"a path through {folder} cannot be followed from outside the process")
    return "/".join([folder, *(name for name in names if name not in ("", "."))])


def _link(path: str) -> str | None:
    try:
        return os.readlink(path)
    except OSError:
        return None
