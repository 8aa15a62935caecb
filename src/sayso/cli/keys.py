"""`sayso keys`: the keys with which applications start runs on a server."""

import sys
from typing import Any

import click

from sayso.base.clock import seconds, timestamp
from sayso.cli.context import open_project
from sayso.cli.options import common_options, wants_json
from sayso.cli.output import print_json, print_table, report, say
from sayso.cli.person import require_person, this_account
from sayso.gate.admin.keys import Key, live_keys, make_key, revoke_key


@click.group(invoke_without_command=True)
@common_options
@click.pass_context
def keys(ctx: click.Context) -> None:
    """List, make and revoke a server's application keys."""
    if ctx.invoked_subcommand:
        return
    live = live_keys(open_project(), this_account())
    if wants_json():
        print_json([_described(key) for key in live])
        return
    rows = (
        (
            key.name,
            ", ".join(key.users) or "any",
            (", ".join(key.agents) or "any") + ", leaders too" * key.leaders,
            timestamp(key.expires) if key.expires else "never",
            key.created_by,
        )
        for key in live
    )
    headers = ("name", "users", "agents", "expires", "made by")
    print_table(headers, rows, "There are no keys; `sayso keys add NAME` makes one.")


@keys.command()
@click.argument("name")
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
    length = None if lifetime is None else seconds(lifetime)
    key, secret = make_key(open_project(), name, person, lifetime=length, **limits)
    report({"key": secret} | _described(key), secret)
    if not wants_json() and sys.stderr.isatty():
        say("Only its hash is kept, so copy it now. Keep it out of an agent's reach.", err=True)


@keys.command()
@click.argument("name")
@common_options
def revoke(name: str) -> None:
    """Revoke a key at once, and end the runs that it started."""
    ended = revoke_key(open_project(), name, this_account())
    report({"revoked": name, "runs_ended": ended}, f"Revoked {name}. Runs ended: {ended}.")


def _described(key: Key) -> dict[str, Any]:
    plain = {name: getattr(key, name) for name in ("name", "users", "agents", "leaders")}
    made = {"created_by": key.created_by, "created_at": timestamp(key.created)}
    return plain | made | {"expires": key.expires and timestamp(key.expires)}
