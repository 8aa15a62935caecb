"""A target whose id is put together from several arguments, as in `{owner}/{repo}`."""

import re
from typing import Any

from sayso.base.errors import InputError
from sayso.policy.patterns import MISSING, ArgumentPath
from sayso.relations.relationship import is_plain_id

_EXAMPLE = 'write it like "{owner}/{repo}"'


def is_joined(text: str) -> bool:
    return "{" in text or "}" in text


class JoinedId:
    """No two sets of arguments give the same id, or `a/b` and `c` could pass for `a` and `b/c`."""

    def __init__(self, text: str) -> None:
        pieces = re.split(r"\{([^{}]*)\}", text)
        self.text = text
        self._literals, names = pieces[::2], pieces[1::2]
        if not all(re.fullmatch(r"[^\s\[\]]+", n) for n in names) or is_joined("".join(pieces)):
            raise InputError(f"`{text}` does not name one argument in each `{{}}`", _EXAMPLE)
        self.paths = tuple(map(ArgumentPath, names))
        between = [{c for c in each if not c.isalnum()} for each in self._literals[1:-1]]
        if not all(between):
            raise InputError(f"in `{text}`, no mark separates the arguments", _EXAMPLE)
        if not is_plain_id("x".join(self._literals)):
            raise InputError(f"an id such as `{text}` cannot hold `#` or outer spaces", "use `/`")
        self._separators = frozenset[str]().union(*between)

    def values(self, data: Any) -> list[Any]:
        """The one id, or MISSING."""
        joined = self._literals[0]
        for path, literal in zip(self.paths, self._literals[1:], strict=True):
            if not (piece := self._piece(path, data)):
                return [MISSING]
            joined += piece + literal
        return [joined]

    def _piece(self, path: ArgumentPath, value: Any) -> str:
        for step in path.steps:
            value = value.get(step) if type(value) is dict else None
        text = str(value) if type(value) in (int, str) else ""
        # A tool that puts the pieces in an address would read `..` as some other object.
        usable = is_plain_id(text) and text not in (".", "..")
        return text if usable and self._separators.isdisjoint(text) else ""
