"""`sayso migrate`."""

import click

from sayso.base.errors import InputError
from sayso.base.places import state_folder
from sayso.cli.context import refuse_server
from sayso.cli.options import common_options
from sayso.cli.output import report
from sayso.cli.person import this_account
from sayso.gate.admin import migration


@click.command()
@click.argument("url", required=False, envvar="SAYSO_DATABASE_URL")
@click.option("--copy", is_flag=True, help="Leave the SQLite store in use, as for a rehearsal.")
@common_options
def migrate(url: str | None, copy: bool) -> None:
    """Move everything in SAYSO_HOME into an empty PostgreSQL database.

    URL defaults to SAYSO_DATABASE_URL. The SQLite store can still be read afterwards, but it
    records nothing more, so it allows nothing more.
    """
    refuse_server()
    if not url:
        raise InputError("no database is named", "set SAYSO_DATABASE_URL, or give the URL")
    home = state_folder()
    moved, database = migration.migrate(home, url, this_account(), retire=not copy)
    counts = {"rules": moved.rules} | {
        table: moved.rows[table] for table in ("records", "relationships", "runs", "grants")
    }
    report(
        moved,
        f"{'Copied' if copy else 'Moved'} {home} to {database}.",
        *(f"  {what}: {count:,}" for what, count in counts.items()),
        *(f"The chain of {name} verifies, to {end}" for name, end in moved.checkpoints.items()),
        *(() if copy else ("Set SAYSO_DATABASE_URL wherever Sayso runs with this home.",)),
    )
