"""Which writes to a git branch concern other people."""

from sayso.base.places import upward
from sayso.base.terms import Effect, Risk
from sayso.core.case import Case
from sayso.core.parts import Part
from sayso.shell.parts import Command, Tag


def with_branch(case: Case, tag: Tag) -> list[Tag]:
    """A branch that cannot be told might be a protected one."""
    tags, branch = [tag], tag.target
    if tag.effect is Effect.BRANCH_WRITE:
        protected = case.policy.protected_branches
        if protected.patterns and (branch is None or branch in protected):
            tags.append(Tag(Effect.PROTECTED_BRANCH, branch))
        if branch and case.facts.shares_branch(branch):
            tags.append(Tag(Effect.SHARED_BRANCH, branch))
    return tags


def is_in_throwaway_repository(
    case: Case, command: Command, files: list[Part], whole: tuple[Command, ...]
) -> bool:
    """Whether the branch is one of a repository that the run has made in its scratch space."""
    folders = (p.file for p in files if p.file and p.file.use.configures)
    folder = next((file.path for file in folders if file.risk is Risk.EXECUTE), None)
    if folder is None or not command.forms or any("push" in words for words in command.plain):
        return False
    # A linked work tree shares its branches with the project.
    for each in whole:
        links = any("worktree" in words for words in each.plain)
        if links or any(use.path.endswith("/.git") for use in each.files):
            return False
    machine = case.facts.machine
    entry = next(filter(machine.exists, (f"{above}/.git" for above in upward(folder))), None)
    return entry is None or (machine.is_folder(entry) and machine.resolve(entry) == entry)
