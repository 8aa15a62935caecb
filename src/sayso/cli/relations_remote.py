"""`sayso relations`, when a server holds the relationships."""

import re
from collections.abc import Sequence

from sayso.base.errors import InputError
from sayso.gate.remote.client import Remote
from sayso.gate.remote.wire import RowCounts
from sayso.relations.relationship import Relationship

_ROUTE = "/v1/relationships"
_ABOUT_A_ROW = re.compile(r"(?:add|relationships):(\d+): (.*)", re.DOTALL)


def send_rows(
    remote: Remote,
    numbered: Sequence[tuple[int, Relationship]],
    file: str,
    source: str,
    *,
    replace: bool = False,
    dry_run: bool = False,
    force: bool = False,
) -> RowCounts:
    if dry_run and not replace:
        raise InputError("through a server, only a sync has a dry run", "add --replace")
    rows = [row for _, row in numbered]
    sync = {"relationships": rows, "dry_run": dry_run, "force": force}
    method, body = ("PUT", sync) if replace else ("POST", {"add": rows})
    try:
        return remote.as_application(f"{method} {_ROUTE}", {"source": source, **body}, RowCounts)
    except InputError as error:
        if not (about := _ABOUT_A_ROW.fullmatch(error.cause)):
            raise
        # The server counts rows, but the person has a file of lines.
        raise InputError(about[2], file=file, line=numbered[int(about[1]) - 1][0]) from None


def send_removal(remote: Remote, row: Relationship) -> int:
    return remote.as_application(f"POST {_ROUTE}", {"remove": [row]}, RowCounts).removed
