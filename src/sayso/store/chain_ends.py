"""Where each project's chain ends. It only grows, so a shorter one means a damaged store."""

from functools import partial
from typing import NamedTuple

from sayso.audit.chain import GENESIS
from sayso.store.database import Database
from sayso.store.identity import KEY, identity_of

_LAST = "SELECT seq, hash, ts FROM records WHERE project = ? ORDER BY seq DESC LIMIT 1"
_END = f"""
SELECT last.seq, last.hash, last.ts, ({KEY}),
    (SELECT value FROM meta WHERE name = ?), (SELECT value FROM meta WHERE name = ?)
FROM (SELECT 1) one LEFT JOIN ({_LAST}) last ON true"""


class End(NamedTuple):
    seq: int
    hash: str
    latest: str
    """The latest timestamp in the chain since the clock was last found to be set back."""
    marked: bool
    """Whether `meta` says that the chain has begun, for processes that never saw it."""


class ChainEnds:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._written: dict[str, int] = {}

    def of(self, project: str) -> End:
        """Raises StoreLostError if records that are known to have been there are gone."""
        memo = self._database.memo()
        end: End | None = memo.get(("end", project))
        if end is None:
            end = memo["end", project] = self._read(project)
        return end

    def extend(self, project: str, seq: int, body_hash: str, moment: str) -> None:
        """Inside the write that appends the record."""
        database, before = self._database, self.of(project)
        if not before.marked:
            self._set(f"chain of {project}", "begun")
        if moment[:19] < before.latest[:19]:  # the last record no longer tells the latest time
            self._set(f"clock of {project}", before.latest)
        database.memo()["end", project] = End(seq, body_hash, max(moment, before.latest), True)
        database.on_commit(partial(self._written.__setitem__, project, seq))

    def forget_latest_time(self, project: str) -> None:
        self._database.run("DELETE FROM meta WHERE name = ?", (f"clock of {project}",))
        self._database.memo()["end", project] = self.of(project)._replace(latest="")

    def _read(self, project: str) -> End:
        database, written = self._database, self._written.get(project, 0)
        names = f"chain of {project}", f"clock of {project}"
        [(seq, body_hash, moment, key, marked, latest)] = database.rows(_END, (*names, project))
        if database.identity not in (None, identity_of(key)):
            raise database.lost("it has been replaced by another" if key else "it has been emptied")
        if seq is None and (marked or written):
            raise database.lost(f"the records of {project} have been deleted")
        if type(seq) is int and seq < written:
            raise database.lost(f"it had {written:,} records of {project}, and now ends at {seq:,}")
        latest = max(str(moment or ""), latest or "")
        return End(seq or 0, body_hash or GENESIS, latest, bool(marked))

    def _set(self, name: str, value: str) -> None:
        sql = (
            "INSERT INTO meta VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value"
        )
        self._database.run_many(sql, [(name, value)])
