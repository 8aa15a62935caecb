"""Searches several projects' records as one list, a page at a time and in either direction."""

import heapq
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import chain, islice

from msgspec import Struct
from msgspec.structs import replace

from sayso.audit.explain import event_line
from sayso.audit.headings import whole_summary
from sayso.audit.people import answered_by
from sayso.gate.admin.records import Filter, Record, RecordReader

MOST_READ = 50_000
"""By one page or one count, so that a search keeps no server busy."""
_AT_ONCE = 500

Readers = Mapping[str, RecordReader]
"""By the project's name."""
Position = dict[str, int]
"""A place between two records: for each project, the number of the last one before it."""


class Search(Struct, frozen=True, kw_only=True):
    indexed: Filter
    text: str = ""
    """Part of a command, a path, a target or an id, in either case."""
    answered_by: str = ""
    approval: str = ""

    def matches(self, record: Record) -> bool:
        return (
            self.approval in ("", record.get("approval"))
            and (not self.answered_by or self.answered_by in answered_by(record))
            and (not self.text or _folded(self.text) in _folded(_searched_text(record)))
        )


class Found(Struct, frozen=True):
    records: list[Record]
    """Newest first."""
    newer: Position | None
    older: Position | None
    gave_up_at: str | None
    """The time of the last record read, if `MOST_READ` were not enough to fill the page."""


def search_page(
    readers: Readers, search: Search, size: int, start: Position | None, *, backward: bool
) -> Found:
    """With no `start`, the newest page. Records that arrive meanwhile shift no page."""
    is_newest, wanted = start is None, _narrowed(search)
    if start is None:
        newest = {name: reader.latest(wanted, 1) for name, reader in readers.items()}
        start = {name: found[0]["seq"] for name, found in newest.items() if found}
    records: list[Record] = []
    reached, more, gave_up_at = dict(start), False, None
    for count, record in enumerate(_merged(readers, wanted, start, backward=backward)):
        matches = search.matches(record)
        if more := count == MOST_READ or (matches and len(records) == size):
            gave_up_at = record["ts"] if len(records) < size else None
            break
        reached[record["project"]] = record["seq"] - backward
        if matches:
            records.append(record)
    onward = reached if more else None
    if backward:
        return Found(records, None if is_newest else start, onward, gave_up_at)
    return Found(records[::-1], onward, start, gave_up_at)


def count_calls(readers: Readers, search: Search) -> tuple[Counter[str], bool]:
    """By what approved each, or else by its verdict; and whether that is all of them.

    The search's own kind of record is passed over, since it would leave one count or none.
    """
    calls = replace(search.indexed, events=["decision"], verdict=None)
    search = replace(search, indexed=calls, approval="")
    records = _merged(readers, _narrowed(search), None, backward=True)
    counted = filter(search.matches, islice(records, MOST_READ))
    counts = Counter(each.get("approval") or each["verdict"] for each in counted)
    return counts, next(records, None) is None


def _narrowed(search: Search) -> Filter:
    return replace(search.indexed, mentions=search.answered_by or None)


def _merged(
    readers: Readers, wanted: Filter, start: Position | None, *, backward: bool
) -> Iterator[Record]:
    def onward(name: str, reader: RecordReader) -> Iterator[Record]:
        last = None if start is None else start.get(name, 0)
        if backward:
            return reader.newest_first(wanted, _AT_ONCE, None if last is None else last + 1)
        return reader.oldest_first(replace(wanted, after=last or 0))

    streams = [onward(name, reader) for name, reader in readers.items()]
    return heapq.merge(*streams, key=lambda each: (each["ts"], each["project"]), reverse=backward)


def _searched_text(record: Record) -> str:
    line = whole_summary(record) if record["event"] == "decision" else event_line(record)
    others = (record.get(name) for name in ("id", "request", "run", "target", "summary"))
    return "\n".join(map(str, chain([line], filter(None, others), record.get("targets") or ())))


def _folded(text: str) -> str:
    """macOS keeps a file's name decomposed, and people type it composed."""
    return unicodedata.normalize("NFC", text).casefold()
