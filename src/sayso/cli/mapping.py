"""`sayso map`: teaches the policy a tool, a program or an MCP server."""

import click

from sayso.cli.context import project_here
from sayso.cli.options import common_options
from sayso.cli.output import report
from sayso.cli.person import require_person
from sayso.gate.admin import mapping
from sayso.policy.server_catalogues import catalogue_names


@click.command("map")
@click.argument("name")
@click.option("--risk", type=click.Choice(["read", "write", "execute", "destructive"]))
@click.option(
    "--as",
    "catalogue",
    type=click.Choice(catalogue_names()),
    help="NAME is this MCP server's tools.",
)
@click.option("--program", "kind", flag_value="program", help="NAME is a shell program.")
@click.option("--tool", "kind", flag_value="tool", help="NAME is a tool.")
@click.option("--permission", default="tools:use", show_default=True, help="What a tool needs.")
@click.option("--personal", is_flag=True, help="Add it to your own policy, for all your projects.")
@common_options
def map_name(
    name: str,
    risk: str | None,
    catalogue: str | None,
    kind: str | None,
    permission: str,
    personal: bool,
) -> None:
    """Add a tool, a program or an MCP server to the policy (needs a person).

    For a server, quote the glob: sayso map 'mcp__github__*' --as github
    """
    if bool(risk) == bool(catalogue) or (catalogue and kind == "program"):
        raise click.UsageError("give --risk for one tool or program, or --as for an MCP server")
    person, project = require_person("changing the policy"), project_here()
    if catalogue:
        mapped = mapping.map_server(project, person, name, catalogue, permission, personal)
    else:
        mapped = mapping.map_name(project, person, name, str(risk), kind, permission, personal)
    report({"name": name, "risk": risk, "as": mapped.kinds, "policy": mapped.path}, *mapped.lines)
