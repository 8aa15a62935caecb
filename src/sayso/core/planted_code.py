"""Where a listed program would run what confined code has left in the project."""

import posixpath

from sayso.base.places import upward
from sayso.base.terms import Access
from sayso.core.case import Case
from sayso.core.parts import Part
from sayso.shell.parts import Command

# The gate's own PATH may not be that of the agent's shell.
_USUALLY_ON_PATH = (".venv/bin", "venv/bin", "node_modules/.bin")
# Other programs start these by name, as `gh` does git, and git does ssh.
_HELPERS = frozenset({"git", "ssh", "gpg", "gh", "less", "sh", "bash"})
_INSTALLERS = frozenset({"npm", "pnpm", "yarn", "bun", "pipx", "uv", "go"})
_DOWNLOADERS = frozenset({"curl", "wget"})


def programs_in_project(case: Case) -> set[str]:
    """The names that a shell may find in the project before it looks elsewhere."""
    machine, root = case.facts.machine, case.run.root
    folders = {f"{root}/{each}" for each in _USUALLY_ON_PATH}
    folders.update(posixpath.join(case.cwd(), p) for p in machine.network_setting("path", root))
    return {name for folder in folders for name in machine.entries(folder)}


def has_stand_in(command: Command, in_project: set[str]) -> bool:
    helpers = _HELPERS if command.needs else ()
    return not in_project.isdisjoint((*command.programs, *helpers))


def runs_install_scripts(command: Command) -> bool:
    return command.needs == "network" and command.program not in _DOWNLOADERS


def runs_planted_code(case: Case, part: Part, command: Command) -> bool:
    """It matters only outside the sandbox."""
    words = [word for word in command.plain[-1][1:] if word] if command.plain else []
    if command.program in _INSTALLERS and command.needs == "credentials":
        named = [word for word in words if word[0] != "-"]
        local = (".", "file:", "link:", f"{case.run.root}/")
        takes_this_one = "link" in named or named in (["install"], ["i"])
        return takes_this_one or any(word.startswith(local) for word in named)
    if command.program not in ("git", "gh", "glab"):
        return False
    files = (each.file for each in case.parts if each.file and each.owner is part)
    folders = [file.path for file in files if file.use.access is Access.LIST] or [case.cwd()]
    if words[:1] == ["push"]:  # to a folder, it runs the hooks there
        named = [posixpath.join(folders[0], w) for w in words[1:] if w[0] != "-"][:1]
        folders += filter(case.facts.machine.exists, map(posixpath.normpath, named))
    return any(_is_in_another_repository(case, folder) for folder in folders)


def _is_in_another_repository(case: Case, folder: str) -> bool:
    """A script may have made that one, with settings that tell git to run anything."""
    machine = case.facts.machine
    own = machine.worktrees(case.run.root)
    tops = machine.worktrees(folder := machine.resolve(folder))[:1]
    if not set(tops) <= set(own):
        return True
    for above in upward(folder):
        if above in tops:
            break
        if machine.exists(f"{above}/HEAD"):  # a bare repository, which may have any name
            return True
    return False
