"""Brace expansion and file name matching, as bash does them."""

import re
from collections.abc import Callable
from fnmatch import filter as matching

from sayso.shell.budget import Budget
from sayso.shell.limits import MAX_FOLDERS, MAX_WORDS, TooManyWordsError

WILD = re.compile(r"[*?]|\A[^\[]*+\[.+\]", re.DOTALL)

_INNERMOST = re.compile(r"\{([^{}]*)\}")
_RANGE = re.compile(r"(-?\d{1,9}|[A-Za-z])\.\.(-?\d{1,9}|[A-Za-z])(?:\.\.-?(\d{1,9}))?")
_HIDE, _SHOW = str.maketrans("{}", "\4\5"), str.maketrans("\4\5", "{}")
_TOO_MANY = f"a word expands to more than {MAX_WORDS:,} others"


def expand_braces(text: str, budget: Budget) -> list[str]:
    done: dict[str, None] = {}
    pending = [text]
    for _ in range(4 * MAX_WORDS):
        if not pending:
            return list(done)
        word = pending.pop()
        group = _INNERMOST.search(word)
        if group is None:
            done[word.translate(_SHOW)] = None
            continue
        choices = _choices(group[1]) or [group[0].translate(_HIDE)]
        budget.spend(len(choices) * (8 + len(word) // 100))
        budget.hold(len(choices) * (len(word) - len(group[0])))
        pending += (word[: group.start()] + each + word[group.end() :] for each in choices[::-1])
        if len(pending) + len(done) > MAX_WORDS:
            break
    raise TooManyWordsError(_TOO_MANY)


def _choices(inside: str) -> list[str]:
    if "," in inside:
        return inside.split(",")
    match = _RANGE.fullmatch(inside)
    if match is None or match[1].isalpha() != match[2].isalpha():
        return []
    letters = match[1].isalpha()
    first, last = (ord(end) if letters else int(end) for end in match.group(1, 2))
    step = int(match[3] or 1) or 1
    steps = range(first, last + 1, step) if first <= last else range(first, last - 1, -step)
    if len(steps) > MAX_WORDS:
        raise TooManyWordsError(_TOO_MANY)
    padded = any(re.match(r"-?0\d", end) for end in match.group(1, 2))
    width = max(len(match[1]), len(match[2])) if padded else 0
    return [chr(each) if letters else str(each).zfill(width) for each in steps]


def escape(text: str) -> str:
    return re.sub(r"([*?[])", r"[\1]", text)


def expand_glob(pattern: str, folder: str, entries: Callable[[str], list[str]]) -> list[str]:
    """The matches, spelled as the shell would pass them."""
    # A character class is widened to any character: too many matches are safe, too few are not.
    pattern = re.sub(r"\[[^\]/]*\[([:=.])[^\]/]*\1\][^\]/]*\]", "?", pattern).replace("[^", "[!")
    base = "" if pattern.startswith("/") else folder + "/"
    segments = pattern.split("/")
    paths, listed, wild = [""], 0, False
    for index, segment in enumerate(segments):
        slash = "/" if index < len(segments) - 1 else ""
        if not WILD.search(segment) and (not wild or segment in (".", "..")):
            paths = [path + segment + slash for path in paths]
            continue
        wild = True
        listed += len(paths)
        if listed > MAX_FOLDERS and segment:
            raise TooManyWordsError(f"a glob looks into more than {MAX_FOLDERS} folders")
        if not segment:
            paths = [path + slash for path in paths if entries(base + path)]
            continue
        paths = [p + n + slash for p in paths for n in names_matching(entries(base + p), segment)]
        if len(paths) > MAX_WORDS:
            raise TooManyWordsError(_TOO_MANY)
    return sorted(paths)


def names_matching(names: list[str], segment: str) -> list[str]:
    if not segment.startswith("."):
        return [name for name in matching(names, segment) if not name.startswith(".")]
    # Older shells let `.?` and `.*/x` reach the parent. A bare `.*` is how people list dotfiles.
    return matching(names if segment == ".*" else [*names, ".."], segment)
