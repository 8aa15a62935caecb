"""Judges one file access: where it really leads, and what is sensitive about that."""

import posixpath

from sayso.base.terms import Access, Reason, Risk
from sayso.core.case import Case
from sayso.core.parts import File
from sayso.core.sensitive_files import is_env_file, is_secret_path, makes_tools_run_code
from sayso.core.workspace import DOWNLOAD, Place, cache_around, composed, is_inside, place_of
from sayso.policy.patterns import PathPattern, folded, is_glob, within
from sayso.shell.file_use import FileUse
from sayso.shell.limits import LimitError

_NEW_ENV = "it makes a new .env file, which programs take their settings from"


def judge_file(case: Case, use: FileUse, *, may_be_own: bool) -> File:
    try:
        case.budget.spend(20 + len(use.path) // 4)
        return _judge(case, use, may_be_own)
    except LimitError as error:
        raise case.refuse("target", Reason.INVALID_ARGUMENTS, f"{error}; split it up") from None


def _judge(case: Case, use: FileUse, may_be_own: bool) -> File:
    machine, policy = case.facts.machine, case.policy
    path = composed(machine.resolve(use.path, case.folder))
    written_as, names = path, {path}
    # Most paths hold no link, and need no second look.
    if path != use.path and path != use.path.removesuffix("/.").removesuffix("/"):
        folder, name = posixpath.split(use.path)
        if name not in ("", ".", ".."):
            written_as = composed(posixpath.join(machine.resolve(folder), name))
        names |= {written_as, posixpath.normpath(use.path)}
    changes = use.access in (Access.WRITE, Access.DELETE)
    # A change can fall on the link or on what it leads to, so both count.
    paths = {path, written_as} if changes else {path}

    place = place_of(case, path, written_as if changes else path)
    secret = any(map(is_secret_path, names))
    if place.inside and not (changes or secret or use.tree or use.runs or use.configures):
        return File(path, written_as, use, True, Risk.READ, (), False, False, root=place.root)
    listed_scratch = bool(policy.scratch) and all(_is_listed_scratch(case, p) for p in paths)
    env = secret and any(map(is_env_file, names)) and not machine.is_folder(path)
    edits_env = env and changes and not place.scratch and not _is_new(case, use)

    concerns = [] if listed_scratch else _concerns_of_place(case, use, path, place)
    if secret and use.access is not Access.LIST and not (place.scratch and changes):
        concerns.append("it holds secrets" if edits_env or not env or not changes else _NEW_ENV)
    clears_scratch = place.scratch and use.access is Access.DELETE
    if changes and not clears_scratch and any(map(makes_tools_run_code, names)):
        concerns.append("it makes tools run code")
    if use.tree and use.access is not Access.LIST and within(machine.state_folder(), path):
        concerns.append("Sayso's own state lies below it")
    if use.runs and case.facts.held_as(DOWNLOAD + path):
        concerns.append("it is run, and an earlier command of this run downloaded it")
    if use.unsearched:
        concerns.append("the search for secret files below it was cut short")

    loses = use.access is Access.DELETE and not (listed_scratch or place.scratch)
    loses = loses and not (
        place.inside and path == written_as and _is_cache(case, use, path, place)
    )
    loses = loses and not (may_be_own and _is_own(case, use, paths))
    if loses and use.replaced:
        concerns.append("another file takes its place, and git could not restore it")
    scratch = place.scratch
    if use.configures and scratch:  # the run wrote those settings unasked
        risk, scratch = Risk.EXECUTE, ""
    elif not changes:
        risk = Risk.READ
    elif edits_env or loses:
        risk = Risk.DESTRUCTIVE
    elif use.tree and use.access is Access.WRITE and within(place.root, path):
        risk = Risk.EXECUTE  # it can replace the project's hooks, which is more than an edit
    else:
        risk = Risk.WRITE
    judged = risk, tuple(concerns), secret, edits_env
    return File(path, written_as, use, place.inside, *judged, scratch=scratch, root=place.root)


def _concerns_of_place(case: Case, use: FileUse, path: str, place: Place) -> list[str]:
    if use.moved_from and _is_cleared_unasked(case, path, place):
        source = composed(case.facts.machine.resolve(use.moved_from))
        if not _is_cleared_unasked(case, source, place_of(case, source, source)):
            return ["it moves a file to where deleting it would not be asked about"]
    if place.inside or place.scratch or (use.passes and place.is_temp_folder):
        return []
    if use.access in (Access.WRITE, Access.DELETE):
        if place.root != composed(case.run.root):
            return ["it is in a worktree that this run did not add"]
        return ["it is outside the project"]
    readable = place.readable or _listed(case, case.policy.readable, path)
    return [] if readable else ["it is outside the project"]


def _is_cleared_unasked(case: Case, path: str, place: Place) -> bool:
    return bool(place.scratch or (place.inside and cache_around(path.removeprefix(place.root))))


def _is_new(case: Case, use: FileUse) -> bool:
    return use.access is Access.WRITE and not (use.stand_in or case.facts.machine.exists(use.path))


def _is_cache(case: Case, use: FileUse, path: str, place: Place) -> bool:
    """A name that a tool rebuilds, with nothing in it that git would keep."""
    names = use.only if use.some and all(cache_around(f"/{name}") for name in use.only) else ()
    cache = cache_around(path.removeprefix(place.root))
    if not (names or cache):
        return False
    # One look at a whole kind does for `rm src/*/__pycache__`, and for each file in a cache.
    kinds = (cache,) if cache else names
    if _is_all_ignored(case, place.root, kinds):
        return True
    return _is_all_ignored(case, path, () if cache else names)


def _is_all_ignored(case: Case, path: str, names: tuple[str, ...]) -> bool:
    return case.budget.once(case.facts.machine.is_all_ignored, path, *names)


def pattern_start(case: Case, pattern: PathPattern, root: str = "") -> str:
    """`root` is the project's folder in the worktree that a file lies in."""
    machine = case.facts.machine
    return composed(machine.resolve(pattern.start(root or case.run.root, machine.user_home())))


def _listed(case: Case, patterns: tuple[PathPattern, ...], path: str) -> bool:
    return any(each.covers(path, _loosening_start(case, each), any_case=False) for each in patterns)


def _is_listed_scratch(case: Case, path: str) -> bool:
    """A project that lies in a scratch folder, such as /tmp, is not scratch for that."""
    root = composed(case.run.root)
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
    literal = composed(posixpath.normpath(start))
    return literal if is_inside(case, literal) else pattern_start(case, pattern)


def _is_own(case: Case, use: FileUse, paths: set[str]) -> bool:
    return case.policy.cleans_own_files and not use.some and all(map(case.facts.made_by_run, paths))


def denied_names(case: Case) -> tuple[str, ...]:
    """The last name of each denied path that may lie anywhere, as `*.csv` or `**/pay.csv` may."""
    if not case.policy.denials:
        return ()
    patterns = (each for denial in case.policy.denials for each in denial.matcher.paths)
    anywhere = (p.text for p in patterns if not p.anchored or is_glob(p.text.partition("/")[0]))
    names = (text.rstrip("/").removesuffix("/**").rpartition("/")[2] for text in anywhere)
    return tuple(dict.fromkeys(names))
