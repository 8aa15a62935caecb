"""What the analysis of a shell command hands to the decision."""

from typing import Literal

from msgspec import Struct

from sayso.base.addresses import is_loopback
from sayso.base.terms import Effect, Risk
from sayso.shell.file_use import FileUse as FileUse

Needs = Literal["", "network", "credentials"]


class Tag(Struct, frozen=True):
    effect: Effect
    target: str | None = None
    """The branch, for a branch write or a force push; None when it cannot be told."""


class Destination(Struct, frozen=True):
    name: str
    """As base/addresses.py spells it."""
    sends: bool = False
    """Local data goes there."""
    word: str = ""
    """What the call names it by, such as a URL or `upstream`. Empty if a setting names it."""
    usual: bool = False
    """It is where the program goes unless told otherwise, so a rule need not name it."""
    local: bool = False
    """It is on this machine, although its name is no loopback address."""
    repository: str = ""
    """For a git remote, the work tree whose settings name it."""

    @property
    def on_this_machine(self) -> bool:
        return self.local or is_loopback(self.name)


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
    concerns: tuple[str, ...] = ()
    """Reasons to ask even where the mode would run it."""
    destinations: tuple[Destination, ...] = ()
    unstarred: tuple[str | None, ...] = ()
    """Words that a rule's star does not cover. With None, no star covers the command at all."""
    secret_variables: tuple[str, ...] = ()
    """The environment's secrets that it puts into its words, other than to sign in."""
    hides_text: bool = False
    """Some of its words or its input are not known until it runs."""
    needs: Needs = ""
    """What it cannot work without. `credentials` also stands for a daemon, as of docker."""
    runs_code: bool = False
    """It may run the project's code: a script, a test, a build, a git hook."""
    unmapped: str = ""
    """The name by which `sayso map --program` would make it known."""
    prints_secret: bool = False

    @property
    def program(self) -> str:
        """The one behind all wrappers."""
        return self.programs[-1] if self.programs else ""
