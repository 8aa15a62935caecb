"""Judges one file access: where it really leads, and what is sensitive about that."""

import posixpath
import unicodedata

from sayso.base.terms import Access, Risk
from sayso.core.case import Case
from sayso.core.parts import File
from sayso.core.sensitive_files import is_env_file, is_secret_path, makes_tools_run_code
from sayso.policy.patterns import PathPattern, folded, within
from sayso.shell.parts import FileUse


def judge_file(case: Case, use: FileUse, *, may_be_own: bool) -> File:
    machine, policy = case.facts.machine, case.policy
    folder, name = posixpath.split(use.path)
    path = _composed(machine.resolve(use.path))
    written_as, names = path, {folded(path)}
    if path != use.path:  # most paths hold no link, and need no second look
        if name not in ("", ".", ".."):
            written_as = _composed(posixpath.join(machine.resolve(folder), name))
        names |= {folded(written_as), folded(posixpath.normpath(use.path))}
    changes = use.access in (Access.WRITE, Access.DELETE)
    # A change can fall on the link or on what it leads to, so both count.
    places = {path, written_as} if changes else {path}

    inside = all(is_inside(case, place) for place in places)
    scratch = bool(policy.scratch) and all(_is_scratch(case, place) for place in places)
    env = any(map(is_env_file, names)) and not machine.is_folder(path)
    secret = env or any(map(is_secret_path, names))

    concerns = []
    if not (inside or scratch or (not changes and _listed(case, policy.readable, path))):
        concerns.append("it is outside the project")
    if secret and use.access is not Access.LIST:
        concerns.append("it holds secrets")
    if changes and any(map(makes_tools_run_code, names)):
        concerns.append("it makes tools run code")
    if use.tree and use.access is not Access.LIST and within(machine.state_folder(), path):
        concerns.append("Sayso's own state lies below it")

    loses = use.access is Access.DELETE and not scratch
    if not changes:
        risk = Risk.READ
    elif env or (loses and not (may_be_own and _is_own(case, use, places))):
        risk = Risk.DESTRUCTIVE
    elif use.tree and within(_composed(case.run.root), path):
        risk = Risk.EXECUTE  # it can replace the project's hooks, which is more than an edit
    else:
        risk = Risk.WRITE
    return File(path, written_as, use, inside, risk, tuple(concerns), secret, env and changes)


def is_inside(case: Case, path: str) -> bool:
    root = _composed(case.run.root)
    if within(path, root):
        return True
    # Another spelling is the project only where the file system says that it is.
    return within(folded(path), folded(root)) and case.facts.machine.same_file(
        "/".join(path.split("/")[: root.count("/") + 1]), root
    )


def pattern_start(case: Case, pattern: PathPattern, root: str = "") -> str:
    """`root` is the project's folder in the worktree that a file lies in."""
    machine = case.facts.machine
    return _composed(machine.resolve(pattern.start(root or case.run.root, machine.user_home())))


def _listed(case: Case, patterns: tuple[PathPattern, ...], path: str) -> bool:
    return any(each.covers(path, _loosening_start(case, each), any_case=False) for each in patterns)


def _is_scratch(case: Case, path: str) -> bool:
    """A project that lies in a scratch folder, such as /tmp, is not scratch for that."""
    root = _composed(case.run.root)
    if within(folded(root), folded(path)):
        return False
    inside = is_inside(case, path)
    return any(
        _listed(case, (pattern,), path) and not (inside and _listed(case, (pattern,), root))
        for pattern in case.policy.scratch
    )


def _loosening_start(case: Case, pattern: PathPattern) -> str:
    start = pattern.start(case.run.root, case.facts.machine.user_home())
    # In the project, an agent could swap the listed folder for a link to any other.
    literal = _composed(posixpath.normpath(start))
    return literal if is_inside(case, literal) else pattern_start(case, pattern)


def _is_own(case: Case, use: FileUse, places: set[str]) -> bool:
    return (
        case.policy.cleans_own_files and not use.some and all(map(case.facts.made_by_run, places))
    )


def _composed(path: str) -> str:
    return path if path.isascii() else unicodedata.normalize("NFC", path)
