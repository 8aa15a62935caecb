"""Listing a manager's reports, filtering a long result, and checking through a big group.

`python -m benchmarks.relations [EMPLOYEES] [--postgres]`
"""

import gc
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from benchmarks.company import POLICY, Company, arguments
from sayso import Gate, Run
from sayso.gate.admin.relationships import store_rows
from sayso.gate.project import Project
from sayso.relations.relationship import Relationship

ROUNDS = 7
REPORTS = 1000
ITEMS = 5000
RELATION = "evaluation_viewer"
SEARCH = f"""\
  evaluation.search:
    permission: "evaluation:read"
    risk: read
    target: none
    results: {{items: hits, id: id, type: employee, relation: {RELATION}}}
"""

Timed = Callable[[], float]


class Site:
    """A company, and within it a division of 1,000 people that the user `boss` heads."""

    def __init__(self, folder: Path, employees: int, postgres: bool) -> None:
        if postgres:
            from tests.postgres import shared_server

            self.settings = {"SAYSO_DATABASE_URL": shared_server().new_database()}
        else:
            self.settings = {"SAYSO_HOME": str(folder / "state")}
        os.environ.update(self.settings)
        self.project: Project = Company(employees - REPORTS).install(folder)
        self.employees = employees
        self.policy = folder / "sayso.yaml"
        self.policy.write_text(POLICY + SEARCH)
        self.reports = range(employees - REPORTS, employees)
        self.add(
            "user:boss head org:division",
            "org:0 parent org:division",
            *(f"org:division parent org:d{team}" for team in range(REPORTS // 10)),
            *(f"org:d{n % (REPORTS // 10)} org employee:{n}" for n in self.reports),
            *(f"user:e{n} account employee:{n}" for n in self.reports),
        )

    def add(self, *rows: str) -> None:
        store_rows(self.project, [Relationship(*row.split()) for row in rows], "more", "benchmark")

    def cold_run(self, user: str) -> Run:
        """With its policy loaded and its connections open, and no employee in its cache."""
        os.environ.update(self.settings)
        run = Gate.open(self.policy).start(user, "assistant")
        run.check("evaluation.read", arguments(-1))
        gc.collect()  # or this one would pay for clearing away the last one's cache
        return run

    def listing(self) -> float:
        run = self.cold_run("boss")
        took, found = timed(lambda: run.visible("employee", RELATION))
        assert len(found) == REPORTS and all(entry.path for entry in found)
        return took

    def one_by_one(self) -> float:
        run = self.cold_run("boss")
        took, found = timed(
            lambda: [run.check("evaluation.read", arguments(n)) for n in self.reports]
        )
        assert all(decision.allowed for decision in found)
        return took

    def filtering(self, run: Run) -> float:
        result = {"hits": [{"id": number, "name": f"e{number}"} for number in range(ITEMS)]}
        decision = run.authorize("evaluation.search", {})
        took, kept = timed(lambda: run.filter(decision, result))
        assert 0 < len(kept["hits"]) < ITEMS
        return took

    def warm_and_cold_filtering(self) -> list[float]:
        run = self.cold_run("h1")
        self.filtering(run)
        return medians([lambda: self.filtering(run), lambda: self.filtering(self.cold_run("h1"))])

    def after_a_change(self, run: Run, row: str) -> float:
        self.add(row.format(time.time_ns()))
        took, decision = timed(lambda: run.check("evaluation.read", arguments(self.reports[0])))
        assert decision.allowed
        return took


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work()
    return (time.perf_counter() - start) * 1000, result


def medians(contestants: Sequence[Timed]) -> list[float]:
    """In milliseconds, taken in turn so that noise hits all alike."""
    rounds = [[each() for each in contestants] for _ in range(ROUNDS)]
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


def main() -> None:
    postgres = "--postgres" in sys.argv
    employees = next((int(word) for word in sys.argv[1:] if word.isdecimal()), 100_000)
    with tempfile.TemporaryDirectory() as temporary:
        small = Site(Path(temporary, "small"), min(employees, 10_000), postgres)
        large = Site(Path(temporary, "large"), employees, postgres)

        checks, listing, fewer = medians([large.one_by_one, large.listing, small.listing])
        print(f"1,000 cold checks, one by one     {checks:8.2f} ms")
        print(f"listing those 1,000, with paths   {listing:8.2f} ms  {listing / checks:.2f} x that")
        print(f"the same in a smaller company     {fewer:8.2f} ms  {fewer / listing:.2f} x that")

        for site in (small, large):
            warm, cold = site.warm_and_cold_filtering()
            print(f"filtering 5,000 of {site.employees:,} employees")
            print(f"  warm                            {warm:8.2f} ms")
            print(f"  cold                            {cold:8.2f} ms  {cold / warm:.2f} x warm")

        large.add(*(f"user:m{number} head org:division" for number in range(employees)))
        run = large.cold_run("m7")
        large.after_a_change(run, "user:{} head org:elsewhere")
        unrelated, own = medians(
            [
                lambda: large.after_a_change(run, "user:{} head org:elsewhere"),
                lambda: large.after_a_change(run, "user:{} head org:division"),
            ]
        )
        print(f"a check through a group of {employees:,}")
        print(f"  after an unrelated change       {unrelated:8.2f} ms")
        print(f"  after a change to that group    {own:8.2f} ms")


if __name__ == "__main__":
    main()
