"""`sayso relations objects` and `sayso relations users`."""

import sys
from collections.abc import Callable
from functools import partial

import click
import msgspec

from sayso.base.errors import RefusedError
from sayso.cli.context import (
    given_context,
    identified_run,
    open_admin,
    open_gate,
    open_project,
    run_option,
    run_token,
)
from sayso.cli.options import Decorated, common_options, shared_option, wants_json
from sayso.cli.output import complain, print_json, print_table, say
from sayso.gate.listings import objects_for, users_for
from sayso.relations.entries import tidy
from sayso.relations.listing import Listing, Page, gathered

_MOST_COMPLAINTS = 10


def _listing_options(command: Decorated) -> Decorated:
    for option in (
        common_options,
        run_option,
        shared_option("--context", metavar="JSON", help="Values for the model's conditions."),
        click.option("--after", metavar="NAME", help="Start after this entry."),
        click.option("--limit", type=click.IntRange(1), help="List no more. Default: all."),
        click.option("--relation", required=True),
    ):
        command = option(command)
    return command


@click.command()
@click.option("--user", "subject", help="Such as dana, or team:web#member. Default: the run's.")
@click.option("--type", required=True, help="The type of the objects.")
@_listing_options
def objects(
    subject: str | None, type: str, relation: str, limit: int | None, after: str | None
) -> None:
    """List the objects to which a user has a relation, and why."""
    page, user = Page(after and tidy(after), limit), tidy(subject or "")
    if run_token():
        run = identified_run(open_gate(), user.removeprefix("user:") or None)
        entries = run.visible(type, relation, after=page.after, limit=limit)
        listing = Listing(entries, entries[-1].object if len(entries) == limit else None)
    elif not user:
        raise click.UsageError("give --user, or --run")
    else:
        user = user if ":" in user else f"user:{user}"
        listing = _listed("objects", objects_for, page, user=user, relation=relation, type=type)
    _print(listing, "object")


@click.command()
@click.option("--object", required=True, help="Such as employee:100.")
@click.option("--type", default="user", show_default=True, help="A type, or like team#member.")
@_listing_options
def users(object: str, type: str, relation: str, limit: int | None, after: str | None) -> None:
    """List the users who have a relation to an object, and why."""
    if run_token():
        raise RefusedError("a run lists only its own user's objects; unset SAYSO_RUN to list users")
    page = Page(after and tidy(after), limit)
    listing = _listed("users", users_for, page, object=tidy(object), relation=relation, type=type)
    _print(listing, "user")


def _listed(route: str, locally: Callable[..., Listing], page: Page, **question: str) -> Listing:
    context = given_context()
    if not (server := open_admin()):
        return locally(open_project(), **question, context=context, page=page)
    ask = partial(server.post, f"/v1/relationships/{route}", shape=Listing)
    body = {**question, "context": context}
    return gathered(lambda each: ask(body | msgspec.structs.asdict(each)), page)


def _print(listing: Listing, column: str) -> None:
    if wants_json():
        print_json(listing)
    else:
        rows = []
        for entry in listing.entries:
            but = f" (but not {', '.join(entry.excluded)})" if entry.excluded else ""
            rows.append((getattr(entry, column), "; ".join(entry.path) + but))
        print_table((column, "path"), rows, "There are none.")
        if listing.next:
            say(f"There may be more. Continue with --after {listing.next}", err=True)
    if listing.unchecked:
        for name, cause in [*listing.unchecked.items()][:_MOST_COMPLAINTS]:
            complain(f"{name} could not be checked: {cause}")
        complain(f"the list may be incomplete: {len(listing.unchecked):,} could not be checked")
        sys.exit(1)
