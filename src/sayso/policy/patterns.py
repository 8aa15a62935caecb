"""The small languages of a policy: name globs, path globs, argument paths and URI templates."""

import re
import unicodedata
from collections.abc import Iterable
from fnmatch import fnmatchcase, translate
from typing import Any

from sayso.base.errors import InputError

MISSING: Any = object()
_EACH = None


def is_glob(text: str) -> bool:
    return "*" in text or "?" in text


def _is_wild(glob: str) -> bool:
    """`[[]` is how a glob spells a bracket that is only a bracket."""
    return is_glob(glob) or "[" in glob.replace("[[]", "")


class NameSet:
    """Names and globs over names."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self.patterns = tuple(patterns)
        self._exact = frozenset(self.patterns)
        globs = "|".join(translate(text) for text in self.patterns if _is_wild(text))
        self._globs = re.compile(globs) if globs else None

    def __contains__(self, name: str) -> bool:
        return name in self._exact or bool(self._globs and self._globs.match(name))


def folded(path: str) -> str:
    """One spelling for names that some file system treats as the same."""
    return path.lower() if path.isascii() else unicodedata.normalize("NFC", path).casefold()


def within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


class PathPattern:
    """A glob with `*`, `**`, `?` and `[0-9]`. It covers whatever lies below a match.

    It starts at `/`, at `~` or at the project's root. Without a slash it matches at any depth.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        body = unicodedata.normalize("NFC", text).removesuffix("/**").rstrip("/") or "/"
        if "/" not in text.rstrip("/") and body not in ("~", ".", "..", "/"):
            body = f"/**/{body}"
        names = body.split("/")
        literal = next((at for at, name in enumerate(names) if _is_wild(name)), len(names))
        start = "/".join(names[:literal]).replace("[[]", "[")
        self._start = start or ("/" if body.startswith("/") else ".")
        self._runs = _runs(names[literal:])
        self._folded_runs = _runs(map(folded, names[literal:]))
        self.anchored = not body.startswith("/**")

    def start(self, root: str, home: str) -> str:
        """The folder before its first wildcard, not yet resolved."""
        if self._start == "~" or self._start.startswith("~/"):
            return home + self._start[1:]
        return self._start if self._start.startswith("/") else f"{root}/{self._start}"

    def covers(self, path: str, start: str, *, any_case: bool) -> bool:
        if any_case:
            path, start = folded(path), folded(start)
        if not within(path, start):
            return False
        names = path[len(start.rstrip("/")) :].split("/")[1:]
        first, *others = self._folded_runs if any_case else self._runs
        if not _fits_at(names, 0, first):
            return False
        # Anything may lie between two runs, so the earliest fit is the best and none is retried.
        position = len(first)
        for run in others:
            found = next((at for at in range(position, len(names)) if _fits_at(names, at, run)), -1)
            if found < 0:
                return False
            position = found + len(run)
        return True


def _runs(globs: Iterable[str]) -> list[list[str]]:
    """The globs for single names, cut at each `**`. Only the first run can be empty."""
    runs: list[list[str]] = [[]]
    for glob in globs:
        if glob == "**":
            runs.append([])
        elif glob not in ("", "."):
            runs[-1].append(glob)
    return [runs[0], *filter(None, runs[1:])]


def _fits_at(names: list[str], position: int, run: list[str]) -> bool:
    return position + len(run) <= len(names) and all(
        map(_fits, names[position : position + len(run)], run)
    )


def _fits(name: str, glob: str) -> bool:
    """The standard library's translation of a glob does not backtrack."""
    return fnmatchcase(name, glob) if "*" in glob or "?" in glob or "[" in glob else name == glob


class ArgumentPath:
    """A way into the arguments, such as `employeeId`, `filter.owner` or `items[].id`."""

    def __init__(self, text: str) -> None:
        if not re.fullmatch(r"[^.\[\]]+(\[\])*(\.[^.\[\]]+(\[\])*)*", text):
            raise InputError(
                f"`{text}` is not a path into the arguments",
                "write it like employeeId, filter.owner or items[].id",
            )
        self.text = text
        pieces = re.findall(r"[^.\[\]]+|\[\]", text)
        self.steps: tuple[str | None, ...] = tuple(_EACH if p == "[]" else p for p in pieces)
        self.argument: str = pieces[0]

    def values(self, data: Any) -> list[Any]:
        """Every value there, with MISSING wherever the way is broken or a list is empty."""
        if len(self.steps) == 1 and type(data) is dict:
            value = data.get(self.argument, MISSING)
            if type(value) is not list:
                return [value]
        found = [data]
        for step in self.steps:
            if step is _EACH:
                found = [item for value in found for item in _items(value)]
            else:
                found = [v.get(step, MISSING) if type(v) is dict else MISSING for v in found]
        return [i for value in found for i in (_items(value) if type(value) is list else [value])]

    def is_absent(self, data: Any) -> bool:
        """Whether an object on the way lacks the key, as against holding nothing under it."""
        found = [data]
        for step in self.steps:
            if step is _EACH:
                found = [item for value in found for item in _items(value)]
            elif any(type(value) is dict and step not in value for value in found):
                return True
            else:
                found = [value[step] for value in found if type(value) is dict]
        return False


def _items(value: Any) -> list[Any]:
    return value if type(value) is list and value else [MISSING]


class Reach:
    """Where some paths lead, read as loosely as a forgiving server reads its arguments.

    Letter case and lists make no difference, and text in place of an object may be its JSON.
    """

    def __init__(self, paths: Iterable[Iterable[str | None]] = ()) -> None:
        self._paths = [[key.casefold() for key in path if key is not _EACH] for path in paths]

    def __bool__(self) -> bool:
        return bool(self._paths)

    def below(self, key: str | None) -> "Reach":
        """None stands for an item of a list."""
        if key is None or not self._paths:
            return self
        return Reach(path[1:] for path in self._paths if path[:1] == [key.casefold()])

    def covers(self, value: Any) -> bool:
        return [] in self._paths or (bool(self._paths) and type(value) is str)

    def touches(self, value: Any) -> bool:
        """Whether it covers the value, or anything in it."""
        inside = (self.below(key).touches(item) for key, item in children(value))
        return bool(self._paths) and (self.covers(value) or any(inside))


def children(value: Any) -> Iterable[tuple[str | None, Any]]:
    if type(value) is dict:
        return value.items()
    return [(None, item) for item in value] if type(value) is list else ()


class UriTemplate:
    """An MCP resource such as `hr://employees/{employeeId}`. Its fields become arguments."""

    def __init__(self, text: str) -> None:
        self.text = text
        pieces = re.split(r"\{(\w+)\}", text)
        self._fields = pieces[1::2]
        if len(set(self._fields)) < len(self._fields) or re.search("[{}]", "".join(pieces)):
            raise InputError(
                f"`{text}` is not a resource template", "write it like hr://employees/{employeeId}"
            )
        # A field holds nothing that a server might decode into some other resource.
        field = r"((?!\.\.?(?:/|\Z))[^/\\?#%\s]{1,1024})"
        self._regex = re.compile(field.join(map(re.escape, pieces[::2])))

    def arguments(self, uri: str) -> dict[str, str] | None:
        match = self._regex.fullmatch(uri)
        return dict(zip(self._fields, match.groups(), strict=True)) if match else None
