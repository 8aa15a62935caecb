"""Follows the files that a run made: for `cleanup: own-files`, and as its scratch space."""

import hashlib
import os
from collections.abc import Callable

from sayso.base.places import worktree_of
from sayso.base.terms import Access
from sayso.core.call import RunState
from sayso.core.case import Case
from sayso.core.facts import Machine
from sayso.core.splitting import may_move_files
from sayso.gate.engine import own_places
from sayso.gate.git_queries import git
from sayso.gate.project import Project

_LARGEST_FOLLOWED = 50_000_000


def prepare_writes(project: Project, case: Case) -> Callable[[str], None] | None:
    """Before a call runs. What it returns takes the decision's id, and only writes rows."""
    for part in case.parts:
        if part.file:
            break
    else:
        return None
    local = case.facts.machine is project.machine
    digests = _digests_before(project, case) if local and case.policy.cleans_own_files else {}
    marks = own_places.marks_before(case, local) if case.run.stored else {}
    if not (digests or marks):
        return None

    def write(decision_id: str) -> None:
        activity = project.store.activity
        for path, (own, expected) in digests.items():
            if own:
                activity.make_file(project.name, path, case.run.id, decision_id, expected)
            else:
                activity.forget_file(project.name, path)
        # No result is looked for on a caller's machine, since this one's disk says nothing of it.
        _write_marks(project, case.run.top, decision_id if local else "", marks)

    return write


def prepare_result(project: Project, run: str, decision_id: str) -> Callable[[], None] | None:
    """After it ran: what is there now is what the run left. What it returns only writes rows."""
    activity = project.store.activity
    rows = activity.made_by(project.name, decision_id) if decision_id else []
    if not rows:
        return None
    digests, marks = {}, []
    for path, maker, digest in rows:
        if digest and own_places.is_mark(digest):
            marks.append((maker, own_places.marks_after(path, digest)))
        elif maker == run:
            digests[path] = _digest(path)

    def write() -> None:
        for path, digest in digests.items():
            activity.make_file(project.name, path, run, "", digest)
        for maker, found in marks:
            _write_marks(project, maker, "", found)

    return write


def held_as(project: Project, run: RunState, path: str, machine: Machine) -> str:
    mark = project.store.activity.made_digest(project.name, path, run.top)
    return own_places.held_as(path, mark, on_this_machine=machine is project.machine)


def _write_marks(project: Project, run: str, decision_id: str, marks: own_places.Marks) -> None:
    for path, mark in marks.items():
        if mark is None:
            project.store.activity.forget_file(project.name, path)
        else:
            project.store.activity.make_file(project.name, path, run, decision_id, mark)


def _digests_before(project: Project, case: Case) -> dict[str, tuple[bool, str | None]]:
    """For each file written: whether it stays the run's, and its digest if that can be foretold.

    A file stays the run's only while no other hand touches it.
    """
    activity, run = project.store.activity, case.run.id
    files = [part.file for part in case.parts if part.file and part.file.changes]
    moves = any(may_move_files(part.command) for part in case.parts if part.command)
    moves |= not case.operation.command and any(f.use.access is Access.DELETE for f in files)
    content = (case.args or {}).get("content")
    expected = hashlib.sha256(content.encode()).hexdigest() if type(content) is str else None

    def is_own(path: str) -> bool:
        left = activity.made_digest(project.name, path, run) or ""
        return not os.path.lexists(path) or _digest(path) == left

    return {
        file.path: (not (moves or file.use.tree) and is_own(file.path), expected)
        for file in files
        if file.use.access is Access.WRITE and not file.scratch
    }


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
