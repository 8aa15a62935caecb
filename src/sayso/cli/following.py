"""Prints the record from a cursor, and goes on printing it as it grows."""

import sys
import time
from typing import Protocol

from msgspec.structs import replace

from sayso.base.errors import StoreError
from sayso.cli.output import complain
from sayso.gate.admin.records import Filter, RecordPage

_PAGE = 1000
_PAUSE = 0.5
_LONGEST_PAUSE = 15.0


class Pages(Protocol):
    def page(self, wanted: Filter, limit: int) -> RecordPage: ...


def print_pages(records: Pages, wanted: Filter, *, follow: bool) -> None:
    """A follower outlasts a server or a database that is down. Any other failure ends it."""
    pause = _PAUSE
    while True:
        try:
            page = records.page(wanted, _PAGE)
        except StoreError as error:
            if not follow:
                raise
            complain(f"{error}; trying again after record {wanted.after}")
            time.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE)
            continue
        for line in page.lines:
            sys.stdout.buffer.write(line.encode() + b"\n")
            sys.stdout.buffer.flush()  # so that a follower that is killed leaves whole lines
        wanted, pause = replace(wanted, after=page.next), _PAUSE
        if not page.more:
            if not follow:
                return
            time.sleep(_PAUSE)
