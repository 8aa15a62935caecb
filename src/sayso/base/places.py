"""Where the state, the policy and the project are."""

import os
from collections.abc import Iterator

from sayso.base.errors import InputError

POLICY_NAME = "sayso.yaml"


def state_folder(home: str | os.PathLike[str] | None = None) -> str:
    chosen = home or os.environ.get("SAYSO_HOME")
    if not chosen:
        import platformdirs

        chosen = platformdirs.user_state_dir("sayso")
    return os.path.realpath(os.path.expanduser(chosen))


def upward(folder: str) -> Iterator[str]:
    while True:
        yield folder
        if (parent := os.path.dirname(folder)) == folder:
            return
        folder = parent


def nearest_policy(folder: str) -> str | None:
    paths = (os.path.join(above, POLICY_NAME) for above in upward(folder))
    return next(filter(os.path.lexists, paths), None)


def find_policy(named: str | os.PathLike[str] | None = None) -> str:
    path = named or os.environ.get("SAYSO_POLICY") or nearest_policy(os.getcwd())
    if not path:
        raise InputError(
            f"there is no {POLICY_NAME} in this folder or above it",
            "run `sayso init`, or name one with --policy",
        )
    folder, name = os.path.split(os.path.abspath(os.path.expanduser(path)))
    return os.path.join(os.path.realpath(folder), name)


def worktree_of(folder: str) -> str | None:
    tops = (above for above in upward(folder) if os.path.exists(os.path.join(above, ".git")))
    return next(tops, None)


def git_folder(worktree: str) -> str:
    """The folder that holds this worktree's HEAD."""
    entry = os.path.join(worktree, ".git")
    pointer = first_line(entry)
    if not pointer.startswith("gitdir: "):
        return entry
    return os.path.realpath(os.path.join(worktree, pointer.removeprefix("gitdir: ")))


def main_worktree(worktree: str) -> str:
    """The same folder for every worktree of a repository."""
    own = git_folder(worktree)
    common, back = (first_line(os.path.join(own, name)) for name in ("commondir", "gitdir"))
    # Any folder can claim to be a worktree; only the repository's own link back proves it.
    if not common or os.path.realpath(os.path.join(own, back)) != os.path.join(worktree, ".git"):
        return worktree
    shared = os.path.realpath(os.path.join(own, common))
    return os.path.dirname(shared) if os.path.basename(shared) == ".git" else shared


def worktrees_of(folder: str) -> list[str]:
    """The top of each worktree of the repository around `folder`, its own first."""
    if not (own := worktree_of(folder)):
        return []
    main = main_worktree(own)
    has_files = os.path.isdir(os.path.join(main, ".git"))
    records = os.path.join(main, ".git" if has_files else "", "worktrees")
    tops = [own, main] if has_files else [own]
    for name in sorted(os.listdir(records)) if os.path.isdir(records) else ():
        record = os.path.join(records, name)
        entry = os.path.realpath(os.path.join(record, first_line(f"{record}/gitdir")))
        if git_folder(top := os.path.dirname(entry)) == record:
            tops.append(top)
    return list(dict.fromkeys(tops))


def project_of(folder: str) -> str:
    """The name of the project whose policy lies in `folder`."""
    worktree = worktree_of(folder)
    return _moved(folder, worktree, main_worktree(worktree)) if worktree else folder


def root_for(policy_folder: str, start: str) -> str:
    """What "inside the project" means for a run that starts in `start`."""
    theirs, ours = worktree_of(policy_folder), worktree_of(start)
    if theirs and ours and main_worktree(theirs) == main_worktree(ours):
        return _moved(policy_folder, theirs, ours)
    return policy_folder


def first_line(path: str) -> str:
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.readline(4096).strip()
    except OSError:
        return ""


def _moved(folder: str, old_top: str, new_top: str) -> str:
    return os.path.normpath(os.path.join(new_top, os.path.relpath(folder, old_top)))
