"""Edits a JSON file's text in place, so that its layout and its comments stay as they were."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from sayso.base.reading import parse_json

Path = Sequence[str | int]

_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*"|//[^\r\n]*|/\*.*?\*/', re.DOTALL)
_GAP = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class _Item(NamedTuple):
    key: str | int
    start: int
    value: int
    end: int


def without_comments(text: str) -> str:
    """Everything else keeps its position."""
    return _STRING_OR_COMMENT.sub(
        lambda found: found[0] if found[0][0] == '"' else re.sub(r"[^\r\n]", " ", found[0]), text
    )


class JsonText:
    def __init__(self, text: str, file: str) -> None:
        self._file = file
        self._set(text)

    def add(self, path: Path, value: Any, key: str | None = None) -> None:
        """To the end of the list or the object at `path`."""
        text = self.text
        opening, items, closing = self._container(path)
        newline = "\r\n" if "\r\n" in text else "\n"
        indented = re.search(r"(?m)^[ \t]+(?=\S)", self._bare)
        unit = indented[0] if indented else "  "
        written = json.dumps(value, indent=unit)
        written = written if key is None else f"{json.dumps(key)}: {written}"
        written = f"\n{written}".replace("\n", newline + unit * (len(path) + 1))
        # After any comment that follows the last item.
        end = len(text[:closing].rstrip())
        last = items[-1].end if items else opening + 1
        tail = text[end:]
        if not items and "\n" not in text[end:closing]:
            tail = newline + unit * len(path) + text[closing:]
        self._set(text[:last] + ("," if items else "") + text[last:end] + written + tail)

    def remove(self, path: Path) -> None:
        text = self.text
        opening, items, closing = self._container(path[:-1])
        at = next(at for at, item in enumerate(items) if item.key == path[-1])
        item, is_last = items[at], at == len(items) - 1
        before, after = text[: item.start], text[item.end :]
        if not is_last:
            comma = self._bare.index(",", item.end)
            after = text[item.end : comma] + text[comma + 1 :]
        elif at:
            comma = self._bare.index(",", items[at - 1].end)
            before = text[:comma] + text[comma + 1 : item.start]
        elif not (text[opening + 1 : item.start] + text[item.end : closing]).strip():
            after = text[closing:]
        # The line break before it stays wherever what follows would otherwise join a comment.
        in_comment = self._bare[len(text[: item.start].rstrip()) - 1] == " "
        joins = in_comment and not after.startswith(("\n", "\r"))
        self._set((before if joins else before.rstrip()) + after)

    def _set(self, text: str) -> None:
        self.text, self._bare = text, without_comments(text)
        self.data = parse_json(self._bare, self._file)

    def _container(self, path: Path) -> tuple[int, list[_Item], int]:
        opening = self._skip(0)
        items, closing = self._items(opening)
        for step in path:
            opening = next(item.value for item in items if item.key == step)
            items, closing = self._items(opening)
        return opening, items, closing

    def _items(self, opening: int) -> tuple[list[_Item], int]:
        bare, items, at = self._bare, list[_Item](), self._skip(opening + 1)
        while bare[at] not in "]}":
            key, value = len(items), at
            if bare[opening] == "{":
                key, after = _DECODER.raw_decode(bare, at)
                value = self._skip(after)
            end = _DECODER.raw_decode(bare, value)[1]
            items.append(_Item(key, at, value, end))
            at = self._skip(end)
        return items, at

    def _skip(self, at: int) -> int:
        gap = _GAP.match(self._bare, at)
        return gap.end() if gap else at
