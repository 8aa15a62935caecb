"""What the choice of a sandbox level needs to know of one program in a command."""

from sayso.base.terms import Access, Risk
from sayso.core.case import Case
from sayso.core.parts import File, Part
from sayso.shell.parts import Command, Needs

# Each looks for a program in the project's own folders first, whatever its name.
_RUNNERS = frozenset(
    {"npx", "npm", "pnpm", "pnpx", "yarn", "bun", "bunx", "uv", "poetry", "pipenv", "pdm", "hatch"}
    | {"rye", "pixi", "bundle", "composer", "conda", "mamba", "micromamba", "mise", "direnv"}
)


def is_project_code(command: Command) -> bool:
    """What it does is up to the project, or cannot be told."""
    if command.risk is Risk.UNKNOWN and not command.needs:
        return True
    if not _RUNNERS.isdisjoint(command.programs[:-1]):
        return True
    if command.needs == "network" or is_git(command):
        # An install's scripts and git's hooks come with the job. `./git` could be anything.
        return command.runs_code and not _is_called_by_name(command)
    return command.runs_code


def needs_of(case: Case, command: Command) -> Needs:
    return "credentials" if is_git(command) and _starts_tracking(case, command) else command.needs


def _starts_tracking(case: Case, command: Command) -> bool:
    """Checking out a remote's branch writes git's config, which no confined command can."""
    words = [word for word in command.plain[-1] if word] if command.plain else []
    if words[1:2] not in (["checkout"], ["switch"], ["branch"]) or "--" in words:
        return False
    machine, names = case.facts.machine, [word for word in words[2:] if word[0] != "-"]
    folders = [f"{top}/.git" for top in machine.worktrees(case.run.root)[:2]]

    def has(ref: str) -> bool:
        packs = (f"{each}/packed-refs" for each in folders)
        return any(machine.exists(f"{each}/refs/{ref}") for each in folders) or any(
            machine.exists(pack) and machine.holds(pack, "exact", f" refs/{ref}\n")
            for pack in packs
        )

    if command.risk is Risk.READ or not names or ".." in names[-1]:
        return False
    if len(names) > 1:
        return has(f"remotes/{names[-1]}")
    return len(words) == 3 and has(f"remotes/origin/{names[0]}") and not has(f"heads/{names[0]}")


def is_git(command: Command) -> bool:
    return command.program == "git"


def is_git_in_scratch(case: Case, part: Part, command: Command) -> bool:
    if not is_git(command) or command.destinations:
        return False
    files = [each.file for each in case.parts if each.file and each.owner is part]
    has_folder = any(file.use.access is Access.LIST for file in files)
    return has_folder and all(file.scratch or _is_scratch_repository(file) for file in files)


def _is_scratch_repository(file: File) -> bool:
    return file.use.configures and file.risk is Risk.EXECUTE


def sees_only_the_run(command: Command) -> bool:
    """Confined, these find none of the machine's processes, and no secret variable."""
    bare = command.program in ("env", "printenv") and [*map(len, command.plain)] == [1]
    return bare or command.program in ("pkill", "killall")


def _is_called_by_name(command: Command) -> bool:
    return any(command.program in form.words for form in command.forms)
