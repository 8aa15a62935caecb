"""The difference between two texts of a policy, as a person reviews it."""

import difflib
from collections.abc import Iterator


def lines_of(text: str) -> list[str]:
    # Any other line break stays, to be spelled out: YAML readers disagree about them.
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []


def unified_diff(old: str, new: str, was: str, now: str) -> Iterator[str]:
    return difflib.unified_diff(lines_of(old), lines_of(new), was, now, lineterm="")
