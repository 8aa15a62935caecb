"""The difference between two texts, at a cost that is known beforehand."""

from difflib import Match, SequenceMatcher

# Old lines times new ones. A bit is kept for each pair, and 64 are compared at a time.
MOST_PAIRS = 200_000_000


class Differ:
    """For one request, however many edits it holds."""

    def __init__(self) -> None:
        self._pairs_left = MOST_PAIRS

    def lines(self, before: str, after: str) -> list[str]:
        """As a unified diff, without the names of files."""
        old, new = _split(before), _split(after)
        if old == new:
            return ["(no line changes)" if before == after else "(only the last line end changes)"]
        start = _alike(old, new)
        end = _alike(old[start:][::-1], new[start:][::-1])
        inner_old, inner_new = old[start : len(old) - end], new[start : len(new) - end]
        same, notes = [Match(0, 0, start)], []
        if (pairs := len(inner_old) * len(inner_new)) > self._pairs_left:
            notes = ["(too long to compare line by line: unchanged lines may be shown as replaced)"]
        elif pairs:
            self._pairs_left -= pairs
            same += [Match(start + a, start + b, n) for a, b, n in _common(inner_old, inner_new)]
        same.append(Match(len(old) - end, len(new) - end, end))
        return notes + _unified(old, new, [each for each in same if each.size])


class _Matched(SequenceMatcher[str]):
    """Only its grouping into hunks is used: its own search can take cubic time."""

    def __init__(self, same: list[Match]) -> None:
        super().__init__()
        self._same = same

    def get_matching_blocks(self) -> list[Match]:
        return self._same


def _split(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _alike(old: list[str], new: list[str]) -> int:
    """How many lines both start with."""
    pairs = enumerate(zip(old, new, strict=False))
    return next((at for at, (one, other) in pairs if one != other), min(len(old), len(new)))


def _common(old: list[str], new: list[str]) -> list[tuple[int, int, int]]:
    from rapidfuzz.distance import LCSseq

    # Numbered, since the library would take two lines with one hash for the same.
    numbers: dict[str, int] = {}
    one, other = ([numbers.setdefault(line, len(numbers)) for line in each] for each in (old, new))
    return [(m.a, m.b, m.size) for m in LCSseq.editops(one, other).as_matching_blocks()]


def _unified(old: list[str], new: list[str], same: list[Match]) -> list[str]:
    lines = []
    for hunk in _Matched([*same, Match(len(old), len(new), 0)]).get_grouped_opcodes():
        lines.append(f"@@ -{_span(hunk[0][1], hunk[-1][2])} +{_span(hunk[0][3], hunk[-1][4])} @@")
        for tag, old_start, old_end, new_start, new_end in hunk:
            mark = " " if tag == "equal" else "-"
            lines += [mark + line for line in old[old_start:old_end]]
            if tag != "equal":
                lines += [f"+{line}" for line in new[new_start:new_end]]
    return lines


def _span(start: int, end: int) -> str:
    return f"{end}" if end - start == 1 else f"{start + (end > start)},{end - start}"
