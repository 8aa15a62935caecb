"""A million records: `audit verify` and `export` in flat memory, and filtered queries."""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from benchmarks.company import Company, arguments
from sayso import Gate
from sayso.gate.project import Project
from sayso.store.records import Filter

START = 1_780_000_000.0  # a record a second from here
BATCH = 10_000
# A child's peak memory starts at its parent's, so a small process stands between.
PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
QUERIES = {
    "the latest": Filter(),
    "a user": Filter(user="h7"),
    "an agent": Filter(agent="agent-3"),
    "a target": Filter(target="employee:7"),
    "a verdict": Filter(verdict="deny"),
    "the first hour": Filter(since=START, until=START + 3600),
    "a user with one record": Filter(user="rare"),
    "an agent with one record": Filter(agent="rare"),
    "a target with one record": Filter(target="employee:rare"),
    "a verdict with one record": Filter(verdict="ask"),
    "a person with one record": Filter(mentions="rare"),
    "two common values, once together": Filter(agent="agent-0", verdict="deny"),
}


def real_decision(project: Project) -> dict[str, object]:
    with Gate.open(project.policy_file) as gate:
        decision = gate.start("h0", "assistant").authorize("evaluation.read", arguments(99))
    return project.store.records.get(project.name, decision.id)


def fill(project: Project, template: dict[str, object], start: int, stop: int) -> None:
    chance, store = random.Random(start), project.store
    rare = {
        0: {"user": "rare", "agent": "rare", "targets": ["employee:rare"], "verdict": "ask"},
        1: {"agent": "agent-0", "verdict": "deny"},
    }
    for first in range(start, stop, BATCH):
        with store.write():
            for number in range(first, min(first + BATCH, stop)):
                varied = rare.get(number) or {
                    "user": f"h{chance.randrange(1000)}",
                    "agent": f"agent-{number % 10}",
                    "targets": [f"employee:{chance.randrange(10_000)}"],
                    "verdict": "deny" if number % 2 else "allow",
                }
                store.records.append(project.name, "decision", START + number, template | varied)


def command(folder: Path, *words: str) -> tuple[float, float]:
    """Its seconds, and its peak memory in MB."""
    line = [sys.executable, "-c", PEAK, sys.executable, "-m", "sayso", *words]
    began = time.perf_counter()
    peak = int(subprocess.run(line, cwd=folder, check=True, stdout=subprocess.PIPE).stdout)
    return time.perf_counter() - began, peak / (2**20 if sys.platform == "darwin" else 2**10)


def measure(folder: Path, count: int) -> None:
    project = Company(100).install(folder)
    template, few = real_decision(project), count // 100
    fill(project, template, 0, few)
    small = {name: command(folder, "audit", name)[1] for name in ("verify", "export")}
    fill(project, template, few, count)
    if project.store.database.remote:
        with project.store.write():
            project.store.database.run("ANALYZE")  # autovacuum would, within a minute

    print(f"{count:,} records in {'PostgreSQL' if project.store.database.remote else 'SQLite'}")
    for name, before in small.items():
        took, peak = command(folder, "audit", name)
        flat = f"{peak / before:.2f} x the memory for {few:,} (target: 1.2)"
        print(f"audit {name:28} {took:8.1f} s   {peak:.0f} MB, {flat}")
    for name, wanted in QUERIES.items():
        began = time.perf_counter()
        found = project.store.records.latest(project.name, wanted)
        took = (time.perf_counter() - began) * 1000
        assert found, name
        print(f"{name:34} {took:8.1f} ms  {len(found)} found (target: 1000 ms)")
    project.store.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=1_000_000, help="about 1.5 kB of disk each")
    parser.add_argument("--postgres", action="store_true")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        for name in [name for name in os.environ if name.startswith("SAYSO_")]:
            del os.environ[name]
        os.environ["SAYSO_HOME"] = str(folder / "state")
        if options.postgres:
            from tests.postgres import Postgres

            os.environ["SAYSO_DATABASE_URL"] = stack.enter_context(Postgres()).new_database()
        measure(folder, options.records)


if __name__ == "__main__":
    main()
