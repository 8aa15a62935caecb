"""`run.check` against cedarpy, `run.authorize` against a synced insert, and both at scale."""

import itertools
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import cedarpy

from benchmarks.company import PERIOD, Company, arguments, medians, synced_insert
from sayso import Gate, Run

CALLS = 2000
CEDAR_POLICY = """
permit (principal, action == Action::"evaluation.read", resource is Employee)
when { ["2025-H2", "2026-H1", "2026-H2"].contains(context.period) }
when { resource.account == principal || resource in principal.heads };
"""


def cedar_contestant(company: Company) -> Callable[[], object]:
    def uid(kind: str, name: object) -> dict[str, str]:
        return {"type": kind, "id": str(name)}

    def entity(name: dict[str, str], parents: list, **attributes: object) -> dict:
        return {"uid": name, "attrs": attributes, "parents": parents}

    entities = []
    for team in range(company.teams):
        above = [uid("Org", company.parent[team])] if team in company.parent else []
        entities.append(entity(uid("Org", team), above))
        entities.append(entity(uid("User", f"h{team}"), [], heads=[{"__entity": uid("Org", team)}]))
    for number in range(company.employees):
        account = {"__entity": uid("User", f"e{number}")}
        team = [uid("Org", company.team_of(number))]
        entities.append(entity(uid("Employee", number), team, account=account))
    policies = cedarpy.PolicySet.from_str(CEDAR_POLICY)
    parsed = cedarpy.Entities.from_json_str(json.dumps(entities))

    requests = []
    for user, employee, allowed in company.calls(CALLS):
        request = {
            "principal": uid("User", user),
            "action": uid("Action", "evaluation.read"),
            "resource": uid("Employee", employee),
            "context": {"period": PERIOD},
        }
        assert cedarpy.is_authorized(request, policies, parsed).allowed == allowed
        requests.append(request)
    turns = itertools.cycle(requests)
    return lambda: cedarpy.is_authorized(next(turns), policies, parsed)


def warm_calls(company: Company, gate: Gate) -> list[tuple[Run, dict[str, object]]]:
    runs: dict[str, Run] = {}
    calls = []
    for user, employee, allowed in company.calls(CALLS):
        run = runs.get(user) or runs.setdefault(user, gate.start(user, "assistant"))
        assert run.check("evaluation.read", arguments(employee)).allowed == allowed
        calls.append((run, arguments(employee)))
    return calls


def contestant(method: Callable, calls: list) -> Callable[[], object]:
    turns = itertools.cycle(calls)

    def call() -> object:
        run, args = next(turns)
        return method(run, "evaluation.read", args)

    return call


def one_off_check(folder: Path) -> Callable[[], object]:
    command = [sys.executable, "-m", "sayso", "check", "evaluation.read", "--user", "h0"]
    command += ["--agent", "assistant", "--args", json.dumps(arguments(999))]
    environment = os.environ | {"SAYSO_HOME": str(folder / "state")}
    return lambda: subprocess.run(
        command, cwd=folder, env=environment, check=True, capture_output=True
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as temporary:
        folders = {size: Path(temporary, str(size)) for size in (10_000, 100_000)}
        calls, projects = {}, {}
        for size, folder in folders.items():
            projects[size] = Company(size).install(folder, folder / "state")
            gate = Gate.open(folder / "sayso.yaml", home=folder / "state")
            calls[size] = warm_calls(Company(size), gate)

        checks = {f"{size}": contestant(Run.check, calls[size]) for size in folders}
        took = medians({"cedarpy": cedar_contestant(Company()), **checks}, 20_000)
        small, large = took["10000"], took["100000"]
        print(f"cedarpy                       {took['cedarpy']:8.1f} us")
        ratio = small / took["cedarpy"]
        print(f"run.check                     {small:8.1f} us  {ratio:.2f} x cedarpy")
        print(f"run.check, 100,000 employees  {large:8.1f} us  {large / small:.2f} x 10,000")

        authorize = contestant(Run.authorize, calls[10_000])
        took = medians({"insert": synced_insert(projects[10_000]), "authorize": authorize}, 4000)
        ratio = took["authorize"] / took["insert"]
        print(f"one synced insert             {took['insert']:8.1f} us")
        print(f"run.authorize                 {took['authorize']:8.1f} us  {ratio:.2f} x insert")

        took = medians({str(size): one_off_check(folder) for size, folder in folders.items()}, 9)
        small, large = took["10000"] / 1000, took["100000"] / 1000
        print(f"one-off `sayso check`         {small:8.1f} ms; {large:.1f} ms at 100,000")


if __name__ == "__main__":
    main()
