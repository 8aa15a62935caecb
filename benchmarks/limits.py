"""What a limit adds to `run.authorize`, on a new store and after many records.

Usage: python -m benchmarks.limits [EMPLOYEES [RECORDS]]
"""

import itertools
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks.company import POLICY, Company, arguments, medians
from sayso import Gate
from sayso.gate.engine.engine import Engine
from sayso.gate.project import Project

CALLS, TARGET = 2000, 1.25
LIMITS = {
    "no limit": "",
    "count": "per: user, window: 1d, max: 100000000",
    "sum": "per: agent, window: 1d, sum: args.employeeId, max: 100000000000000",
    "distinct": "per: run, distinct: targets, max: 100000",
}


def policy_with(limits: dict[str, str]) -> str:
    """An operation for each kind of limit, so that all are measured on one store and one gate."""
    head, operation = POLICY.split("operations:\n")
    operation = operation.replace("    tools: [read_evaluation]\n", "")
    operations = "".join(operation.replace("evaluation.read:", f"{name}:") for name in limits)
    entries = (f"  {n}: {{operations: [{n}], {text}}}\n" for n, text in limits.items() if text)
    return f"{head}operations:\n{operations}limits:\n{''.join(entries)}"


def contestants(company: Company, gate: Gate) -> dict[str, Callable[[], object]]:
    allowed = [(user, employee) for user, employee, ok in company.calls(2 * CALLS) if ok]
    runs = {user: gate.start(user, "assistant") for user in {user for user, _ in allowed}}
    calls = [(runs[user], arguments(employee)) for user, employee in allowed]

    def contestant(tool: str) -> Callable[[], object]:
        turns = itertools.cycle(calls)

        def call() -> None:
            run, args = next(turns)
            assert run.authorize(tool, args).allowed

        return call

    for run, args in calls:
        run.check("no limit", args)
    return {name: contestant(name) for name in LIMITS}


def fill(project: Project, calls: dict[str, Callable[[], object]], records: int) -> None:
    """Real limited calls, spread over six hours, with one sync for each thousand."""
    limited = itertools.cycle([call for name, call in calls.items() if LIMITS[name]])
    clock, thousands = project.clock, records // 1000
    for number in range(1, thousands + 1):
        with project.store.write(project.name):
            for step in range(1000):
                ahead = 6 * 3600 * (number + step / 1000) / (thousands + 1)
                project.clock = lambda ahead=ahead: clock() + ahead
                next(limited)()


def report(title: str, calls: dict[str, Callable[[], object]]) -> None:
    found = medians(calls, CALLS)
    print(title)
    for name, micros in found.items():
        ratio = micros / found["no limit"]
        missed = f"  Missed the target of {TARGET}" * (ratio > TARGET)
        print(f"  {name:10} {micros:8.0f} µs  {ratio:5.2f} x{missed}")


def main(employees: int = 100_000, records: int = 1_000_000) -> None:
    company = Company(employees)
    with tempfile.TemporaryDirectory() as temporary:
        project = company.install(Path(temporary, "project"), Path(temporary, "home"))
        Path(project.policy_file).write_text(policy_with(LIMITS))
        with Gate(Engine(project)) as gate:
            calls = contestants(company, gate)
            report(f"run.authorize, {employees:,} employees, a new store", calls)
            fill(project, calls, records)
            # New runs, or every target would have been counted already, and cost no write.
            report(f"after {records:,} limited calls", contestants(company, gate))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
