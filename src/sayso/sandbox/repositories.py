"""What a confined command may see and change of a git repository."""

import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from sayso.base.file_watch import stamp_of
from sayso.base.places import first_line, git_folder
from sayso.sandbox.programs import GIT_FETCHES_NOTHING, GIT_NO_MONITOR, find_git

# Each names programs for git to run, or another folder to take them from.
_STEERING = ("config", "config.worktree", "hooks", "commondir", "gitdir")
_PLAIN_SETTING = re.compile(
    r"core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|symlinks"
    r"|precomposeunicode)|extensions\.(objectformat|refstorage)|user\.(name|email)"
)


def own_git(
    folder: str, *arguments: str, data: bytes = b"", environ: dict[str, str] | None = None
) -> subprocess.CompletedProcess[bytes]:
    """Runs outside the sandbox, so it must start nothing that the repository names."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    return subprocess.run(
        [find_git(), *GIT_NO_MONITOR, *arguments],
        cwd=folder,
        input=data,
        capture_output=True,
        env=kept | GIT_FETCHES_NOTHING | (environ or {}),
        check=False,
    )


def common_folder(worktree: str) -> str:
    own = git_folder(worktree)
    return os.path.realpath(os.path.join(own, first_line(f"{own}/commondir")))


def repository_of(worktree: str) -> str | None:
    """Its common folder. Confined code can point a new `.git` anywhere, but cannot point back."""
    own, common = git_folder(worktree), common_folder(worktree)
    if common == f"{worktree}/.git":
        return common
    if os.path.dirname(own) == f"{common}/worktrees":
        back = os.path.realpath(os.path.join(own, first_line(f"{own}/gitdir")))
        return common if back == f"{worktree}/.git" else None
    is_submodule = own == common and _submodule_of(own, stamp_of(f"{own}/config")) == worktree
    return common if is_submodule else None


@lru_cache(maxsize=256)
def _submodule_of(folder: str, _: object) -> str:
    named = _said("/", "config", "--file", f"{folder}/config", "core.worktree")
    return named and os.path.realpath(os.path.join(folder, named.rstrip("\n")))


def git_folders(common: str) -> Iterator[str]:
    """The repository's own, each worktree's and each submodule's."""
    if os.path.exists(f"{common}/HEAD"):
        yield common
        below = [f"{common}/worktrees", f"{common}/modules"]
    else:
        below = [common]
    for folder in below:
        with suppress(OSError):
            for entry in list(os.scandir(folder)):
                if entry.is_dir(follow_symlinks=False):
                    yield from git_folders(entry.path)


def is_plain(folder: str) -> bool:
    """Whether it is as `git init` makes it: with no hook, remote or setting that runs anything."""
    if os.path.islink(folder) or not os.path.isfile(config := f"{folder}/config"):
        return False
    steering = {*filter(os.path.lexists, steering_paths(folder))}
    if steering - {config, f"{folder}/hooks"} or any(map(os.path.islink, steering)):
        return False
    for name in ("hooks", "remotes", "branches"):  # the last two are old ways to name a remote
        try:
            if not all(each.endswith(".sample") for each in os.listdir(f"{folder}/{name}")):
                return False
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:
            return False
    listed = own_git("/", "config", "--file", config, "--list", "--name-only")
    names = os.fsdecode(listed.stdout).splitlines()
    return not listed.returncode and all(map(_PLAIN_SETTING.fullmatch, names))


def steering_paths(common: str) -> list[str]:
    return [f"{folder}/{name}" for folder in git_folders(common) for name in _STEERING]


def hooks_and_settings(worktree: str) -> tuple[str, list[str]]:
    """The folder of the hooks, and the files that hooks or settings are really kept in."""
    common = common_folder(worktree)
    folder, files = _configured(worktree, stamp_of(f"{common}/config"))
    folder = folder or f"{common}/hooks"
    with suppress(OSError), os.scandir(folder) as hooks:
        return folder, [*files, *(os.path.realpath(h.path) for h in hooks if h.is_symlink())]
    return folder, files


def committed(worktree: str, files: list[str]) -> frozenset[str]:
    """Those whose text git holds already, so that hiding them would hide nothing."""
    stamps = tuple(map(stamp_of, [f"{git_folder(worktree)}/index", *files]))
    return _committed(worktree, tuple(files), stamps) if files else frozenset()


@lru_cache(maxsize=64)
def _committed(worktree: str, files: tuple[str, ...], _: object) -> frozenset[str]:
    listed = _said(worktree, "--literal-pathspecs", "ls-files", "-sz", "--", *files)
    rows = [row.partition("\t") for row in listed.split("\0") if row.startswith("100")]
    names = [name for _, _, name in rows]
    hashes = _said(worktree, "hash-object", "--no-filters", "--", *names).split()
    same = (row[2] for row, now in zip(rows, hashes, strict=False) if row[0].split()[1] == now)
    return frozenset(f"{worktree}/{name}" for name in same)


@lru_cache(maxsize=64)
def _configured(worktree: str, _: object) -> tuple[str, list[str]]:
    fields = _said(worktree, "config", "--list", "--show-origin", "-z").split("\0")
    hooks, files = "", []
    for origin, setting in zip(fields[::2], fields[1::2], strict=False):
        name, _, value = setting.partition("\n")
        if name == "core.hookspath":
            hooks = os.path.realpath(os.path.join(worktree, os.path.expanduser(value)))
        elif name.startswith("include") and name.endswith(".path"):
            beside = os.path.dirname(os.path.join(worktree, origin.removeprefix("file:")))
            files.append(os.path.realpath(os.path.join(beside, os.path.expanduser(value))))
    return hooks, files


def _said(folder: str, *arguments: str) -> str:
    return os.fsdecode(own_git(folder, *arguments).stdout)
