"""Snapshots of the workspace, kept by git's plumbing with an index and objects of Sayso's own."""

import fcntl
import os
import stat
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

import msgspec
from msgspec import Struct

from sayso.base.places import upward, worktree_of
from sayso.core.sensitive_files import NOT_LOOKED_INTO, is_secret_path
from sayso.sandbox.caches import project_key, remove_tree
from sayso.sandbox.programs import SandboxError
from sayso.sandbox.repositories import common_folder, own_git

MOST_KEPT = 200
KEPT_DAYS = 7
LARGEST_FILE = 50 << 20
MOST_NEW_BYTES = 4 << 30
EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"  # which every git knows

_TIDY_EVERY = 50
_CONFIG = """\
[core]
\trepositoryformatversion = 0
\tfilemode = true
\tsymlinks = true
\tautocrlf = false
\tignorecase = false
\tlooseCompression = 1
\tfsync = none
\thooksPath = /dev/null
\tsparseCheckout = false
\tsplitIndex = false
[index]
\tskipHash = true
"""
_AS_THEY_ARE = "* -text -filter -ident -working-tree-encoding\n"

Trees = dict[str, str]
"""For each folder of the workspace and each repository nested in it, the id of a git tree."""


class Snapshot(Struct):
    id: str
    """Of the decision that it was taken for."""
    time: float
    summary: str
    trees: Trees
    changed: bool | None = None
    """Whether the command changed anything; None while that is not known."""
    after: Trees = {}
    """As the command left them, if it changed anything."""


class Snapshots:
    def __init__(self, state: str, root: str) -> None:
        self._state = state
        self._all = f"{state}/sandbox/snapshots"
        self._folder = f"{self._all}/{project_key(root)}"

    def exist(self) -> bool:
        return os.path.exists(f"{self._folder}/log")

    def take(self, id: str, summary: str, folders: Iterable[str]) -> Snapshot:
        with self.locked():
            taken = Snapshot(id, time.time(), summary, self.trees(folders))
            self.append(taken)
        return taken

    def note_outcome(self, id: str) -> None:
        """Nobody waits for this, so it also lets go of what is too old."""
        with self.locked():
            kept = self.kept()
            if taken := next((each for each in reversed(kept) if each.id == id), None):
                after = self.trees(taken.trees)
                taken.changed = after != taken.trees
                taken.after = after if taken.changed else {}
                self.append(taken)
            changing = sum(each.changed is not False for each in kept)
            full = changing > MOST_KEPT + _TIDY_EVERY or len(kept) > 5 * MOST_KEPT
            if full or (kept and _is_old(kept[0].time + 86400)):
                self._tidy(kept)
            self._forget_other_projects()

    def kept(self) -> list[Snapshot]:
        """The oldest first."""
        found: dict[tuple[str, float], Snapshot] = {}
        with suppress(FileNotFoundError), open(f"{self._folder}/log", "rb") as file:
            for line in file:
                with suppress(msgspec.DecodeError):  # a line that a crash cut short
                    each = msgspec.json.decode(line, type=Snapshot)
                    found[each.id, each.time] = each
        return [*found.values()]

    def trees(self, folders: Iterable[str]) -> Trees:
        """The files as they are now. Call it under the lock."""
        trees: Trees = {}
        pending = [*folders]
        for folder in pending:
            if folder not in trees and os.path.realpath(folder) == folder and os.path.isdir(folder):
                trees[folder], nested = self._tree(folder)
                pending += nested
        return trees

    def differences(self, one: str, other: str) -> dict[str, str]:
        """Each name in which two trees differ, with git's letter for how."""
        compare = ("diff-tree", "-r", "-z", "--no-renames", "--name-status", one, other)
        fields = os.fsdecode(self.git("/", *compare)).split("\0")
        return dict(zip(fields[1::2], fields[::2], strict=False))

    def git(self, folder: str, *arguments: str, data: bytes = b"", index: str = "") -> bytes:
        environ = {
            "GIT_DIR": self._folder,
            "GIT_WORK_TREE": folder,
            "GIT_INDEX_FILE": f"{self._folder}/index-{index or project_key(folder)}",
        }
        done = own_git(folder, *arguments, data=data, environ=environ)
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip()[-300:]
            raise SandboxError(f"the snapshot of {folder} failed: {said}")
        return done.stdout

    @contextmanager
    def locked(self) -> Iterator[None]:
        if not os.path.exists(f"{self._folder}/HEAD"):
            for name in ("objects", "refs", "info"):
                os.makedirs(f"{self._folder}/{name}", exist_ok=True)
            files = {"config": _CONFIG, "info/attributes": _AS_THEY_ARE, "HEAD": "ref: refs/none\n"}
            for name, text in files.items():
                with open(f"{self._folder}/{name}", "w") as file:
                    file.write(text)
        with open(f"{self._folder}/lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def _tree(self, folder: str) -> tuple[str, list[str]]:
        memo = f"{self._folder}/tree-{project_key(folder)}"
        with suppress(FileNotFoundError):  # left by a git that was killed
            os.unlink(f"{self._folder}/index-{project_key(folder)}.lock")
        names = names_in(self.git(folder, "ls-files", "-zmo", *ignoring(folder)))
        if not os.path.exists(memo):  # git does not ignore what it tracks
            names += names_in(own_git(folder, "ls-files", "-zci", "--exclude-standard").stdout)
        names = [name for name in names if not f"{folder}/{name}".startswith(f"{self._state}/")]
        nested = [f"{folder}/{name[:-1]}" for name in names if name.endswith("/")]
        files = [name for name in names if not (name.endswith("/") or is_secret_path(f"/{name}"))]
        covered = [name for name in files if _is_covered(f"{folder}/{name}")]
        if sum(_size(f"{folder}/{name}") for name in covered) > MOST_NEW_BYTES:
            raise SandboxError(
                f"{folder} has over {MOST_NEW_BYTES >> 30} GB of new files to take a snapshot of. "
                "List the folders that hold data in .gitignore"
            )
        gone = [*{*files}.difference(covered)]
        if not files and os.path.exists(memo):
            with open(memo) as file:
                return file.read(), nested
        with suppress(FileNotFoundError):
            os.unlink(memo)
        self._update(folder, gone, "--force-remove")
        try:
            self._update(folder, covered, "--add", "--remove", "--replace")
        except SandboxError:  # a running server may have changed a file as it was read
            covered = [name for name in covered if _is_covered(f"{folder}/{name}")]
            self._update(folder, covered, "--add", "--remove", "--replace")
        tree = self.git(folder, "write-tree").decode().strip()
        with open(memo, "w") as file:
            file.write(tree)
        return tree, nested

    def _update(self, folder: str, names: list[str], *options: str) -> None:
        if names:
            data = b"".join(os.fsencode(name) + b"\0" for name in names)
            self.git(folder, "update-index", *options, "-z", "--stdin", data=data)

    def append(self, snapshot: Snapshot) -> None:
        with open(f"{self._folder}/log", "ab") as file:
            file.write(b"\n" + msgspec.json.encode(snapshot))

    def _tidy(self, kept: list[Snapshot]) -> None:
        kept = [each for each in kept if each.changed is not False and not _is_old(each.time)]
        kept = kept[-MOST_KEPT:]
        with open(f"{self._folder}/log.new", "wb") as file:
            file.write(b"\n".join(map(msgspec.json.encode, kept)))
        os.replace(f"{self._folder}/log.new", f"{self._folder}/log")
        trees = {tree for each in kept for tree in (*each.trees.values(), *each.after.values())}
        for name in os.listdir(self._folder):
            if name.startswith("tree-"):
                with open(f"{self._folder}/{name}") as memo:
                    trees.add(memo.read())
        self.git("/", "prune", "--expire=now", *trees)

    def _forget_other_projects(self) -> None:
        for name in os.listdir(self._all):
            with suppress(OSError):
                if _is_old(os.stat(f"{self._all}/{name}/lock").st_mtime):
                    remove_tree(f"{self._all}/{name}")


def ignoring(folder: str) -> list[str]:
    """Options that make `ls-files` ignore what the project's own repository does."""
    if not (top := worktree_of(folder)):
        return ["--exclude-standard", *(f"--exclude={name}" for name in NOT_LOOKED_INTO)]
    above = [each for each in upward(folder) if each != folder and len(each) >= len(top)]
    lists = [f"{common_folder(top)}/info/exclude", *(f"{each}/.gitignore" for each in above[::-1])]
    return ["--exclude-standard", *(f"--exclude-from={f}" for f in lists if os.path.isfile(f))]


def names_in(listed: bytes) -> list[str]:
    return [*dict.fromkeys(os.fsdecode(listed).split("\0")[:-1])]


def _is_covered(path: str) -> bool:
    try:
        status = os.lstat(path)
    except OSError:
        return False
    if os.path.realpath(folder := os.path.dirname(path)) != folder:
        return False
    small = stat.S_ISREG(status.st_mode) and status.st_size <= LARGEST_FILE
    return stat.S_ISLNK(status.st_mode) or (small and os.access(path, os.R_OK))


def _size(path: str) -> int:
    with suppress(OSError):
        return os.lstat(path).st_size
    return 0


def _is_old(moment: float) -> bool:
    return time.time() - moment > KEPT_DAYS * 86400
