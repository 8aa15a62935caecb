"""Styles the lines of a diff, and finds the part of each that changed."""

from itertools import groupby, pairwise

from msgspec import Struct

_STYLES = {"+": "added", "-": "removed", "@": "hunk"}


class Line(Struct):
    """Its text is `start`, `changed` and `end`, in that order."""

    style: str
    start: str
    changed: str = ""
    end: str = ""


def diff_lines(texts: list[str]) -> list[Line]:
    lines = [Line(_STYLES.get(text[:1], ""), text) for text in texts]
    runs = [list(run) for _, run in groupby(lines, lambda line: line.style)]
    for old, new in pairwise(runs):
        if (old[0].style, new[0].style) == ("removed", "added") and len(old) == len(new):
            for pair in zip(old, new, strict=True):
                _split_at_change(pair)
    return lines


def file_diff_lines(texts: list[str]) -> list[Line]:
    """For a unified diff that names its files. Those lines were neither removed nor added."""
    lines = diff_lines(texts)
    for at in range(len(texts) - 2):
        if [text[:3] for text in texts[at : at + 3]] == ["---", "+++", "@@ "]:
            lines[at : at + 2] = [Line("hunk", text) for text in texts[at : at + 2]]
    return lines


def _split_at_change(pair: tuple[Line, Line]) -> None:
    texts = [line.start for line in pair]
    first = 1 + _shared_start(*(text[1:] for text in texts))
    shared_end = _shared_start(*(text[first:][::-1] for text in texts))
    if first + shared_end > 1:
        for line, text in zip(pair, texts, strict=True):
            last = len(text) - shared_end
            line.start, line.changed, line.end = text[:first], text[first:last], text[last:]


def _shared_start(one: str, other: str) -> int:
    differences = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differences, min(len(one), len(other)))
