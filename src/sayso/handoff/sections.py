"""Splits a handoff note, however loosely it is written, into the items of its sections."""

import re
from collections.abc import Iterator

from msgspec import Struct

_START = re.compile(r"[\s>#*`]*[-\u2013\u2014=]+ ?HANDOFF ?[-\u2013\u2014=]+[\s*`]*", re.I)
_END = re.compile(
    r"[\s>#*`]*[-\u2013\u2014=]+ ?END(?:[ _-]HANDOFF)? ?[-\u2013\u2014=]+[\s*`]*", re.I
)
_FENCE = re.compile(r"[\s>]*(?:[-*+] +|\d+[.)] +)?(`{3,}|~{3,}) *([\w-]*)[^`]*")
_BULLET = re.compile(r"[\s>]*(?:[-*+\u2022]|\d+[.)]) +(?:\[[ xX]\] +)?")
_HEADING = re.compile(r" {0,3}(#{1,6}) +(.*)")
_KEY = re.compile(r"""[*_"'`]*(\w[\w -]{0,30}?)[*_"'`]* ?[:=\uff1a][*_]*(?!//) *(.*)""")
_SECTIONS = {
    "next": r"next|to[ _-]?dos?|remaining|follow[ _-]?ups?|action items|다음|할 일",
    "authority_events": r"authority",
    "status": r"status|상태",
    "done": r"done|completed|finished|완료",
    "blocked": r"block(?:ed|ers?)",
}
_SHELLS = {"", "sh", "bash", "zsh", "shell", "console", "terminal", "text", "sql"}


class Item(Struct):
    line: int
    section: str
    """`next`, `done` and so on; empty outside any known section."""
    text: str
    script: bool = False
    """It is the inside of a fence, and so a whole script."""


def items_of(text: str) -> list[Item]:
    lines = list(enumerate(re.split(r"\r\n|\n|\r", text.replace("\u00a0", " ")), 1))
    items = [item for stretch in _stretches(lines) for item in _Reader().read(stretch)]
    structured = any(_START.fullmatch(line) for _, line in lines)
    if not structured and not any(item.section == "next" for item in items):
        # A plain note with no list of next steps could be telling its reader to do any of it.
        for item in items:
            item.section = item.section or "next"
    return items


def _stretches(lines: list[tuple[int, str]]) -> Iterator[list[tuple[int, str]]]:
    """Each block, and the text between, on its own: an unclosed fence must not hide a block."""
    stretch: list[tuple[int, str]] = []
    for number, line in lines:
        if _START.fullmatch(line) or _END.fullmatch(line):
            yield stretch
            stretch = []
        else:
            stretch.append((number, line))
    yield stretch


class _Reader:
    def __init__(self) -> None:
        self._items: list[Item] = []
        self._section = ""
        self._key_indent: int | None = None
        self._heading_level = 0

    def read(self, lines: list[tuple[int, str]]) -> list[Item]:
        remaining = iter(lines)
        for number, line in remaining:
            if fence := _FENCE.fullmatch(line):
                self._fenced(number, fence, remaining)
            elif heading := _HEADING.fullmatch(line):
                self._heading(number, len(heading[1]), heading[2])
            elif line.strip():
                self._line(number, line)
        return self._items

    def _fenced(self, number: int, fence: re.Match[str], rest: Iterator[tuple[int, str]]) -> None:
        inside = []
        for numbered in rest:
            if numbered[1].strip().startswith(fence[1]):
                break
            inside.append(numbered)
        if fence[2].lower() in _SHELLS and not any(_section_key(line) for _, line in inside):
            indent = min((_indent(line) for _, line in inside if line.strip()), default=0)
            script = "\n".join(line[indent:] for _, line in inside)
            self._items.append(Item(number + 1, self._section, script, script=True))
            return
        for at, line in inside:
            if line.strip():
                self._line(at, line)

    def _heading(self, number: int, level: int, title: str) -> None:
        section = _section_named(title, anywhere=True)
        # Under a key, `# then deploy` is more likely a comment than the end of the list.
        if section or (self._key_indent is None and level <= self._heading_level):
            self._section, self._key_indent, self._heading_level = section, None, level
        self._items.append(Item(number, self._section, title))

    def _line(self, number: int, line: str) -> None:
        bullet = _BULLET.match(line)
        text = line[bullet.end() :] if bullet else line.strip().lstrip("> ")
        depth = _indent(line) + bool(bullet)
        section = _section_key(line) or (not bullet and _bold_title(text))
        if section and (self._key_indent is None or depth <= self._key_indent):
            self._section, self._key_indent = section, depth
            key = _KEY.fullmatch(text)
            text = key[2] if key else ""
        elif not bullet and self._continues(depth):
            joint = "\n" if self._items[-1].text.endswith("\\") else " "
            self._items[-1].text += joint + text
            return
        if text.strip(" |>-[]"):
            self._items.append(Item(number, self._section, text.strip()))

    def _continues(self, depth: int) -> bool:
        """An event may be a mapping over several lines, and a command may end in a backslash."""
        last = self._items[-1] if self._items else None
        if last is None or last.script or last.section != self._section:
            return False
        nested = self._section == "authority_events" and depth > (self._key_indent or 0) + 2
        return nested or last.text.endswith("\\")


def _section_key(line: str) -> str:
    bullet = _BULLET.match(line)
    key = _KEY.fullmatch(line[bullet.end() :] if bullet else line.strip().lstrip("> "))
    return _section_named(key[1]) if key else ""


def _bold_title(text: str) -> str:
    title = text.strip("*_ ")
    return _section_named(title) if len(title) < 30 and title != text else ""


def _section_named(title: str, *, anywhere: bool = False) -> str:
    find = re.search if anywhere else re.match
    names = (
        name for name, words in _SECTIONS.items() if find(rf"(?i)\b(?:{words})(?![a-z])", title)
    )
    return next(names, "")


def _indent(line: str) -> int:
    expanded = line.expandtabs(4)
    return len(expanded) - len(expanded.lstrip())
