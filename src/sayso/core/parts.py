"""The parts of a call, which are judged one by one."""

from __future__ import annotations

from msgspec import Struct

from sayso.base.terms import Access, Risk
from sayso.core.decision import Raised
from sayso.shell.parts import Command, Destination, FileUse, Tag


class File(Struct, frozen=True):
    path: str
    """Resolved, and in one Unicode form."""
    written_as: str
    """The same with its last symlink not followed: a link named `.env` is one too."""
    use: FileUse
    inside: bool
    risk: Risk
    concerns: tuple[str, ...]
    """Reasons to ask even where the mode would run it."""
    secret: bool
    edits_env: bool
    scratch: str = ""
    """The top of the run's scratch space that it lies in."""
    root: str = ""
    """The project's folder in the worktree that it lies in."""

    @property
    def changes(self) -> bool:
        return self.use.access in (Access.WRITE, Access.DELETE)


class Part(Struct):
    """The operation itself, one command, or one file (with the command that uses it, if any)."""

    operation: str
    """The name under which its rules are kept."""
    text: str
    risk: Risk
    targets: list[str]
    command: Command | None = None
    file: File | None = None
    tags: tuple[Tag, ...] = ()
    exceptions: tuple[Raised, ...] = ()
    """Those that it matched and that are not open."""
    owner: Part | None = None
    """For a file, the part of its command."""
    destinations: tuple[Destination, ...] = ()
    concerns: tuple[str, ...] = ()
    """Reasons to ask even where the mode would run it. A file has its own."""
    strangers: tuple[Destination, ...] = ()
    """Those of its destinations that are not known."""
    sends_secret: bool = False
    note: str = ""
    """What the operation will do, in words for the person who is asked. A command has its own."""
    confined: bool = False
    """The kernel holds it to what an edit can do."""
    held: str = ""
    """Why no mode runs it."""
    unruled: bool = False
    """No rule covers it, since rules are made for it confined."""

    def unlisted(self, whitelist: frozenset[str]) -> str | None:
        if self.command is None or self.file:
            return None
        if self.risk is Risk.UNKNOWN and not self.command.programs:
            return self.text
        return next((name for name in self.command.programs if name not in whitelist), None)
