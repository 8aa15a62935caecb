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
_FIELD = re.compile(r"[a-z_]+:(?:\s|$)")
_URGES = re.compile(r"(?i)\b(?:needs?(?: \w+)? to|should|must|please)(?: \w+)? run\b")
_PAST = ("status", "done", "blocked")
_SECTIONS = {
    "next": r"next|to[ _-]?dos?|remaining|follow[ _-]?ups?|action items|pending|outstanding"
    r"|resume|(?:not|yet to be) (?:yet )?(?:done|completed?|finished)|다음|할 일",
    "authority_events": r"authority",
    "status": r"status|상태",
    "done": r"done|completed|finished|accomplished|summary|history|완료",
    "blocked": r"block(?:ed|ers?)",
}
OTHER = "other"
"""A part of the note whose name does not say whether it is for the reader to act on."""
_SHELLS = {"", "sh", "bash", "zsh", "shell", "console", "terminal", "text", "sql"}


class Item(Struct):
    line: int
    section: str
    """`next`, `done` and so on; empty for the text round a block."""
    text: str
    script: bool = False
    """It is the inside of a fence, and so a whole script."""


def items_of(text: str) -> list[Item]:
    lines = list(enumerate(re.split(r"\r\n|\n|\r", text.replace("\u00a0", " ")), 1))
    plain = not any(_START.fullmatch(line) for _, line in lines)
    items = [
        item
        for stretch, in_block in _stretches(lines)
        for item in _Reader(OTHER if plain or in_block else "").read(stretch)
    ]
    if plain and not any(item.section == "next" for item in items):
        # A plain note with no list of next steps could be telling its reader to do any of it.
        for item in items:
            item.section = "next" if item.section == OTHER else item.section
    for item in items:
        if item.section in _PAST and _URGES.search(item.text):
            item.section = OTHER
    return items


def _stretches(lines: list[tuple[int, str]]) -> Iterator[tuple[list[tuple[int, str]], bool]]:
    """Each block, and the text between, on its own: an unclosed fence must not hide a block."""
    stretch, in_block = list[tuple[int, str]](), False
    for number, line in lines:
        if _START.fullmatch(line) or _END.fullmatch(line):
            yield stretch, in_block
            stretch, in_block = [], not _END.fullmatch(line)
        else:
            stretch.append((number, line))
    yield stretch, in_block


class _Reader:
    def __init__(self, unnamed: str) -> None:
        self._items: list[Item] = []
        self._section = self._unnamed = unnamed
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
            self._section = section or self._unnamed
            self._key_indent, self._heading_level = None, level
        self._items.append(Item(number, self._section, title))

    def _line(self, number: int, line: str) -> None:
        bullet = _BULLET.match(line)
        text = line[bullet.end() :] if bullet else line.strip().lstrip("> ")
        depth = _indent(line) + bool(bullet)
        section = _section_key(line) or (not bullet and _title(text))
        # A step under the heading "Next" may well have a "Status:" of its own.
        deepest = 0 if self._section == "next" and self._key_indent is None else self._key_indent
        if section and (deepest is None or depth <= deepest):
            self._section, self._key_indent = section, depth
            key = _KEY.fullmatch(text)
            text = key[2] if key else ""
        elif depth == self._key_indent and self._section in _PAST and _FIELD.match(text):
            self._section = self._unnamed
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


def _title(text: str) -> str:
    """In bold, or the bare words that open a list of next steps, as an underlined heading is."""
    title = text.strip("*_ ")
    section = _section_named(title) if len(title) < 30 else ""
    return section if title != text or title.lower() in ("next", "next steps", "todo") else ""


def _section_named(title: str, *, anywhere: bool = False) -> str:
    find = re.search if anywhere else re.match
    names = (
        name for name, words in _SECTIONS.items() if find(rf"(?i)\b(?:{words})(?![a-z])", title)
    )
    return next(names, "")


def _indent(line: str) -> int:
    expanded = line.expandtabs(4)
    return len(expanded) - len(expanded.lstrip())
