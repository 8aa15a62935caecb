"""`sayso mode`, `grant` and `grants`."""

import re
import time
from typing import Any

import click

from sayso.base.clock import local_time, moment, seconds, timestamp
from sayso.base.errors import InputError
from sayso.base.terms import Mode
from sayso.base.text import visible
from sayso.cli.context import open_admin, project_here
from sayso.cli.options import common_options, wants_json
from sayso.cli.output import print_json, print_table, report
from sayso.cli.person import require_person, this_account
from sayso.core.grants import Grant
from sayso.gate.admin.grants import grants_of, make_grant, revoke_grant
from sayso.gate.admin.mode import ModeInForce, mode_in_force, set_mode


@click.command()
@click.argument("name", required=False, type=click.Choice([*(m.value for m in Mode), "default"]))
@common_options
def mode(name: str | None) -> None:
    """Show the project's mode, or set it (needs a person).

    `default` hands the choice back to the host and the policy.
    """
    chosen = None if name in (None, "default") else Mode(name)
    if server := open_admin():
        if name:
            require_person("setting the mode")
            server.post("/v1/mode", {"mode": chosen}, ModeInForce)
        now = server.get("/v1/mode", ModeInForce)
    else:
        project = project_here()
        if name:
            set_mode(project, require_person("setting the mode"), chosen)
        now = mode_in_force(project)
    by_person = now.set_by == "person"
    source = "set by a person" if by_person else "the policy's; a host's own mode comes before it"
    capped = "" if now.mode is now.wanted else f"{now.wanted}, capped by `max_mode`; "
    about = {"mode": now.mode, "set_by": now.set_by, "project": now.project}
    report(about, f"{now.mode} ({capped}{source}), in {now.project}")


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
    person, now = require_person("making a grant"), time.time()
    if bool(lifetime) == bool(until):
        raise InputError("a grant needs one expiry", "give either --for 2h or --until 18:00")
    expires = now + seconds(lifetime) if lifetime else moment(until or "", now)
    names = [name.strip() for listed in kinds for name in listed.split(",")]
    if server := open_admin():
        body = {"agent": agent, "kinds": names, "target": target, "expires": expires}
        made = server.post("/v1/grants", body, Grant)
    else:
        made = make_grant(project_here(), person, agent, names, target, expires)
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
    if server := open_admin():
        found = server.get("/v1/grants", list[Grant])
    else:
        found = grants_of(project_here(), this_account())
    now = time.time()
    listed = [_described(each, now) for each in found if past_too or each.live(now)]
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
    if server := open_admin():
        revoked = server.post("/v1/grants/revoke", {"id": grant_id}, Grant)
    else:
        revoked = revoke_grant(project_here(), grant_id, this_account())
    report(_described(revoked, time.time()), f"Revoked {revoked.id}: {revoked.scope}")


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
