"""Building blocks for saying what a host's built-in tool means in the coding preset."""

import re
from collections.abc import Callable, Mapping
from posixpath import join
from typing import Any

from sayso.shell.evaluate.values import names_picked

Arguments = dict[str, Any]
Meaning = tuple[str, Any]
Translation = Callable[[Arguments], Meaning]

BOOKKEEPING = "agent.bookkeeping"

_WILD = re.compile(r"[*?\[{(]")
# Claude takes blanks, and commas outside braces, to separate globs.
_SEVERAL = re.compile(r"(?<![^\s,])(?!!)(?:\{[^{}]*+\}|[^\s,])++")
_ESCAPES = re.compile(r"\.\.|[{,(|][/~]")


def translated(table: Mapping[str, Translation], tool: str, given: Any) -> Meaning:
    """A tool that is not built in keeps its name and its arguments."""
    translation = table.get(tool)
    if translation is None:
        return tool, {} if given is None else given
    return translation(given if isinstance(given, dict) else {})


def renamed(operation: str, *same: str, **sources: str) -> Translation:
    """Takes only what says what the call does, so a retry with a new caption is the same call."""
    names = sources | {name: name for name in same}
    return lambda given: (
        operation,
        {name: given[source] for name, source in names.items() if given.get(source) is not None},
    )


def whole(operation: str) -> Translation:
    return lambda given: (operation, given)


def bookkeeping(*tools: str) -> dict[str, Translation]:
    return {tool: _bookkeeping(tool) for tool in tools}


def search(operation: str, folder: str, globs: str) -> Translation:
    """`folder` and `globs` name the arguments that say where it looks."""

    def translation(given: Arguments) -> Meaning:
        reads = operation == "filesystem.read"
        paths = reached(given.get(folder) or ".", given.get(globs) or [], reads=reads)
        pattern = {"pattern": given["pattern"]} if "pattern" in given else {}
        return operation, {"path": paths, **pattern}

    return translation


def reached(folder: Any, globs: Any, *, reads: bool) -> Any:
    """The folders that the globs start from, the globs themselves, and secrets that they pick."""
    globs = globs if isinstance(globs, list) else [globs]
    if not all(isinstance(each, str) for each in (folder, *globs)):
        return None
    paths = []
    for glob in (each for each in globs if not each.startswith("!")):
        base = glob if glob.startswith(("/", "~/")) else join(folder, glob)
        if wild := _WILD.search(glob):
            rest = glob[wild.start() :]
            start = base.removesuffix(rest).rpartition("/")[0]
            paths.append("/" if _ESCAPES.search(rest) else start or "/")
        paths.append(base)
        for each in _SEVERAL.findall(glob) if reads else ():
            paths += (join(folder, name) for name in names_picked(each)[1:])
    return list(dict.fromkeys(paths)) if paths else folder


def _bookkeeping(tool: str) -> Translation:
    return lambda _: (BOOKKEEPING, {"tool": tool})
