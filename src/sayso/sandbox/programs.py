"""Finds and starts the programs that the sandbox itself relies on."""

import os
import sys
from functools import lru_cache

from sayso.base.errors import SaysoError
from sayso.base.places import nearest_policy, worktree_of

GIT_NO_MONITOR = ("-c", "core.fsmonitor=")  # an older git would run a program named `false`
# Asked for an object that it lacks, git would run the command that a remote's settings give.
GIT_FETCHES_NOTHING = {"GIT_ALLOW_PROTOCOL": "none", "GIT_NO_LAZY_FETCH": "1"}


class SandboxError(SaysoError):
    """A command cannot be confined, so it does not run."""


def trusted_program(name: str, workspace: tuple[str, ...] = ()) -> str:
    """Never one from a project, such as in `.venv/bin`, where confined code can write."""
    for listed in filter(os.path.isabs, os.get_exec_path()):
        if os.access(f"{listed}/{name}", os.X_OK):
            folder = os.path.realpath(listed)
            in_workspace = f"{folder}/".startswith(tuple(f"{each}/" for each in workspace))
            if not in_workspace and not _is_in_a_project(folder):
                return f"{folder}/{name}"
    raise SandboxError(f"`{name}` is not installed")


def find_git() -> str:
    return _git_on(os.environ.get("PATH"))


@lru_cache(maxsize=4)
def _git_on(_path: str | None) -> str:
    return trusted_program("git")


def _is_in_a_project(folder: str) -> bool:
    if folder in ("/usr/bin", "/bin"):  # a container may have its project at /
        return False
    is_environment = folder.endswith("/.bin") or os.path.exists(f"{folder}/../pyvenv.cfg")
    return bool(is_environment or worktree_of(folder) or nearest_policy(folder))


def python_running(module: str, *, site: bool = False) -> list[str]:
    """The command that calls `main` of one of these modules, with the words that follow it."""
    folders = [os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))]
    if site:  # libraries may be on PYTHONPATH or the user's own site, which -I leaves out
        folders += (p for p in sys.path if p.endswith(("site-packages", "dist-packages")))
    code = f"import sys; sys.path[1:1] = {folders[:1]!r}; sys.path += {folders[1:]!r}; "
    code += f"from sayso.sandbox.{module} import main; main(*sys.argv[1:])"
    return [sys.executable, "-I", *(() if site else ("-S",)), "-c", code]
