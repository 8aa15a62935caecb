"""Follows the files that a run made, for `cleanup: own-files`."""

import hashlib
import os

from sayso.base.places import worktree_of
from sayso.base.terms import Access
from sayso.core.case import Case
from sayso.core.splitting import may_move_files
from sayso.gate.machine import git
from sayso.gate.project import Project

_LARGEST_FOLLOWED = 50_000_000


def note_writes(project: Project, case: Case, decision_id: str) -> None:
    """Before an allowed call runs. A file stays the run's only while no other hand touches it."""
    activity, run = project.store.activity, case.run.id
    files = [part.file for part in case.parts if part.file and part.file.changes]
    moves = any(may_move_files(part.command) for part in case.parts if part.command)
    moves |= not case.operation.command and any(f.use.access is Access.DELETE for f in files)
    # Looked up first: a second write of one path in this call must not see the first.
    own = {
        file.path: not os.path.lexists(file.path)
        or _digest(file.path) == (activity.made_digest(project.name, file.path, run) or "")
        for file in files
    }
    content = (case.args or {}).get("content")
    expected = hashlib.sha256(content.encode()).hexdigest() if type(content) is str else None
    for file in files:
        if own[file.path] and file.use.access is Access.WRITE and not (moves or file.use.tree):
            activity.make_file(project.name, file.path, run, decision_id, expected)
        elif file.use.access is Access.WRITE:
            activity.forget_file(project.name, file.path)


def note_result(project: Project, run: str, decision_id: str) -> None:
    """After it ran: what is in the file now is what the run left there."""
    activity = project.store.activity
    for path in activity.made_by(project.name, run, decision_id):
        activity.make_file(project.name, path, run, "", _digest(path))


def is_unchanged_and_untracked(path: str, digest: str) -> bool:
    folder, name = os.path.split(path)
    if _digest(path) != digest:
        return False
    return worktree_of(folder) is None or git(folder, "ls-files", "--", name) == ""


def _digest(path: str) -> str | None:
    try:
        if os.path.islink(path) or not os.path.isfile(path):
            return None
        if os.path.getsize(path) > _LARGEST_FOLLOWED:
            return None
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None
