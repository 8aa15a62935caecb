"""Follows the places that a run makes outside its project: scratch space, and worktrees.

Each is a row among the run's made files, whose digest is a mark:

| Mark | Means |
| --- | --- |
| `scratch`, `worktree` | an allowed call makes it |
| `scratch DEVICE:INODE` | that call has run, and this is what it left |
| `scratch?`, `worktree?` | a call may make it, which only its result can show |
| `download` | a call downloads that file |
| `made-up COUNT/A/B` | a call makes up so many names like this one; A and B were there before |
"""

import os
import re

from sayso.base.places import main_worktree
from sayso.base.terms import Access, Risk
from sayso.core.case import Case
from sayso.core.parts import Part
from sayso.core.workspace import DOWNLOAD
from sayso.shell.evaluate.values import ANY_NAME, names_fitting

Marks = dict[str, str | None]
"""By path. None forgets the place."""


def is_mark(digest: str | None) -> bool:
    return digest is not None and digest.startswith(("scratch", "worktree", "made-up", "download"))


def held_as(path: str, mark: str | None, *, on_this_machine: bool) -> str:
    kind, _, identity = (mark or "").partition(" ")
    if kind not in ("scratch", "worktree", "download"):
        return ""
    if kind == "scratch" and on_this_machine and os.path.lexists(path):
        found = _identity(path)
        return kind if found and identity in ("", found) else ""
    return kind


def marks_before(case: Case, on_this_machine: bool) -> Marks:
    """For a call that is allowed, or that a host's dialog may allow."""
    marks: Marks = {}
    made_up: dict[str, set[str]] = {}
    sure = "" if case.decision.allowed else "?"
    for part in case.parts:
        if part.file and part.file.use.downloaded:
            marks[DOWNLOAD + part.file.path] = "download"
        if (file := part.file) is None or (file.inside and not file.use.tree):
            continue
        if _adds_worktree(part):
            if file.path not in case.facts.machine.worktrees(case.run.root):
                marks[file.path] = f"worktree{sure}"
        elif file.scratch and marks.get(file.scratch, "") is not None:
            top, held = file.scratch, case.facts.held_as(file.scratch)
            if file.concerns and file.use.moved_from:
                marks[top] = None  # it may now hold the only copy of something
            elif ANY_NAME in top:
                made_up.setdefault(re.sub(f"{ANY_NAME}+", ANY_NAME, top), set()).add(top)
            elif file.use.access is Access.WRITE or (held and _may_make(part)):
                marks.setdefault(top, f"scratch{'' if held else sure}")
            elif _may_make(part):
                marks.setdefault(top, "scratch?")
    for pattern, tops in made_up.items() if on_this_machine else ():
        marks[pattern] = "/".join([f"made-up {len(tops)}", *_fitting(pattern)])
    return marks


def marks_after(path: str, mark: str) -> Marks:
    """What the call really left at a place that it was to make."""
    kind, _, details = mark.partition(" ")
    if kind.startswith("worktree"):
        return {path: "worktree" if main_worktree(path) != path else None}
    if kind == "download":
        return {path: mark}
    made = [path]
    if kind == "made-up":
        count, *before = details.split("/")
        new = set(_fitting(path)).difference(before)
        # If more have turned up than the call makes, some are another's, so none is taken.
        made = [f"{os.path.dirname(path)}/{name}" for name in new if len(new) <= int(count)]
    identities = ((each, _identity(each)) for each in made)
    return {path: None} | {each: f"scratch {found}" for each, found in identities if found}


def _fitting(pattern: str) -> list[str]:
    folder, name = os.path.split(pattern)
    return names_fitting(name, os.listdir(folder)) if os.path.isdir(folder) else []


def _adds_worktree(part: Part) -> bool:
    if not (part.command and part.file and part.file.use.tree and part.file.changes):
        return False
    return any(words[:3] == ("git", "worktree", "add") for words in part.command.plain)


def _may_make(part: Part) -> bool:
    """A program that is not a mere reader may make, or replace, any path that it is given."""
    changes = part.file is not None and part.file.changes
    return changes or (part.owner is not None and part.owner.risk is not Risk.READ)


def _identity(path: str) -> str | None:
    try:
        status = os.lstat(path)
    except OSError:
        return None
    return f"{status.st_dev}:{status.st_ino}" if status.st_uid == os.getuid() else None
