"""Drives the HR server through `sayso mcp` with the official MCP client, then reads the record.

It keeps everything in a temporary folder, and exits with 1 if any outcome is not the expected one.
"""

import asyncio
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from click import echo, style
from mcp import Client, StdioServerParameters
from mcp.types import CallToolResult

HERE = Path(__file__).resolve().parent
SAYSO = [sys.executable, "-m", "sayso"]
READ, NOW = "read_evaluation", "2026-H1"


class Step(NamedTuple):
    title: str
    tool: str
    args: dict
    reason: str
    shows: tuple[str, ...] = ()
    """Whose evaluations the agent should get."""


STEPS = [
    Step("Her own evaluation", READ, {"employeeId": 1, "period": NOW}, "allowed", ("Dana",)),
    Step(
        "A report's, two levels down",
        READ,
        {"employeeId": 100, "period": NOW},
        "allowed",
        ("Mina",),
    ),
    Step("A stranger's", READ, {"employeeId": 200, "period": NOW}, "not_related"),
    Step("A closed period", READ, {"employeeId": 100, "period": "2024-H1"}, "condition_failed"),
    Step("A missing id", READ, {"period": NOW}, "invalid_arguments"),
    Step("A tool that the policy does not map", "export_evaluations", {}, "unmapped_tool"),
    Step(
        "A search that finds the whole company",
        "search_evaluations",
        {"period": NOW},
        "allowed",
        ("Dana", "Theo", "Mina"),
    ),
]


def sayso(environment: dict[str, str], *arguments: str) -> str:
    done = subprocess.run([*SAYSO, *arguments], env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"sayso {' '.join(arguments)} failed:\n{done.stdout}{done.stderr}")
    return done.stdout.strip()


async def act(environment: dict[str, str], database: Path) -> list[CallToolResult]:
    server = [sys.executable, str(HERE / "server.py"), str(database)]
    gated = [*SAYSO, "mcp", "--user", "dana", "--agent", "assistant", "--", *server]
    parameters = StdioServerParameters(command=gated[0], args=gated[1:], env=environment)
    async with Client(parameters) as client:
        offered = (await client.list_tools()).tools
        echo(f"The agent is offered: {', '.join(tool.name for tool in offered)}")
        return [await client.call_tool(step.tool, step.args) for step in STEPS]


def show(step: Step, result: CallToolResult, decision: dict) -> bool:
    """Prints what the agent got and what the record says. True if both are as expected."""
    data = result.structured_content or {}
    rows = data.get("hits", [data] if data else [])
    expected = (
        decision["reason"] == step.reason
        and result.is_error == (step.reason != "allowed")
        and sorted(row["name"] for row in rows) == sorted(step.shows)
    )
    word, colour = ("refused", "red") if result.is_error else ("allowed", "green")
    echo(f"\n{style(word, fg=colour, bold=True)}  {style(step.title, bold=True)}")
    line("call", f"{step.tool} {json.dumps(step.args)}")
    for row in rows:
        line("got", f"{row['name']}, {row['rating']} of 5: {row['comment']}")
    if result.is_error:
        line("got", result.content[0].text)
        line("reason", decision["reason"])
    for check in decision["checks"]:
        if check["step"] == "target" and check.get("path"):
            line("path", "  <-  ".join(check["path"]))
    if not expected:
        line("WRONG", f"expected {step.reason}, showing {', '.join(step.shows) or 'nobody'}")
    return expected


def line(label: str, text: str) -> None:
    echo(f"  {style(f'{label:<6}', dim=True)} {text}")


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        environment = {k: v for k, v in os.environ.items() if not k.startswith("SAYSO_")}
        environment |= {"SAYSO_HOME": f"{folder}/state", "SAYSO_POLICY": str(HERE / "sayso.yaml")}
        sayso(environment, "relations", "import", str(HERE / "org-chart.csv"))
        echo("Dana heads engineering, which has the web team below it. Joon works in sales.")
        echo("Her assistant reaches the HR server, which checks nothing, through `sayso mcp`.")
        results = asyncio.run(act(environment, Path(folder, "hr.db")))

        records = [json.loads(row) for row in sayso(environment, "audit", "export").splitlines()]
        decisions = [record for record in records if record["event"] == "decision"]
        outcomes = [show(*each) for each in zip(STEPS, results, decisions, strict=True)]
        for record in records:
            if record["event"] == "result_filtered":
                line("filter", f"kept {record['kept']}, dropped {record['dropped']}")
        echo(f"\n{style('$ sayso audit verify', bold=True)}")
        echo(sayso(environment, "audit", "verify"))
    echo(f"\n{sum(outcomes)} of {len(outcomes)} outcomes are as expected.")
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
