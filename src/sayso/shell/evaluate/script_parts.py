"""What counts of a script that a command runs.

Running it is `execute` whatever it holds, so its parts matter only where they are worse than that.
"""

from msgspec.structs import replace

from sayso.base.terms import Access, Effect, Risk
from sayso.shell.evaluate.values import is_setting, telling_end
from sayso.shell.file_use import FileUse
from sayso.shell.parts import Command, Tag

KINDS = ("script", "taught script", "written script")


def parts_that_count(commands: list[Command], kind: str, runner: str) -> list[Command]:
    kept = []
    for command in commands:
        destroys = command.risk is Risk.DESTRUCTIVE and kind != "taught script"
        risk = Risk.DESTRUCTIVE if destroys else Risk.READ
        text = f"{command.text} (in {runner})"
        if kind == "written script":  # as good as typed, so its files and destinations count too
            kept.append(replace(command, text=text, risk=risk, needs=""))
            continue
        files = tuple(use for use in command.files if _counts(use, kind))
        # A script that commits in a folder which cannot be told has made a repository to test in.
        pushes = any("push" in words for words in command.plain)
        tags = tuple(tag for tag in command.tags if pushes or tag != Tag(Effect.BRANCH_WRITE))
        if destroys or files or tags:
            note = command.note if destroys or tags else ""
            kept.append(Command(text, risk, (), files, tags, plain=command.plain, note=note))
    return kept


def _counts(use: FileUse, kind: str) -> bool:
    if use.access is Access.DELETE and kind == "script" and not use.replaced:
        return True
    changes = use.access in (Access.WRITE, Access.DELETE)
    end = telling_end(use.path) if changes else ""
    is_env = end.startswith(".env") or (end.endswith(".env") and not use.stand_in)
    return is_env or is_setting(end)
