"""Words as far as they are known before the command runs.

A word is a string. A stretch that is not known is one of two control characters, which keeps the
known parts in view: `--output=$X` is still an option, and `+$BRANCH` still forces a push.
"""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from msgspec import Struct

from sayso.base.secret_files import SECRET_FILE
from sayso.shell.evaluate.globs import escape

UNKNOWN = "\0"
NUMBER = "\1"
"""Not known either, but only digits, so it is no option, path or code."""
ANY_NAME = TEMPORARY = "…"
"""In a name in the temp folder, the part that is made up when the command runs, as by mktemp."""

_SETTINGS = re.compile(r"(?i)(?<![^/])(sayso\.yaml|\.(claude|codex|gemini|cursor)\b[^\0]*)\Z")
_EVERY_NAME = ("*", "**", "*.*")
_SECRET_SAMPLES = (
    *(".env", ".env.local", ".env.production", ".env.development", ".netrc", ".npmrc"),
    *("id_rsa", "id_ed25519", "server.pem", "server.key", "credentials"),
)


class Sieve(Struct, frozen=True):
    """Which of the files below a folder a program may take. By default, all."""

    picked: tuple[str, ...] = ()
    """Globs. A file that fits one is taken, whatever else is said."""
    others: bool = True
    skipped_files: tuple[str, ...] = ()
    skipped_folders: tuple[str, ...] = ()
    hidden: bool = True
    ignored: bool = True
    """Whether it takes what git ignores."""
    folders: bool = False
    """Whether it hands on folders too, which the next program may go into."""
    strict: bool = False
    """Whether `picked` holds of every name that it takes, and not just of the secret ones."""


class Found(str):
    """Any of the paths that a program such as `find` prints from under some folders."""

    roots: tuple[str, ...]
    names: tuple[str, ...]
    """Globs that the search aims at. It may print other names too."""
    sieve: Sieve

    def __new__(cls, roots: tuple[str, ...], names: tuple[str, ...], sieve: Sieve) -> "Found":
        found = super().__new__(cls, f"./{UNKNOWN}{hash((roots, names, sieve))}")
        found.sieve = sieve
        found.roots = roots
        found.names = names
        return found


class Items(str):
    """An array, or `$@`. As text it is not known, which is safe wherever it is misused."""

    items: list[str]

    def __new__(cls, items: list[str]) -> "Items":
        array = super().__new__(cls, f"{UNKNOWN}{hash(tuple(items))}")
        array.items = items
        return array


class FileText(str):
    """The contents of a file that the command names."""

    __slots__ = ()


class NumberedLines(str):
    """What `grep -n` prints for one file: each line starts with its number and a colon."""

    __slots__ = ()


FILE_TEXT = FileText(UNKNOWN)
NUMBERED_LINES = NumberedLines(UNKNOWN)


def is_known(word: str) -> bool:
    return UNKNOWN not in word and NUMBER not in word


def shown(word: str) -> str:
    return "…" if isinstance(word, Found) else word.replace(UNKNOWN, "…").replace(NUMBER, "…")


def looks_secret(path: str) -> bool:
    """Only picks the words worth reporting as paths. The decision says what is secret."""
    name = path.rpartition("/")[2].lower()
    return name.partition(".")[0] == "credentials" or SECRET_FILE.fullmatch(name) is not None


def telling_end(path: str) -> str:
    """The end of a path that shows it to be a secret or a guarded setting, wherever it lies."""
    if settings := _SETTINGS.search(path):
        return settings[0]
    return path.rpartition("/")[2] if looks_secret(path) else ""


def is_setting(end: str) -> bool:
    """Whether a `telling_end` is that of a policy or of a host's settings."""
    return end.lower() == "sayso.yaml" or "settings" in end


def _last_part(glob: str) -> str:
    return re.sub(r"^\w+:", "", glob).rstrip("/").rpartition("/")[2]  # rg's `--type-add a:*.b`


def names_picked(glob: str) -> list[str]:
    """Names that stand for what a search by `glob` finds: itself, and any secret that it fits."""
    name = _last_part(glob)
    if not name.strip("*") and "/" in glob:
        return [part for part in glob.split("/") if part.strip("*.")][-1:]
    if name in _EVERY_NAME:
        return []
    return [name, *picks(name, _SECRET_SAMPLES)[:1]] if name.strip(".") else []


def names_fitting(pattern: str, names: Iterable[str]) -> list[str]:
    """`pattern` has ANY_NAME in it."""
    glob = escape(pattern).replace(ANY_NAME, "*")
    return [name for name in names if fnmatchcase(name, glob)]


def is_ending(glob: str) -> bool:
    """Like `*.py`, which picks files by their kind."""
    return re.fullmatch(r"\*\.\w+", glob) is not None


def picks(glob: str, names: Iterable[str]) -> list[str]:
    """The names that some program could take for the glob's last part."""
    loose = _last_part(glob).lower()
    loose = re.sub(r"\[\[:\w+:\]\]", "?", loose.replace("\\", "").replace("[^", "[!"))
    head, choices, tail = re.split(r"\{(.*)\}", loose) if re.search(r"\{.*\}", loose) else ("",) * 3
    globs = [head + choice + tail for choice in choices.split(",")] if choices else [loose]
    return [name for name in names if any(fnmatchcase(name.lower(), each) for each in globs)]
