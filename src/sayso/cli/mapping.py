"""`sayso map`: teaches the policy a tool, a program or an MCP server."""

import click

from sayso.cli.context import project_here
from sayso.cli.options import common_options
from sayso.cli.output import report
from sayso.cli.person import require_person
from sayso.gate.admin import mapping


@click.command("map")
@click.argument("name")
@click.option(
    "--risk", required=True, type=click.Choice(["read", "write", "execute", "destructive"])
)
@click.option("--program", "kind", flag_value="program", help="NAME is a shell program.")
@click.option("--tool", "kind", flag_value="tool", help="NAME is a tool.")
@click.option("--permission", default="tools:use", show_default=True, help="What a tool needs.")
@click.option("--personal", is_flag=True, help="Add it to your own policy, for all your projects.")
@common_options
def map_name(name: str, risk: str, kind: str | None, permission: str, personal: bool) -> None:
    """Add a tool or a program to the policy (needs a person)."""
    person = require_person("changing the policy")
    mapped = mapping.map_name(project_here(), person, name, risk, kind, permission, personal)
    report({"name": name, "risk": risk, "as": mapped.kinds, "policy": mapped.path}, *mapped.lines)
