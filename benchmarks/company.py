"""A made-up company to measure on, and the synced insert that recording is compared with."""

import itertools
import random
import statistics
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from sayso.gate.admin.relationships import store_rows
from sayso.gate.project import Project
from sayso.relations.relationship import Relationship
from sayso.store.records import INSERT

DEPTH = 6
PERIOD = "2026-H1"
POLICY = """\
version: 1
model: |
  model
    schema 1.1
  type user
  type org
    relations
      define parent: [org]
      define head: [user]
      define manager: head or manager from parent
  type employee
    relations
      define account: [user]
      define org: [org]
      define evaluation_viewer: account or manager from org
roles:
  staff: {members: ["user:*"], permissions: ["evaluation:read"]}
agents:
  assistant: {scope: ["evaluation:read"], lifetime: 8h}
vars:
  open_periods: [2025-H2, 2026-H1, 2026-H2]
conditions:
  allowed_evaluation_period: args.period in vars.open_periods
operations:
  evaluation.read:
    tools: [read_evaluation]
    permission: "evaluation:read"
    risk: read
    input:
      type: object
      required: [employeeId, period]
      properties: {employeeId: {type: integer}, period: {type: string}}
    target: {from: employeeId, type: employee, relation: evaluation_viewer}
    when: [allowed_evaluation_period]
"""


class Company:
    """Ten employees a team, in a tree of teams six deep. The user `hN` heads team N."""

    def __init__(self, employees: int = 10_000) -> None:
        self.employees = employees
        self.teams = employees // 10
        self.parent: dict[int, int] = {}
        growth = next(
            factor / 100
            for factor in itertools.count(101)
            if sum(round((factor / 100) ** level) for level in range(DEPTH)) >= self.teams
        )
        above, made = [0], 1
        for level in range(1, DEPTH):
            teams = list(range(made, min(self.teams, made + round(growth**level))))
            self.parent.update(zip(teams, itertools.cycle(above)))
            above, made = teams, made + len(teams)

    def team_of(self, employee: int) -> int:
        return employee % self.teams

    def chain(self, employee: int) -> list[int]:
        """The employee's team, and each team above it."""
        teams = [self.team_of(employee)]
        while teams[-1] in self.parent:
            teams.append(self.parent[teams[-1]])
        return teams

    def relationships(self) -> Iterator[Relationship]:
        for team in range(self.teams):
            yield Relationship(f"user:h{team}", "head", f"org:{team}")
        for team, parent in self.parent.items():
            yield Relationship(f"org:{parent}", "parent", f"org:{team}")
        for employee in range(self.employees):
            yield Relationship(f"user:e{employee}", "account", f"employee:{employee}")
            yield Relationship(f"org:{self.team_of(employee)}", "org", f"employee:{employee}")

    def calls(self, count: int) -> list[tuple[str, int, bool]]:
        """The user, the employee asked about, and whether it is allowed: every second one is."""
        chance, calls = random.Random(7), []
        while len(calls) < count:
            employee, allowed = chance.randrange(self.employees), len(calls) % 2 == 0
            chain = self.chain(employee)
            team = chance.choice(chain) if allowed else chance.randrange(self.teams)
            if (team in chain) == allowed:
                calls.append((f"h{team}", employee, allowed))
        return calls

    def install(self, folder: Path, home: Path | None = None) -> Project:
        """Writes the policy into `folder`, and the relationships into the store."""
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "sayso.yaml").write_text(POLICY)
        project = Project.open(folder / "sayso.yaml", home)
        store_rows(project, list(self.relationships()), "benchmark", "benchmark")
        return project


def arguments(employee: int) -> dict[str, object]:
    return {"employeeId": employee, "period": PERIOD}


def synced_insert(project: Project) -> Callable[[], object]:
    """One bare, fully synced insert into the records table, the size of a real decision's."""
    import sqlite3

    connection = sqlite3.connect(Path(project.store.home, "sayso.db"), isolation_level=None)
    connection.execute("PRAGMA synchronous = FULL")
    numbers = itertools.count(time.time_ns() // 1000)
    fields = ("2026-01-01T00:00:00.000Z", "decision", "h1", "assistant", "allow", "\nemployee:1\n")
    row = (*fields, "", "0" * 64, "x" * 1100)
    return lambda: connection.execute(INSERT, ("baseline", next(numbers), *row))


def medians(contestants: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """Median microseconds a call, over short bursts taken in turn, so noise hits all alike.

    A burst is timed whole: allowed and refused calls differ, and a median would pick one kind.
    """
    times: dict[str, list[float]] = {name: [] for name in contestants}
    burst = 10 if rounds >= 200 else 1
    for _ in range(rounds // burst):
        for name, contestant in contestants.items():
            start = time.perf_counter()
            for _ in range(burst):
                contestant()
            times[name].append((time.perf_counter() - start) / burst)
    return {name: statistics.median(found) * 1e6 for name, found in times.items()}
