"""Keeps a project's time from running backwards, so that what has expired stays expired.

After a small step back, time stands still until the clock has caught up. That would not do for a
clock that was wrongly a year ahead, so after a large step every expiry is moved back by as much:
each thing then has the time left that it had, or none. Rules, keys and web sessions keep their
dates, except that those which had expired are ended.
"""

import time

import msgspec
from msgspec.structs import replace

from sayso.approval.requests import Request
from sayso.approval.rule_book import RuleBook
from sayso.base.clock import timestamp
from sayso.store.database import Database
from sayso.store.expiry import drop_shared
from sayso.store.grants import Grants
from sayso.store.limits import Limits
from sayso.store.projects import Projects
from sayso.store.records import Records
from sayso.store.requests import Requests
from sayso.store.runs import Runs

SMALL_STEP = 60.0
"""Replicas' clocks may differ by this much."""


class Timeline:
    def __init__(
        self, database: Database, projects: Projects, records: Records, rules: RuleBook
    ) -> None:
        self._database = database
        self._projects = projects
        self._records = records
        self._ends = records.ends
        self._rules = rules
        # The time at this process's last write, and what the monotonic clock read then.
        self._seen: dict[str, tuple[float, float]] = {}

    def now(self, project: str, clock: float) -> float:
        """Outside a write: the clock, or the later time that the project has already reached."""
        seen = self._seen.get(project)
        if seen is None or clock < seen[0] - SMALL_STEP:
            return self._look(project, clock)
        return clock if clock > seen[0] else seen[0]

    def settle(self, project: str, clock: float) -> float:
        """First thing in a write that judges or sets an expiry. Returns the time to go by."""
        expected = reached = self._ends.of(project).latest
        ticks = time.monotonic()
        if seen := self._seen.get(project):
            then, ticks_then = seen
            if then < reached + SMALL_STEP:  # or another process has dealt with the step
                expected = then + ticks - ticks_then
                if then > reached:
                    reached = then
        if expected < reached:
            expected = reached
        if clock < expected - SMALL_STEP:
            self._step_back(project, expected, clock)
            return clock
        now = clock if clock > reached else reached
        self._seen[project] = now, ticks
        return now

    def _look(self, project: str, clock: float) -> float:
        if clock >= (reached := self._ends.of(project).latest):
            self._seen[project] = clock, time.monotonic()
        return max(clock, reached)

    def _step_back(self, project: str, was: float, now: float) -> None:
        self._seen.pop(project, None)  # or the rest of this write would find the step again
        self._move_expiries(project, was - now, now)
        self._rules.expire(project, was, now)
        self._drop_tickets(project, was)
        self._ends.forget_latest_time(project)
        self._records.append(project, "clock_set_back", now, {"was": timestamp(was)})

    def _drop_tickets(self, project: str, was: float) -> None:
        """Only the project's own: another project may have met the step long ago."""
        sql = "SELECT hash, body FROM tickets WHERE purpose IN ('key', 'session') AND expires <= ?"
        for digest, body in self._database.rows(sql, (was,)):
            ticket = msgspec.json.decode(body)
            if ticket.get("about", ticket).get("project") == project:
                drop_shared(self._database, "tickets", "hash = ?", digest)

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
        Limits(database).move_back(project, step)
        for grant in (grants := Grants(database)).all(project):
            if grant.expires > now:
                grants.save(project, replace(grant, expires=moved(grant.expires)))
