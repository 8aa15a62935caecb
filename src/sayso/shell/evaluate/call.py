"""One start of a program, and what the analysis has learnt about it so far."""

import re
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from sayso.base.terms import Access, Effect, Risk
from sayso.shell.catalogue.entry import FILE_ROLES
from sayso.shell.catalogue.lookup import Catalogue
from sayso.shell.evaluate.file_uses import FileUser
from sayso.shell.evaluate.file_view import FileView
from sayso.shell.evaluate.findings import Findings
from sayso.shell.evaluate.state import Outcome, State
from sayso.shell.evaluate.values import (
    UNKNOWN,
    Found,
    Sieve,
    is_known,
    looks_secret,
)
from sayso.shell.parts import Form

Words = tuple[str | None, ...]

_URL = re.compile(r"(?!file|unix|sqlite|s3:|gs:)[A-Za-z][\w+:]*://[^/\s]\S*")


class Context(Struct, frozen=True):
    """What a command inherits from the wrappers around it."""

    programs: tuple[str, ...] = ()
    plain: tuple[Words, ...] = ()
    leads: tuple[Words, ...] = ((),)
    """What may stand before the command's own words in a rule. The first is proposed."""
    outer: tuple[Form, ...] = ()
    """The forms of the command whose script this is."""
    outer_proposal: str | None = None
    variables: tuple[tuple[str, str], ...] = ()
    remote: str = ""
    """`container` or `host`, when its paths are not this machine's."""
    sealed: bool = False
    """No rule may cover it."""
    nesting: int = 0


class Shell(Protocol):
    """The analysis that a call belongs to."""

    file_view: FileView
    catalogue: Catalogue

    def script(self, text: str, state: State, context: Context, stdin: str | None) -> Outcome: ...


class Inner(Struct):
    """A command or a script that a call starts."""

    code: list[str] | str
    kind: str = "plain"
    """As an entry's `wraps`, or `hook` for a command that an option or a variable names."""
    stdin: str | None = None
    folder: str = ""
    apart: bool = False
    """The call is a part of its own, whereas a wrapper is one part with what it wraps."""


class Call(Findings, FileUser):
    def __init__(
        self, words: list[str], state: State, context: Context, stdin: str | None, shell: Shell
    ) -> None:
        super().__init__(context.sealed)
        self.words = words
        self.name = ""
        self.in_system_folder = False
        self.state = state
        self.folder = state.folder
        self.context = context
        self.stdin = stdin
        """None when nothing is piped or redirected into it."""
        self.file_view = shell.file_view
        self.catalogue = shell.catalogue

        self.handed: tuple[Found, ...] = ()
        """What it reads of an earlier search's finds."""
        self.inner: list[Inner] = []
        self.variables: list[tuple[str, str]] = []
        """What it adds to the environment of what it starts."""
        self.parameters: dict[str, str] = {}
        """`$0`, `$1` and so on, for the script that it starts."""
        self.output = UNKNOWN
        self.outcome: Outcome | None = None
        """Set by whatever changes the shell's state."""

        self.administers = False
        self.named_only = False
        """A rule for what it wraps does not cover it."""
        self.open_ended = False
        """It runs code that its words do not show, so no exact rule covers it."""
        self.fixed = 1
        self.proposed: int | None = 1
        """How many of its words a proposed rule keeps before the star; 0 for all, with no star."""
        self.harmless: set[int] = set()
        self.spellings: list[list[str]] = []
        """Other words that mean the same, for denials."""
        self.tails: list[list[str]] = []
        """Commands that it may be a wrapper around, for denials."""

    def variable(self, *names: str) -> str | None:
        """What the command itself gives one of these variables."""
        given = [value for name, value in self.context.variables if name in names]
        # One that it sets without `export` may have been exported before.
        given = given or [self.state.variables[n] for n in names if n in self.state.variables]
        return given[-1] if given else None

    def setting(self, kind: str, *of: str) -> list[str]:
        """What this machine's settings say of where a tool connects."""
        if self.context.remote or not all(map(is_known, of)):
            return []
        return self.file_view.surroundings.network_setting(kind, *of)

    def run(self, code: list[str] | str, kind: str = "plain", apart: bool = False) -> None:
        self.inner.append(Inner(code, kind, self.stdin, self.folder, apart))

    def hook(self, script: str, note: str) -> None:
        self.seal(note)
        self.inner.append(Inner(script, "hook", UNKNOWN, self.folder, True))

    def path(self, word: str) -> str:
        return word if word.startswith("/") else f"{self.folder.rstrip('/')}/{word}"

    def is_folder(self, word: str) -> bool:
        path = self.path(word)
        return is_known(path) and self.file_view.is_folder(path)

    def found_under(self, roots: list[str], globs: tuple[str, ...], sieve: Sieve) -> str:
        """What a search of these folders prints."""
        paths = tuple(self.path(root) for root in roots)
        return Found(paths, globs, sieve) if paths and all(map(is_known, paths)) else UNKNOWN

    def changes_elsewhere(self, note: str = "it changes something on another machine") -> None:
        self.at_least(Risk.EXECUTE, note)
        self.tag(Effect.EXTERNAL_CHANGE)

    def chdir(self, word: str) -> None:
        path = self.path(word)
        if not self.context.remote:
            self.folder = self.file_view.surroundings.resolve(path) if is_known(path) else UNKNOWN

    def use_as(self, role: str, word: str, tree: bool = False) -> None:
        if word != "-":
            access, whole = FILE_ROLES[role]
            self.use(word, access, whole or tree)

    def use_unshown(self, word: str) -> None:
        before = len(self.files)
        self.use_as("read", word)
        self.files[before:] = [replace(file, unshown=True) for file in self.files[before:]]

    def maybe_path(self, word: str) -> None:
        """Reports as read an argument that may be a path, so that no rule hides what it reaches."""
        if isinstance(word, Found):
            self._use_found(word, Access.READ)
            return
        if word.startswith(UNKNOWN):
            self.use(word, Access.READ)
            return
        if "://" in word and _URL.fullmatch(word):
            self.reaches_url(word)
            return
        if "=" in word and not word.startswith(("/", ".")):
            word = word.partition("=")[2]
        word = word.removeprefix("@").removeprefix("fileb://").removeprefix("file://")
        if not word or "://" in word or "\n" in word or len(word) > 1000:
            return
        if looks_secret(word) or ".." in word.split("/"):
            self.use(word, Access.READ)
        elif not self.context.remote:
            # `/api/users` is no path, but a link in the project can lead anywhere.
            first = word.lstrip("/").partition("/")[0]
            top = f"/{first}" if word[0] == "/" else self.path(first)
            if is_known(top) and self.file_view.exists(top):
                self.use(word, Access.READ)

    def maybe_paths(self, arguments: list[str]) -> None:
        """For a program that is not described: an option's value may be a path too."""
        for word in arguments:
            self.maybe_path(word.partition("=")[2] if word.startswith("-") else word)

    def _use_remote(self, path: str, access: Access) -> bool:
        if not self.context.remote:
            return False
        if access is Access.DELETE:
            self.destroys(f"it deletes files on another {self.context.remote}")
        if access in (Access.WRITE, Access.DELETE) and self.context.remote == "host":
            self.tag(Effect.EXTERNAL_CHANGE)
        if looks_secret(path):
            self._use_by_name(path, access)
        elif access is Access.READ and re.search(r"/run/secrets/|/proc/.*/environ", path):
            self.prints_secret(f"it reads a secret on another {self.context.remote}")
        return True
