"""How much of each limit has been used.

A sum is kept as a running total, with a row for each step of time in which it grew. What was used
in a window is then the last total less the first, however many calls lie between them.
"""

import math
from collections.abc import Iterable
from operator import countOf
from typing import Any

import msgspec
from msgspec import Struct

from sayso.core.charges import Charge, Reading
from sayso.policy.company_data import ONE
from sayso.store.database import Database

_MOST_STEPS = 3600
_MOST_REMEMBERED = 100_000  # counters and targets together
_COUNTER = "project = ? AND counter = ?"
_HELD = f"SELECT 'held', expires, amount FROM limit_holds WHERE {_COUNTER}"
_SUM = (
    "SELECT * FROM (SELECT 'first', spent, total_before FROM limit_sums"
    f" WHERE {_COUNTER} AND spent > ? ORDER BY spent LIMIT 1) AS earliest UNION ALL"
    " SELECT * FROM (SELECT 'last', spent, total_after FROM limit_sums"
    f" WHERE {_COUNTER} ORDER BY spent DESC LIMIT 1) AS latest UNION ALL {_HELD}"
)
_IN_WINDOW = f"FROM limit_targets WHERE {_COUNTER} AND spent > ?"
_COUNT = f"SELECT 'all', min(spent), CAST(count(*) AS TEXT) {_IN_WINDOW} UNION ALL {_HELD}"
_SPENT = f"SELECT target, spent {_IN_WINDOW} AND target"
_RUN_END = "coalesce((SELECT expires FROM runs WHERE id = ?), ?)"
_ADD = (
    f"INSERT INTO limit_sums VALUES (?, ?, ?, ?, ?, {_RUN_END})"
    " ON CONFLICT (project, counter, spent) DO UPDATE SET total_after = excluded.total_after"
)
_ADD_TARGET = (
    f"INSERT INTO limit_targets VALUES (?, ?, ?, ?, {_RUN_END})"
    " ON CONFLICT (project, counter, target)"
    " DO UPDATE SET spent = excluded.spent, expires = excluded.expires"
)
KEYS = {"limit_sums": "counter, spent", "limit_targets": "counter, target"}
"""The tables of uses, each with what follows the project in its primary key."""


class _Sum(Struct):
    """It holds for any window that starts from `since` up to `first`."""

    since: float
    first: float = math.inf
    before: int = 0
    last: float = 0.0
    after: int = 0
    holds: list[tuple[float, int]] = []


class _Targets(Struct):
    """It holds for the same windows as a `_Sum` does."""

    since: float
    first: float = math.inf
    count: int = 0
    seen: dict[str, float | None] = {}
    """When each target that has been asked about was last counted, if it was."""
    has_all: bool = False
    """Whether `seen` holds every target that counts, so that any other is new."""
    holds: list[tuple[float, int]] = []


class Limits:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._remembered = 0

    def read(self, project: str, charge: Charge, now: float) -> Reading:
        if charge.targets:
            named = self._targets(project, charge, now)
            used, holds = named.count * ONE, named.holds
            adds = ONE * countOf(map(named.seen.get, charge.targets), None)
        else:
            found = self._sum(project, charge, now)
            used = 0 if found.first == math.inf else found.after - found.before
            holds, adds = found.holds, charge.amount
        for expires, amount in holds:
            used += amount if now < expires else 0
        return used, adds

    def spend(self, project: str, charge: Charge, now: float) -> None:
        """Inside the project's write."""
        counter, spent = charge.counter, _rounded_up(now, charge.window)
        if charge.targets:
            self._spend_targets(project, charge, now, spent)
        elif charge.amount:
            found = self._sum(project, charge, now)
            spent, before = max(spent, found.last), found.after
            found.last, found.after = spent, before + charge.amount
            if found.first == math.inf:
                found.first, found.before = spent, before
            # As text, since a running total may outgrow any column.
            row = (project, counter, spent, str(before), str(found.after), *_end(charge, spent))
            self._database.run_many(_ADD, [row])

    def hold(
        self, project: str, charges: Iterable[Charge], decision: str, request: str, now: float
    ) -> None:
        """Keeps room for a call that may run before it can be recorded."""
        sql = f"INSERT INTO limit_holds VALUES (?, ?, ?, ?, ?, {_RUN_END}, ?)"
        for charge in charges:
            adds = str(self.read(project, charge, now)[1])
            body = msgspec.json.encode(charge).decode()
            row = (project, charge.counter, decision, request, adds, *_end(charge, now), body)
            self._database.run(sql, row)
        self._forget()

    def spend_held(self, project: str, decision: str, now: float) -> None:
        """Also if its room was given back meanwhile, since the call has run."""
        where, values = "FROM limit_holds WHERE project = ? AND decision = ?", (project, decision)
        for (body,) in (held := self._database.rows(f"SELECT body {where}", values)):
            self.spend(project, msgspec.json.decode(body, type=Charge), now)
        if held:
            self._database.run(f"DELETE {where}", values)
            self._forget()

    def release(self, project: str, request: str) -> None:
        """Gives back the room of the calls that did not run."""
        where, values = "WHERE project = ? AND request = ? AND amount <> '0'", (project, request)
        if self._database.row(f"SELECT 1 FROM limit_holds {where} LIMIT 1", values):
            with self._database.write(project):
                self._database.run(f"UPDATE limit_holds SET amount = '0' {where}", values)
                self._forget()

    def move_back(self, project: str, step: float) -> None:
        """After the clock was set back, each use has the time left that it had."""
        for table in KEYS:
            sql = f"UPDATE {table} SET spent = spent - ?, expires = expires - ?"
            self._database.run(f"{sql} WHERE project = ? AND spent > 0", (step, step, project))
        self._forget()

    def clear(self, project: str) -> None:
        for table in (*KEYS, "limit_holds"):
            self._database.run(f"DELETE FROM {table} WHERE project = ?", (project,))
        self._forget()

    def _sum(self, project: str, charge: Charge, now: float) -> _Sum:
        memo: dict[tuple[str, str], _Sum] = self._memo()
        key, since = (project, charge.counter), _since(charge, now)
        if (found := memo.get(key)) and found.since <= since < found.first:
            return found
        found = _Sum(since)
        self._remembered += 1
        for kind, moment, amount in self._database.rows(_SUM, (*key, since, *key, *key)):
            if kind == "first":
                found.first, found.before = moment, int(amount)
            elif kind == "last":
                found.last, found.after = moment, int(amount)
            else:
                found.holds.append((moment, int(amount)))
        memo[key] = found
        return found

    def _targets(self, project: str, charge: Charge, now: float) -> _Targets:
        memo: dict[tuple[str, str], _Targets] = self._memo()
        key, since = (project, charge.counter), _since(charge, now)
        found = memo.get(key)
        if not (found and found.since <= since < found.first):
            found = memo[key] = self._read_targets(key, since)
        if not found.has_all and (unseen := [t for t in charge.targets if t not in found.seen]):
            sql = f"{_SPENT} IN ({', '.join('?' * len(unseen))})"
            rows = self._database.rows(sql, (*key, since, *unseen))
            found.seen |= dict.fromkeys(unseen) | dict(rows)
            self._remembered += len(unseen)
        return found

    def _read_targets(self, key: tuple[str, str], since: float) -> _Targets:
        found = _Targets(since)
        for kind, moment, amount in self._database.rows(_COUNT, (*key, since, *key)):
            if kind == "held":
                found.holds.append((moment, int(amount)))
            elif moment is not None:
                found.first, found.count = moment, int(amount)
        found.has_all = not found.count
        self._remembered += 1
        return found

    def _spend_targets(self, project: str, charge: Charge, now: float, spent: float) -> None:
        found, end = self._targets(project, charge, now), _end(charge, spent)
        for target in charge.targets:
            if (before := found.seen.get(target)) is None:
                self._remembered += 1
                found.count, found.first = found.count + 1, min(found.first, spent)
            if before is None or before < spent:
                found.seen[target] = spent
                row = (project, charge.counter, target, spent, *end)
                self._database.run_many(_ADD_TARGET, [row])

    def _memo(self) -> dict[tuple[str, str], Any]:
        """What has been read of each counter. It lasts for as long as nobody else writes."""
        memo: dict[tuple[str, str], Any] = self._database.memo().setdefault("limits", {})
        if self._remembered >= _MOST_REMEMBERED and memo:
            memo.clear()
            self._remembered = 0
        return memo

    def _forget(self) -> None:
        self._database.memo().pop("limits", None)


def _since(charge: Charge, now: float) -> float:
    return now - charge.window if charge.window else -1.0


def _rounded_up(now: float, window: float | None) -> float:
    """So a use counts a little too long, and never too briefly."""
    if window is None:
        return 0.0
    step = max(min(1.0, window / 100), window / _MOST_STEPS)
    return math.ceil(now / step) * step


def _end(charge: Charge, spent: float) -> tuple[str | None, float]:
    if charge.window:
        return None, spent + charge.window
    return charge.run or None, charge.run_expires
