"""`sayso enrol` and `sayso people`: who can sign in to the web inbox."""

import click
from msgspec.structs import astuple

from sayso.base.clock import local_time, seconds, timestamp
from sayso.base.errors import InputError
from sayso.cli.context import open_home, project_here
from sayso.cli.options import common_options, wants_json
from sayso.cli.output import print_json, print_table, report
from sayso.cli.person import require_person, this_account
from sayso.gate.admin.people import (
    Credentials,
    inbox_address,
    known_people,
    make_link,
    remove_person,
)
from sayso.gate.project import Project
from sayso.gate.remote.link import origin_of


@click.command()
@click.argument("name", required=False)
@click.option("--for", "lifetime", default="1h", show_default=True, help="How long the link works.")
@click.option("--url", help="The server's address. Default: that of the last `sayso serve`.")
@common_options
def enrol(name: str | None, lifetime: str, url: str | None) -> None:
    """Print a one-time link with which NAME makes a passkey (needs a person).

    NAME is the user that agents act for. It is your own account's name unless given.
    """
    person, project = require_person("making an enrolment link"), project_here()
    name = person.name if name is None else name
    address = _address(project, url)
    token, expires = make_link(project, person, name, seconds(lifetime))
    # After the `#`, the token reaches no log, and no chat's link preview can use it up.
    link = f"{address}/enrol#{token}"
    note = f"Whoever opens it first signs in as {name}. It works until {local_time(expires)}."
    report({"name": name, "link": link, "expires": timestamp(expires)}, link, note)


@click.group(invoke_without_command=True)
@common_options
@click.pass_context
def people(ctx: click.Context) -> None:
    """List those with a passkey, a session or an unused link."""
    if ctx.invoked_subcommand:
        return
    listed = known_people(open_home(), this_account())
    if wants_json():
        print_json(listed)
    else:
        headers, empty = (
            Credentials.__struct_fields__,
            "Nobody has enrolled; `sayso enrol` makes a link.",
        )
        print_table(headers, map(astuple, listed), empty)


@people.command()
@click.argument("name")
@common_options
def remove(name: str) -> None:
    """Remove a person's passkeys, sessions and links, at once (needs a person)."""
    person, project = require_person("removing a person"), project_here()
    removed = remove_person(project, person, name)
    counts = f"passkeys {removed.passkeys}, sessions {removed.sessions}, links {removed.links}"
    report(removed, f"Removed {name}: {counts}.")


def _address(project: Project, url: str | None) -> str:
    address = url or inbox_address(project)
    if not address:
        raise InputError("the server's address is not known", "start `sayso serve`, or give --url")
    return origin_of(address)
