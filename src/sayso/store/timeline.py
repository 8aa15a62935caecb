"""Keeps a project's time from running backwards, so that what has expired stays expired.

After a small step back, time stands still until the clock has caught up. That would not do for a
clock that was wrongly a year ahead, so after a large step every expiry is moved back by as much:
each thing then has the time left that it had, or none.
"""

import time
from datetime import datetime
from functools import lru_cache

import msgspec
from msgspec.structs import replace

from sayso.approval.requests import Request
from sayso.base.clock import timestamp
from sayso.store.database import Database
from sayso.store.grants import Grants
from sayso.store.projects import Projects
from sayso.store.records import Records
from sayso.store.requests import Requests
from sayso.store.runs import Runs

SMALL_STEP = 60.0
"""Replicas' clocks may differ by this much."""


class Timeline:
    def __init__(self, database: Database, projects: Projects, records: Records) -> None:
        self._database = database
        self._projects = projects
        self._records = records
        # The time at this process's last write, and what the monotonic clock read then.
        self._seen: dict[str, tuple[float, float]] = {}

    def now(self, project: str, clock: float) -> float:
        """Outside a write: the clock, or the later time that the project has already reached."""
        seen = self._seen.get(project)
        if seen is None or clock < seen[0] - SMALL_STEP:
            return self._look(project, clock)
        return max(clock, seen[0])

    def settle(self, project: str, clock: float) -> float:
        """First thing in a write that judges or sets an expiry. Returns the time to go by."""
        reached = self._recorded(project)
        expected, seen, ticks = reached, self._seen.get(project), time.monotonic()
        if seen and seen[0] < reached + SMALL_STEP:  # or another process has dealt with the step
            reached = max(reached, seen[0])
            expected = max(reached, seen[0] + ticks - seen[1])
        if clock < expected - SMALL_STEP:
            self._move_expiries(project, expected - clock, clock)
            self._records.ends.forget_latest_time(project)
            self._records.append(project, "clock_set_back", clock, {"was": timestamp(expected)})
        else:
            clock = max(clock, reached)
        self._database.on_commit(lambda: self._seen.__setitem__(project, (clock, ticks)))
        return clock

    def _look(self, project: str, clock: float) -> float:
        if clock >= (reached := self._recorded(project)):
            self._seen[project] = clock, time.monotonic()
        return max(clock, reached)

    def _recorded(self, project: str) -> float:
        latest = self._records.ends.of(project).latest
        try:
            return _whole_seconds(latest[:19]) + int(latest[20:23]) / 1000
        except ValueError:  # no record yet, or an edited one, which is for `audit verify` to find
            return 0.0

    def _move_expiries(self, project: str, step: float, now: float) -> None:
        database = self._database

        def moved(expires: float) -> float:
            return min(expires, max(expires - step, now))

        for run in Runs(database, self._projects).live(project, now):
            body = msgspec.json.encode(replace(run, expires=moved(run.expires))).decode()
            sql = "UPDATE runs SET expires = ?, body = ? WHERE id = ?"
            database.run(sql, (moved(run.expires), body, run.id))
        self._projects.restamp(project, "runs_stamp")
        sql = "SELECT body FROM requests WHERE project = ? AND expires > ? AND spent = 0"
        for (body,) in database.rows(sql, (project, now)):
            request = msgspec.json.decode(body, type=Request)
            request.expires, request.challenge = moved(request.expires), None
            Requests(database).save(request)
        sql = "UPDATE openings SET expires = expires - ? WHERE project = ?"
        database.run(sql, (step, project))
        for grant in (grants := Grants(database)).all(project):
            if grant.expires > now:
                grants.save(project, replace(grant, expires=moved(grant.expires)))


@lru_cache(maxsize=16)
def _whole_seconds(text: str) -> float:
    return datetime.fromisoformat(f"{text}+00:00").timestamp()
