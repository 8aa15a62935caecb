"""What the analysis of a shell command hands to the decision."""

from msgspec import Struct

from sayso.base.terms import Access, Effect, Risk


class FileUse(Struct, frozen=True):
    path: str
    """Absolute, but with `..` and symlinks left for the decision to resolve."""
    access: Access
    tree: bool = False
    """It reaches what lies below `path` too: `grep -r`, `rm -r`, unpacking into a folder."""
    some: bool = False
    """With `tree`: only part of what lies below, not `path` itself, as in `find -name`."""
    redirect: bool = False
    """The shell opens it, so no command rule covers it."""


class Tag(Struct, frozen=True):
    effect: Effect
    target: str | None = None
    """The branch, for a branch write or a force push; None when it cannot be told."""


class Form(Struct, frozen=True):
    """One way to read a command for matching rules, at one wrapper depth."""

    words: tuple[str | None, ...]
    """None stands for a word that is not known until the command runs."""
    fixed: int = 1
    """How many leading words a rule's star may not lengthen."""


class Command(Struct, frozen=True):
    """One program that runs. A bare redirect is a command with no programs."""

    text: str
    risk: Risk
    """Of the program apart from its `files`: `tee x` is a read that has a file to write."""
    programs: tuple[str, ...] = ()
    """The base name of each wrapper, then of the program itself."""
    files: tuple[FileUse, ...] = ()
    tags: tuple[Tag, ...] = ()
    forms: tuple[Form, ...] = ()
    """Empty when no rule may cover it: behind `sudo`, or a variable that loads code."""
    plain: tuple[tuple[str | None, ...], ...] = ()
    """Its words at each depth, without paths, variables or global options, for denials."""
    proposal: str | None = None
    """The narrow rule that "always" would save."""
    note: str = ""
    """Why it has this risk, in words for the person who is asked."""
