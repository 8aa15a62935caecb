"""Lets a filter skip most of a long record: each full block of it has a list of what occurs there.

An index on each column would do the same, but would add its pages to every synced commit.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from msgspec import Struct

from sayso.store.database import Database, Row

SIZE = 256
COLUMNS = "ts, event, user_name, agent, verdict, targets, actors"
_PAGE = 50

Test = tuple[str, Sequence[Any]]
"""A condition in SQL, and its values."""


class Block(Struct, frozen=True):
    earliest: str
    latest: str
    terms: set[str]

    def covers(self, columns: Row) -> bool:
        return self.earliest <= columns[0] <= self.latest and self.terms.issuperset(_terms(columns))


class Blocks:
    """Block N holds the records from N * SIZE + 1 to (N + 1) * SIZE."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def seal(self, project: str, number: int) -> None:
        sql = f"SELECT {COLUMNS} FROM records WHERE project = ? AND seq > ? AND seq <= ?"
        rows = self._database.rows(sql, (project, *span(number)))
        times = [str(row[0]) for row in rows]
        terms = listed(sorted(set().union(*map(_terms, rows))))
        self._database.run(
            "INSERT INTO record_blocks VALUES (?, ?, ?, ?, ?) ON CONFLICT (project, number) DO"
            " UPDATE SET earliest = excluded.earliest, latest = excluded.latest,"
            " terms = excluded.terms",
            (project, number, min(times), max(times), terms),
        )

    def get(self, project: str, number: int) -> Block:
        sql = "SELECT earliest, latest, terms FROM record_blocks WHERE project = ? AND number = ?"
        earliest, latest, terms = map(str, self._database.row(sql, (project, number)) or [""] * 3)
        return Block(earliest, latest, set(terms.split("\n")[1:-1]))

    def matching(
        self, project: str, tests: list[Test], start: int, end: int, *, backward: bool
    ) -> Iterator[int]:
        """The numbers, from `start` and below `end`, of the blocks that may hold a match."""
        where, values = joined([("project = ?", [project]), *tests])
        sql = (
            f"SELECT number FROM record_blocks WHERE {where} AND number > ? AND number < ?"
            f" ORDER BY number {'DESC' if backward else 'ASC'} LIMIT {_PAGE}"
        )
        bounds = (start - 1, end)
        while page := [number for (number,) in self._database.rows(sql, [*values, *bounds])]:
            yield from page
            if len(page) < _PAGE:
                return
            bounds = (start - 1, page[-1]) if backward else (page[-1], end)

    def drop_through(self, project: str, seq: int) -> None:
        sql = "DELETE FROM record_blocks WHERE project = ? AND number < ?"
        self._database.run(sql, (project, seq // SIZE))
        # What is left of the next one must not go on naming those who were pruned.
        sql = "SELECT 1 FROM records WHERE project = ? AND seq = ?"
        if self._database.row(sql, (project, span(seq // SIZE)[1])):
            self.seal(project, seq // SIZE)


def span(number: int) -> tuple[int, int]:
    """After the first, through the second."""
    return number * SIZE, (number + 1) * SIZE


def occurs(kind: str, names: Sequence[str], verdict: str | None) -> Test:
    """Any of them, as an `e`vent, a `p`erson, an `a`gent or a `t`arget."""
    ending = "" if verdict is None else f"{verdict}\n"
    lines = (name.partition("\n")[0] for name in names)
    test = " OR ".join([contains("terms")] * len(names))
    return f"({test})", [f"\n{kind}{line}\t{ending}" for line in lines]


def with_verdict(verdict: str) -> Test:
    return contains("terms"), [f"\t{verdict}\n"]


def contains(column: str) -> str:
    """Not LIKE, which has wildcards and in SQLite ignores case."""
    return f"replace({column}, ?, '') <> {column}"


def listed(names: Iterable[str]) -> str:
    lines = "\n".join(names)
    return f"\n{lines}\n"


def joined(tests: list[Test]) -> tuple[str, list[Any]]:
    return " AND ".join(sql for sql, _ in tests), [value for _, values in tests for value in values]


def _terms(columns: Row) -> list[str]:
    """Each comes with its record's verdict, since "what was this user denied" is a usual query."""
    _, event, user, agent, verdict, targets, actors = columns
    lines = f"e{event}\np{user or ''}\na{agent or ''}" + str(targets).replace("\n", "\nt")
    lines += str(actors).replace("\n", "\np") + "\n"
    return lines.replace("\n", f"\t{verdict or ''}\n").split("\n")[:-1]
