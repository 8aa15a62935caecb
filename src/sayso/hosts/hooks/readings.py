"""Hosts change a path after the hook has seen it. Each path that may come of it is judged.

The core adds the readings that any tool may make: of `~`, and of `..` after a link.
"""

import re
from collections.abc import Callable
from typing import Any

from sayso.hosts.hooks.tools import Arguments, Meaning, Translation

Reader = Callable[[str], list[str]]

# What JavaScript's `trim` takes off, which is not quite what Python's `strip` does.
BLANKS = (
    "\t\n\v\f\r \xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000\ufeff"
)
_MENTION = re.compile(r"\A@[\\/]*(?=[^\\/])")
_MOST_DECODINGS = 3  # Gemini's `replace` resolves a path, and then what came of that


def trimmed(path: str) -> list[str]:
    return [path.strip(BLANKS)]


def as_gemini_reads(path: str) -> list[str]:
    """It drops a leading `@`, unless such a file exists, and decodes `%2E` as in a URL."""
    paths = latest = [path, _MENTION.sub("", path)]
    if "%" not in path:
        return paths
    from urllib.parse import unquote

    for _ in range(_MOST_DECODINGS):
        # It decodes the path once that is absolute, so `%2Fetc` and `%7E` stay in the project.
        latest = [re.sub(r"\A(?=[/~])", "" if p[:1] == "/" else "./", unquote(p)) for p in latest]
        paths = paths + latest
    return paths


def in_every_reading(translation: Translation, field: str, reader: Reader) -> Translation:
    """`field` is the host's name for the path. Most paths have one reading, and stay as given."""

    def translate(given: Arguments) -> Meaning:
        written = given.get(field)
        readings = dict.fromkeys([written, *reader(written)]) if isinstance(written, str) else {}
        operation, args = translation(given)
        if len(readings) > 1 and args.get("path") is not None:
            found = (translation(given | {field: each})[1]["path"] for each in readings)
            args["path"] = list(dict.fromkeys(path for each in found for path in listed(each)))
        return operation, args

    return translate


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
