"""Where each project's chain ends. It only grows, so a shorter one means a damaged store."""

from datetime import datetime

from msgspec import Struct

from sayso.audit.chain import GENESIS
from sayso.base.clock import timestamp
from sayso.store.database import Database
from sayso.store.identity import KEY, identity_of
from sayso.store.projects import COLUMNS, Projects

# With the project's row, which a commit wants next. For a subquery in the join, SQLite would
# build a temporary table.
_END = f"""
SELECT seq, hash, ts, ({KEY}),
    (SELECT value FROM meta WHERE name = ?), (SELECT value FROM meta WHERE name = ?), {COLUMNS}
FROM (SELECT 1) one LEFT JOIN projects ON name = ?
LEFT JOIN records ON project = ? AND seq = (SELECT max(seq) FROM records WHERE project = ?)"""


class End(Struct, gc=False):
    project: str
    seq: int
    hash: str
    latest: float
    """The latest time in the chain since the clock was last found to be set back."""
    marked: bool
    """Whether `meta` says that the chain has begun, for processes that never saw it."""
    written: dict[str, int]
    """By project, the last record that this process has committed."""

    def note_written(self) -> None:
        self.written[self.project] = self.seq


class ChainEnds:
    def __init__(self, database: Database, projects: Projects) -> None:
        self._database = database
        self._projects = projects
        self._written: dict[str, int] = {}

    def of(self, project: str) -> End:
        """Raises StoreLostError if records that are known to have been there are gone."""
        memo: dict[tuple[str, str], End] = self._database.memo()
        if (key := ("end", project)) not in memo:
            memo[key] = self._read(project)
        return memo[key]

    def extend(self, end: End, body_hash: str, now: float) -> None:
        """By one record. `end` is what `of` gave in this write."""
        if not end.marked:
            self._set(f"chain of {end.project}", "begun")
            end.marked = True
        if now >= end.latest:
            end.latest = now
        elif now < end.latest - 1:  # the last record will no longer tell the latest time
            self._set(f"clock of {end.project}", timestamp(end.latest))
        end.seq += 1
        end.hash = body_hash
        self._database.on_commit(end.note_written)

    def forget_latest_time(self, project: str) -> None:
        self.of(project).latest = 0
        self._database.run("DELETE FROM meta WHERE name = ?", (f"clock of {project}",))

    def _read(self, project: str) -> End:
        database, written = self._database, self._written.get(project, 0)
        names = f"chain of {project}", f"clock of {project}"
        [row] = database.rows(_END, (*names, project, project, project))
        seq, body_hash, moment, key, marked, latest = row[:6]
        if database.identity not in (None, identity_of(key)):
            raise database.lost("it has been replaced by another" if key else "it has been emptied")
        if seq is None and (marked or written):
            raise database.lost(f"the records of {project} have been deleted")
        if type(seq) is int and seq < written:
            raise database.lost(f"it had {written:,} records of {project}, and now ends at {seq:,}")
        latest = max(_seconds(moment), _seconds(latest)) if latest else _seconds(moment)
        self._projects.note_state(project, row[6:])
        return End(project, seq or 0, body_hash or GENESIS, latest, bool(marked), self._written)

    def _set(self, name: str, value: str) -> None:
        sql = (
            "INSERT INTO meta VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value"
        )
        self._database.run_many(sql, [(name, value)])


def _seconds(moment: object) -> float:
    try:
        return datetime.fromisoformat(str(moment)).timestamp()
    except ValueError:  # no record yet, or an edited one, which is for `audit verify` to find
        return 0.0
