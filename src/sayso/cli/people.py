"""`sayso enrol` and `sayso people`: who can sign in to the web inbox."""

import time
from typing import Any

import click

from sayso.base.clock import local_time, seconds, timestamp
from sayso.base.errors import InputError, RefusedError
from sayso.cli.context import project_here
from sayso.cli.options import common_options, wants_json
from sayso.cli.output import print_json, print_table, report
from sayso.cli.person import require_person
from sayso.gate.engine.runs import check_name
from sayso.gate.remote.link import origin_of
from sayso.store.people import People, Ticket
from sayso.store.store import Store

_LONGEST_LINK = 7 * 86400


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
    check_name("user", name)
    if (length := seconds(lifetime)) > _LONGEST_LINK:
        raise InputError("a link works for at most 7d")
    address, people, now = _address(project.store, url), People(project.store.database), time.time()
    with project.store.write():
        people.revoke("link", name, now)
        token = people.issue("link", Ticket(name, now + length, {"by": person.name}), now)
        project.record("link_made", user=name, by=person.name, expires=timestamp(now + length))
    # After the `#`, the token reaches no log, and no chat's link preview can use it up.
    link = f"{address}/enrol#{token}"
    note = f"Whoever opens it first signs in as {name}. It works until {local_time(now + length)}."
    report({"name": name, "link": link, "expires": timestamp(now + length)}, link, note)


@click.group(invoke_without_command=True)
@common_options
@click.pass_context
def people(ctx: click.Context) -> None:
    """List those with a passkey, a session or an unused link."""
    if ctx.invoked_subcommand:
        return
    known, now = People(Store.open().database), time.time()
    holders = {
        "passkeys": [each.name for each in known.passkeys()],
        "sessions": [each.name for each in known.held("session", now)],
        "links": [each.name for each in known.held("link", now)],
    }
    listed: list[dict[str, Any]] = [
        {"name": name} | {what: names.count(name) for what, names in holders.items()}
        for name in sorted({name for names in holders.values() for name in names})
    ]
    if wants_json():
        print_json(listed)
    else:
        rows = (list(each.values()) for each in listed)
        print_table(("name", *holders), rows, "Nobody has enrolled; `sayso enrol` makes a link.")


@people.command()
@click.argument("name")
@common_options
def remove(name: str) -> None:
    """Remove a person's passkeys, sessions and links, at once (needs a person)."""
    person, project = require_person("removing a person"), project_here()
    known, now = People(project.store.database), time.time()
    with project.store.write():
        removed = {
            "passkeys": known.remove_passkeys(name),
            "sessions": known.revoke("session", name, now),
            "links": known.revoke("link", name, now),
        }
        if any(removed.values()):
            project.record("person_removed", user=name, by=person.name, **removed)
    if not any(removed.values()):
        raise RefusedError(f"there is nobody called {name}; `sayso people` lists them")
    counts = ", ".join(f"{what} {count}" for what, count in removed.items())
    report({"name": name, **removed}, f"Removed {name}: {counts}.")


def _address(store: Store, url: str | None) -> str:
    address = url or People(store.database).inbox_address()
    if not address:
        raise InputError("the server's address is not known", "start `sayso serve`, or give --url")
    return origin_of(address)
