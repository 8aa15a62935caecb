"""`sayso relations`."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import click
import msgspec

from sayso.base.account import account_name
from sayso.base.errors import PolicyError, RefusedError
from sayso.cli import listings
from sayso.cli.context import given_context, open_admin, open_project, open_remote
from sayso.cli.options import Decorated, common_options, shared_option, wants_json
from sayso.cli.output import complain, print_json, print_table, report, say
from sayso.gate.admin.relationships import (
    MANUAL,
    Change,
    checked,
    find_rows,
    remove_rows,
    store_rows,
)
from sayso.relations.entries import tidy
from sayso.relations.model import Model
from sayso.relations.relationship import Relationship

T = TypeVar("T")
_PROGRESS_STEP = 20_000


def _row_arguments(command: Decorated) -> Decorated:
    for name in ("target", "relation", "user"):
        command = click.argument(name, metavar="OBJECT" if name == "target" else None)(command)
    return command


@click.group()
@common_options
def relations() -> None:
    """Import, add, remove and list relationships, and list who has access to what."""


relations.add_command(listings.objects)
relations.add_command(listings.users)


@relations.command("import")
@click.argument("file")
@click.option("--replace", is_flag=True, help="Remove this source's rows that the file lacks.")
@click.option("--source", default="import", show_default=True, help="Whose rows these are.")
@click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")
@click.option("--force", is_flag=True, help="Go ahead with a suspiciously large removal.")
@common_options
def import_file(file: str, source: str, **how: bool) -> None:
    """Load a CSV, YAML, JSON or JSON Lines file: all of it, or nothing."""
    from sayso.relations.files import read_relationships

    counts, change = _store(read_relationships(file), file, source, **how)
    facts: dict[str, object] = {**counts, "source": source}
    line = ", ".join(f"{count:,} {what}" for what, count in counts.items())
    if not how["dry_run"]:
        report(facts, f"Imported {file}: {line}.")
        return
    listed, ending = [], f"A dry run, so nothing changed: {line}."
    if change:
        listed = [*(f"+ {row}" for row in change.added), *(f"- {row}" for row in change.removed)]
        facts |= {"suspicious": change.suspicious, "changes": listed}
        ending += " That removal is suspiciously large, and needs --force." * change.suspicious
    report(facts | {"dry_run": True}, *listed, ending)


@relations.command()
@_row_arguments
@click.option("--condition", help="A condition of the model that must hold.")
@shared_option("--context", metavar="JSON", help="Values for the condition.")
@click.option("--source", default=MANUAL, show_default=True)
@common_options
def add(user: str, relation: str, target: str, condition: str | None, source: str) -> None:
    """Add one, as in: user:dana head org:eng"""
    row = msgspec.structs.replace(
        _row(user, relation, target), condition=condition, context=given_context() or None
    )
    added = _store([(0, row)], "", source)[0]["added"]
    report({"added": added}, f"{'Added' if added else 'Already there'}: {row}")


@relations.command()
@_row_arguments
@common_options
def remove(user: str, relation: str, target: str) -> None:
    """Remove one, whichever source it came from. It takes effect on the next call."""
    row = _row(user, relation, target)
    sources: list[str] = []
    if remote := open_remote():
        from sayso.cli.relations_remote import send_removal

        found = send_removal(remote, row)
    else:
        sources = remove_rows(open_project(), [row], account_name())
        found = len(sources)
    if not found:
        raise RefusedError(f"there is no relationship `{row}`")
    synced = [
        f"The next import from `{each}` may bring it back." for each in sources if each != MANUAL
    ]
    report({"removed": 1, "sources": sources}, f"Removed: {row}", *synced)


@relations.command("list")
@click.option("--user", "subject")
@click.option("--relation")
@click.option("--object")
@click.option("--source")
@common_options
def list_rows(**equal: str | None) -> None:
    """List relationships."""
    wanted = {column: value and tidy(value) for column, value in equal.items()}
    if (user := wanted["subject"]) and ":" not in user:
        wanted["subject"] = f"user:{user}"  # as `--user` is in every other command
    if server := open_admin():
        query = {"user": wanted.pop("subject"), **wanted}
        listed = server.get("/v1/relationships", list[dict[str, Any]], query)
        found = [(msgspec.convert(each, Relationship), each["source"]) for each in listed]
    else:
        found = find_rows(project := open_project(), **wanted)
        with suppress(PolicyError):  # the rows can be listed while the policy is being mended
            warn_of_ignored(project.policy().model, found)
    if wants_json():
        print_json([msgspec.to_builtins(row) | {"source": source} for row, source in found])
        return
    rows = ((row.user, row.relation, row.object, source, row.condition) for row, source in found)
    print_table(("user", "relation", "object", "source", "condition"), rows, "There are none.")


def warn_of_ignored(model: Model, stored: Iterable[tuple[Relationship, str]]) -> None:
    """Rows stored under another model. Under `but not`, ignoring one lifts a block."""
    ignored = Counter(
        (row.relation, row.object.partition(":")[0]) for row, _ in stored if not model.permits(row)
    )
    for (relation, kind), count in ignored.most_common():
        complain(
            f"the model does not take {count:,} of the stored `{relation}` rows of `{kind}`, so "
            "they neither grant nor block anything. Fix: mend the model, or import them anew"
        )


def _store(
    numbered: Sequence[tuple[int, Relationship]], file: str, source: str, **how: bool
) -> tuple[dict[str, int], Change | None]:
    """The counts, and the rows themselves unless a server holds them."""
    if remote := open_remote():
        from sayso.cli.relations_remote import send_rows

        return msgspec.structs.asdict(send_rows(remote, numbered, file, source, **how)), None
    project = open_project()
    rows = checked(project, _with_progress(numbered, "Checking"), file)
    change = store_rows(project, rows, source, account_name(), progress=_with_progress, **how)
    if lookups := project.policy().lookups:
        for kind in sorted(lookups.keys() & {row.object.partition(":")[0] for row in rows}):
            complain(f"the policy looks up each `{kind}`, so its stored rows are ignored")
    added, removed = len(change.added), len(change.removed)
    return {"added": added, "removed": removed, "unchanged": change.unchanged}, change


def _row(user: str, relation: str, target: str) -> Relationship:
    return Relationship(tidy(user), tidy(relation), tidy(target))


def _with_progress(rows: Sequence[T], doing: str) -> Iterable[T]:
    if len(rows) < _PROGRESS_STEP // 20:
        return rows
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import track

        return track(rows, doing, console=Console(stderr=True))
    return _logged(rows, doing)


def _logged(rows: Sequence[T], doing: str) -> Iterator[T]:
    for start in range(0, len(rows), _PROGRESS_STEP):
        yield from rows[start : start + _PROGRESS_STEP]
        say(f"{doing}: {min(start + _PROGRESS_STEP, len(rows)):,} of {len(rows):,} rows", err=True)
