"""Merges a policy with those that it extends, and remembers where each part was written."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

from sayso.base.documents import Document

_NAMED_ENTRIES = {
    *("roles", "agents", "vars", "conditions", "operations", "servers", "exceptions", "programs"),
    *("lookups", "limits"),
}


class Layers(Document):
    """Lists add up. Of a setting, or of entries with one name, the uppermost counts."""

    def __init__(self, uppermost_first: Sequence[Document]) -> None:
        top = uppermost_first[0]
        data = reduce(_merged, (layer.data for layer in reversed(uppermost_first)))
        super().__init__(data, top.file, top.lines)
        self._layers = uppermost_first

    def place(self, path: Sequence[str | int]) -> tuple[str, int]:
        candidates = [(layer, layer.data) for layer in self._layers]
        for depth, step in enumerate(path):
            if isinstance(step, int):
                position = step
                for layer, items in candidates:
                    if not isinstance(items, list):
                        break
                    if position < len(items):
                        return layer.place([*path[:depth], position, *path[depth + 1 :]])
                    position -= len(items)
                break
            having = [(layer, d[step]) for layer, d in candidates if type(d) is dict and step in d]
            candidates = having or candidates
            if not having or (depth and path[depth - 1] in _NAMED_ENTRIES):
                break
        return candidates[0][0].place(path)


def _merged(lower: Any, upper: Any, section: str = "") -> Any:
    if isinstance(lower, list) and isinstance(upper, list):
        return upper + lower
    if section == "sandbox" and upper is True and isinstance(lower, dict):
        return lower  # `true` says that it is on, not that `required` is dropped
    if not (isinstance(lower, dict) and isinstance(upper, dict)):
        return upper
    if section in _NAMED_ENTRIES:
        return lower | upper
    return lower | {key: _merged(lower.get(key), value, key) for key, value in upper.items()}
