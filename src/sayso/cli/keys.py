"""`sayso keys`: the keys with which applications and tools call a server."""

import sys
from typing import Any

import click

from sayso.base.clock import seconds
from sayso.cli.context import open_admin, open_project, uses_key
from sayso.cli.options import common_options, wants_json
from sayso.cli.output import print_json, print_table, report, say
from sayso.cli.person import require_person, this_account
from sayso.gate.admin.keys import PURPOSES, live_keys, make_key, revoke_key, rotate_key
from sayso.gate.remote.admin_wire import KeyView, Revoked, key_view


@click.group(invoke_without_command=True)
@common_options
@click.pass_context
def keys(ctx: click.Context) -> None:
    """List, make, rotate and revoke a server's keys."""
    if ctx.invoked_subcommand:
        return
    if server := open_admin():
        live = server.get("/v1/keys", list[KeyView])
    else:
        live = [*map(key_view, live_keys(open_project(), this_account()))]
    if wants_json():
        print_json(live)
        return
    rows = (
        (
            key.name,
            ", ".join(key.can) + f" (from {', '.join(key.sources)})" * bool(key.sources),
            *(_whose_runs(key) if "runs" in key.can else ("-", "-")),
            f"{key.retires} (rotated out)" if key.retires else key.expires or "never",
            key.created_by,
        )
        for key in live
    )
    headers = ("name", "for", "users", "agents", "expires", "made by")
    print_table(headers, rows, "There are no keys; `sayso keys add NAME` makes one.")


@keys.command()
@click.argument("name")
@click.option(
    "--can",
    multiple=True,
    type=click.Choice(PURPOSES),
    help="Only for this. Default: runs and relationships.",
)
@click.option("--source", "sources", multiple=True, help="Write only this source's relationships.")
@click.option("--user", "users", multiple=True, help="Start runs only for these users.")
@click.option("--agent", "agents", multiple=True, help="Start runs only for these agents.")
@click.option("--leaders", is_flag=True, help="Let it start a leader's run.")
@click.option("--for", "lifetime", metavar="DURATION", help="Default: until it is revoked.")
@common_options
def add(name: str, lifetime: str | None, **limits: Any) -> None:
    """Make a key and print it, this once (needs a person).

    A key that is limited by --user or --agent writes no relationships, gives no context and
    sees no evidence.
    """
    person = require_person("making a key")
    limits["lifetime"] = None if lifetime is None else seconds(lifetime)
    if server := open_admin():
        _print_secret(server.post("/v1/keys", {"name": name, **limits}, KeyView))
    else:
        _print_secret(key_view(*make_key(open_project(), name, person, **limits)))


@keys.command()
@click.argument("name", required=False)
@click.option(
    "--overlap",
    default="1h",
    show_default=True,
    metavar="DURATION",
    help="How long the old secret goes on working, or 0.",
)
@common_options
def rotate(name: str | None, overlap: str) -> None:
    """Give a key a new secret, and print it. Its runs go on.

    Through a server, SAYSO_KEY rotates itself with no terminal. Any other NAME needs a person.
    """
    length = 0 if overlap.strip() == "0" else seconds(overlap)
    if not uses_key():
        require_person("rotating a key")
    if server := open_admin():
        _print_secret(server.post("/v1/keys/rotate", {"name": name, "overlap": length}, KeyView))
    elif name is None:
        raise click.UsageError("give the key's NAME")
    else:
        person = require_person("rotating a key")
        _print_secret(key_view(*rotate_key(open_project(), name, person, length)))


@keys.command()
@click.argument("name")
@common_options
def revoke(name: str) -> None:
    """Revoke a key at once, and end the runs that it started."""
    if server := open_admin():
        done = server.post("/v1/keys/revoke", {"name": name}, Revoked)
    else:
        done = Revoked(name, revoke_key(open_project(), name, this_account()))
    report(done, f"Revoked {name}. Runs ended: {done.runs_ended}.")


def _whose_runs(key: KeyView) -> tuple[str, str]:
    agents = (", ".join(key.agents) or "any") + ", leaders too" * key.leaders
    return ", ".join(key.users) or "any", agents


def _print_secret(key: KeyView) -> None:
    report(key, str(key.key))
    if not wants_json() and sys.stderr.isatty():
        say("Only its hash is kept, so copy it now. Keep it out of an agent's reach.", err=True)
