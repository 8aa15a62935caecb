"""Where a run may work: its project in each of its worktrees, and its scratch space."""

import re
import unicodedata
from fnmatch import fnmatchcase
from posixpath import dirname
from typing import NamedTuple

from sayso.core.case import Case
from sayso.policy.patterns import folded, within

DOWNLOAD = "download:"
"""Before a path, among the places that a run holds, since the file may be scratch space too."""
_TEMP_FOLDERS = ("/tmp", "/var/tmp")
_CACHES = (
    *("__pycache__", "*.pyc", "*.pyo", ".*cache", "*.egg-info", ".tox"),
    *(".nox", ".hypothesis", ".pytype", ".pyre", ".coverage", "htmlcov"),
    *(".next", ".nuxt", ".turbo", ".vite", ".vite-temp", ".svelte-kit", ".astro", ".angular"),
    *(".docusaurus", ".swc", ".nx", "*.tsbuildinfo", ".nyc_output", ".gradle", ".dart_tool"),
    *("zig-cache", ".DS_Store"),
)
"""What a tool makes again by itself. Installed packages and built programs are not among them."""


def composed(path: str) -> str:
    return path if path.isascii() else unicodedata.normalize("NFC", path)


def is_inside(case: Case, path: str) -> bool:
    """In the project, in the worktree that the run started in."""
    root = composed(case.run.root)
    if within(path, root):
        return True
    # Another spelling is the project only where the file system says that it is.
    return within(folded(path), folded(root)) and case.facts.machine.same_file(
        "/".join(path.split("/")[: root.count("/") + 1]), root
    )


class Place(NamedTuple):
    root: str
    """The project's folder in the worktree that the path lies in, or else in the run's first."""
    inside: bool = False
    readable: bool = False
    """In another worktree of the repository, or among the output that a host keeps."""
    scratch: str = ""
    is_temp_folder: bool = False


def place_of(case: Case, path: str, written_as: str) -> Place:
    """`written_as` is a link to `path` that counts too, or `path` again."""
    root = composed(case.run.root)
    if is_inside(case, path):
        return Place(root, path == written_as or _is_the_runs(case, written_as))
    for other, top in other_roots(case).items():
        if within(path, other):
            added = case.facts.held_as(top) == "worktree"
            inside = added and (path == written_as or _is_the_runs(case, written_as))
            return Place(other, inside, readable=True)
    folders = temp_folders(case)
    if hosts_own := _hosts_own_folder(case, path, folders):
        if not hosts_own.endswith("/scratchpad"):
            return Place(root, readable=True)
        folders = [hosts_own, *folders]
    scratch = _scratch_around(case, path, folders)
    if scratch and path != written_as:
        confined = dirname(scratch) not in folders and dirname(written_as) in folders
        scratch = scratch if confined or _scratch_around(case, written_as, folders) else ""
    return Place(root, scratch=scratch, is_temp_folder=path in folders)


def _hosts_own_folder(case: Case, path: str, folders: list[str]) -> str:
    """Claude Code keeps its background commands' output, and a temp folder, for each project."""
    if "/claude" not in path:
        return ""
    project = re.sub(r"[^A-Za-z0-9]", "-", case.run.root)
    temp = "|".join(map(re.escape, folders))
    own = rf"(?:{temp})/claude(?:-\d+)?/{project}/(?:[\w-]+/)?(?:tasks|scratchpad)(?=/|\Z)"
    return found[0] if (found := re.match(own, path)) else ""


def _is_the_runs(case: Case, path: str) -> bool:
    place = place_of(case, path, path)
    return place.inside or bool(place.scratch)


def other_roots(case: Case) -> dict[str, str]:
    """The project's folder in each other worktree of the repository, with that worktree's top."""
    root = case.run.root
    own, *others = case.budget.once(case.facts.machine.worktrees, root, work=100) or [root]
    return {composed(top + root.removeprefix(own)): top for top in others}


def workspace_of(case: Case) -> list[str]:
    """The project's folder, in the run's first worktree and in each that it was allowed to add."""
    others = other_roots(case).items()
    return [case.run.root, *(root for root, top in others if case.facts.held_as(top) == "worktree")]


def temp_folders(case: Case) -> list[str]:
    """The deepest first, since $TMPDIR often lies in /tmp."""
    machine = case.facts.machine
    named = [folder for folder in (machine.tmpdir(), *_TEMP_FOLDERS) if folder.startswith("/")]
    folders = {composed(machine.resolve(folder)) for folder in named}
    # A variable that names the home folder does not make scratch space of that.
    usual = (f for f in folders if f.endswith("/tmp") or not within(machine.user_home(), f))
    return sorted(usual, key=len, reverse=True)


def _scratch_around(case: Case, path: str, folders: list[str]) -> str:
    """The entry of a temp folder that holds `path`, if the run made it or nobody has yet."""
    folder = next((each for each in folders if path.startswith(f"{each}/")), None)
    if folder is None or not case.facts.machine.is_folder(case.run.root):
        return ""  # for a run without a project, every path is outside
    name, _, rest = path[len(folder) + 1 :].partition("/")
    top = f"{folder}/{name}"
    if re.fullmatch(r"sayso-\d+", name):  # where a confined command's /tmp really lies
        run, _, below = rest.partition("/")
        return f"{top}/{run}/{below.partition('/')[0]}" if run == case.run.top and below else ""
    if held := case.facts.held_as(top):
        # With a worktree in it, it holds work.
        has_work = any(within(root, top) for root in (case.run.root, *other_roots(case)))
        return top if held == "scratch" and not has_work else ""
    return "" if _may_exist(case, folder, name) else top


def _may_exist(case: Case, folder: str, name: str) -> bool:
    """Some programs expand a pattern themselves."""
    machine = case.facts.machine
    if wild := re.search(r"[*?[{(]", name):
        entries = case.budget.once(machine.entries, folder)
        return any(each.startswith(name[: wild.start()]) for each in entries)
    return machine.exists(f"{folder}/{name}")


def scratch_of(case: Case) -> list[str]:
    """The entries of the temp folders that the run has made."""
    return [path for path in case.facts.places_made() if case.facts.held_as(path) == "scratch"]


def cache_around(below_root: str) -> str:
    """The kind of cache that the path is, or lies in, as a glob; empty if none."""
    names = below_root.replace("*.py[co]", "*.pyc").split("/")
    return next((cache for name in names for cache in _CACHES if fnmatchcase(name, cache)), "")
