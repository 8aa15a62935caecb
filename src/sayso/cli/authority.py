"""`sayso mode`, `grant` and `grants`."""

import re
from typing import Any

import click

from sayso.base.clock import local_time, moment, seconds, timestamp
from sayso.base.errors import InputError
from sayso.base.terms import MODE_ORDER, Mode
from sayso.base.text import visible
from sayso.cli.context import project_here
from sayso.cli.options import common_options, wants_json
from sayso.cli.output import print_json, print_table, report
from sayso.cli.person import require_person, this_account
from sayso.core.grants import Grant
from sayso.gate.admin.grants import grants_of, make_grant, revoke_grant
from sayso.gate.admin.mode import chosen_mode, set_mode


@click.command()
@click.argument("name", required=False, type=click.Choice([*(m.value for m in Mode), "default"]))
@common_options
def mode(name: str | None) -> None:
    """Show the project's mode, or set it (needs a person).

    `default` hands the choice back to the host and the policy.
    """
    project = project_here()
    if name:
        set_mode(
            project, require_person("setting the mode"), None if name == "default" else Mode(name)
        )
    policy, chosen = project.policy(), chosen_mode(project)
    wanted = Mode(chosen or policy.mode)
    current = min(wanted, policy.max_mode, key=MODE_ORDER)
    source = "set by a person" if chosen else "the policy's; a host's own mode comes before it"
    capped = "" if current is wanted else f"{wanted}, capped by `max_mode`; "
    about = {"mode": current, "set_by": "person" if chosen else "policy", "project": project.name}
    report(about, f"{current} ({capped}{source}), in {project.name}")


@click.command()
@click.argument("agent")
@click.option("--exception", "kinds", multiple=True, required=True, metavar="KIND")
@click.option("--target", required=True, metavar="GLOB", help="The branches, paths or objects.")
@click.option("--for", "lifetime", metavar="DURATION", help="How long it lasts, such as 2h.")
@click.option("--until", metavar="TIME", help="When it ends: 18:00 today, or an ISO time.")
@common_options
def grant(
    agent: str, kinds: tuple[str, ...], target: str, lifetime: str | None, until: str | None
) -> None:
    """Let a leader approve some exceptions for a while (needs a person)."""
    person, project = require_person("making a grant"), project_here()
    if bool(lifetime) == bool(until):
        raise InputError("a grant needs one expiry", "give either --for 2h or --until 18:00")
    now = project.clock()
    expires = now + seconds(lifetime) if lifetime else moment(until or "", now)
    names = [name.strip() for listed in kinds for name in listed.split(",")]
    made = make_grant(project, person, agent, names, target, expires)
    line = f"{made.id}: {agent} may approve {made.scope} until {local_time(expires)}."
    report(_described(made, now), line)


@click.group(invoke_without_command=True)
@click.option("--all", "past_too", is_flag=True, help="Expired and revoked ones too.")
@click.option("--markdown", is_flag=True, help="A table for notes. A copy is never authority.")
@common_options
@click.pass_context
def grants(ctx: click.Context, past_too: bool, markdown: bool) -> None:
    """List the live grants."""
    if ctx.invoked_subcommand:
        return
    project = project_here()
    now = project.clock()
    found = (each for each in grants_of(project, this_account()) if past_too or each.live(now))
    listed = [_described(each, now) for each in found]
    columns = ("grantee", "scope", "expires", "granted_by", "granted_at")
    if wants_json():
        print_json(listed)
    elif markdown:
        header = [column.replace("_", " ").title() for column in columns]
        rows = [[_markdown_cell(each[column]) for column in columns] for each in listed]
        for row in (header, ["---"] * len(columns), *rows):
            click.echo(f"| {' | '.join(row)} |")
    else:
        shown = ("id", *columns, "state")
        print_table(shown, ([each[c] for c in shown] for each in listed), "No grant is live.")


@grants.command()
@click.argument("grant_id", metavar="ID")
@common_options
def revoke(grant_id: str) -> None:
    """End a grant at once, with the approvals under it that are not yet spent."""
    project = project_here()
    revoked = revoke_grant(project, grant_id, this_account())
    report(_described(revoked, project.clock()), f"Revoked {revoked.id}: {revoked.scope}")


def _described(grant: Grant, now: float) -> dict[str, Any]:
    return {
        "id": grant.id,
        "grantee": grant.grantee,
        "scope": grant.scope,
        "kinds": grant.kinds,
        "target": grant.target,
        "expires": timestamp(grant.expires),
        "granted_by": grant.granted_by,
        "granted_at": timestamp(grant.granted_at),
        "state": "live" if grant.live(now) else "revoked" if grant.revoked else "expired",
    }


def _markdown_cell(text: str) -> str:
    # A lone star, as in `feature/*`, is no emphasis and reads better bare.
    special = r"[\\|<>\[\]`*]" if text.count("*") > 1 else r"[\\|<>\[\]`]"
    return re.sub(special, r"\\\g<0>", visible(text))
