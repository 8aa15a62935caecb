"""Where a run may work: its project in each of its worktrees, and its scratch space."""

import re
import unicodedata
from fnmatch import fnmatchcase

from sayso.core.case import Case
from sayso.policy.patterns import folded, within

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


def other_roots(case: Case) -> dict[str, str]:
    """The project's folder in each other worktree of the repository, with that worktree's top."""
    root = case.run.root
    own, *others = case.facts.machine.worktrees(root) or [root]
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


def scratch_around(case: Case, path: str, folders: list[str]) -> str:
    """The entry of a temp folder that holds `path`, if the run made it or nobody has yet."""
    folder = next((each for each in folders if path.startswith(f"{each}/")), None)
    if folder is None:
        return ""
    name, _, rest = path[len(folder) + 1 :].partition("/")
    top = f"{folder}/{name}"
    if re.fullmatch(r"sayso-\d+", name):  # where a confined command's /tmp really lies
        run, _, below = rest.partition("/")
        return f"{top}/{run}/{below.partition('/')[0]}" if run == case.run.top and below else ""
    held = case.facts.held_as(top)
    return top if held == "scratch" or not (held or case.facts.machine.exists(top)) else ""


def scratch_of(case: Case) -> list[str]:
    """The entries of the temp folders that the run has made."""
    return [path for path in case.facts.places_made() if case.facts.held_as(path) == "scratch"]


def is_cache_name(name: str) -> bool:
    """`name` may be a glob, which then stands for nothing but caches."""
    return any(fnmatchcase(name, cache) for cache in _CACHES) or name == "*.py[co]"
