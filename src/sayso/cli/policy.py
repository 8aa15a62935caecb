"""`sayso init` and `sayso schema`."""

import json
import os

import click

from sayso.base.errors import InputError
from sayso.base.files import replace_file
from sayso.base.places import POLICY_NAME
from sayso.cli.options import common_options, given
from sayso.cli.output import report
from sayso.cli.person import require_person, why_no_person
from sayso.policy.starters import initial_text


@click.command()
@click.option("--preset", type=click.Choice(["coding"]), help="Start from the shipped preset.")
@click.option("--from-mcp", is_flag=True, help="Draft it from the tools of the server COMMAND.")
@click.option("--force", is_flag=True, help="Replace an existing policy.")
@click.argument("command", nargs=-1)
@common_options
def init(preset: str | None, from_mcp: bool, force: bool, command: tuple[str, ...]) -> None:
    """Write a starting policy."""
    if from_mcp != bool(command) or (from_mcp and preset):
        raise click.UsageError("use `--preset coding`, or `--from-mcp -- COMMAND`, or neither")
    path = os.path.abspath(given("policy") or os.environ.get("SAYSO_POLICY") or POLICY_NAME)
    if os.path.lexists(path) and not force:
        raise InputError("exists already", "edit it, or pass --force to replace it", file=path)
    if not os.path.isdir(os.path.dirname(path)):
        raise InputError("its folder does not exist", "make the folder first", file=path)
    if from_mcp:
        from sayso.hosts.mcp.draft import draft_policy

        replace_file(path, draft_policy(list(command)))
        report({"policy": path, "trusted": False}, f"Wrote a draft to {path}. Complete its TODOs.")
        return
    text = initial_text(preset or "plain")
    replace_file(path, text)
    trusted = why_no_person() is None
    if trusted:
        _trust(path, text)
    following = (
        "Next: `sayso mode accept-edits`, then `sayso install claude` (or codex, or gemini)."
        if preset
        else "Its top shows how to try it."
    )
    untrusted = (
        [] if trusted else ["Hooks use changes to it only once a person runs `sayso trust`."]
    )
    report({"policy": path, "trusted": trusted}, f"Wrote {path}. {following}", *untrusted)


@click.command()
@common_options
def schema() -> None:
    """Print the policy's JSON Schema, for editors."""
    from sayso.policy.spec import json_schema

    click.echo(json.dumps(json_schema(), indent=2))


def _trust(path: str, text: str) -> None:
    from sayso.gate.admin.trust import accept
    from sayso.gate.project import Project
    from sayso.policy.loading import PolicyText

    project = Project.open(path)
    accept(project, PolicyText(project.policy_file, text), require_person("trusting a policy"))
