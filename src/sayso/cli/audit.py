"""`sayso audit` and `sayso why`."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterable
from itertools import islice
from typing import TYPE_CHECKING, Any

import click
from msgspec.structs import replace

from sayso.audit import chain, statistics
from sayso.audit.events import AUTHORITY_EVENTS
from sayso.audit.explain import event_line
from sayso.audit.exports import exported_links
from sayso.base.clock import local_time, past_moment
from sayso.base.errors import InputError, RefusedError
from sayso.base.reading import read_text
from sayso.cli.context import open_admin, project_here
from sayso.cli.following import print_pages
from sayso.cli.options import Decorated, common_options, given, shared_option, wants_json
from sayso.cli.output import as_json, print_decision, print_json, print_table, report, say
from sayso.cli.person import require_person, this_account
from sayso.gate.admin import retention
from sayso.gate.admin.records import Filter, RecordReader, find_record
from sayso.gate.home import Home
from sayso.gate.remote.admin import RemoteRecords

if TYPE_CHECKING:
    from sayso.gate.admin.deciding_text import DecidingText, Explained

_SHOWN_BY_DEFAULT = 50
_MOST_CHECKPOINT_BYTES = 100_000_000


def filter_options(command: Decorated) -> Decorated:
    for option in (
        shared_option("--until", metavar="TIME"),
        shared_option("--since", metavar="TIME", help="A date or time, or a while ago, as in 2h."),
        shared_option("--authority", is_flag=True, help="Only exceptions, grants and modes."),
        shared_option("--event", multiple=True, help="Such as decision or rule_added."),
        shared_option("--verdict", type=click.Choice(["allow", "ask", "deny"])),
        shared_option("--target", help="Such as employee:100, a whole path or a branch."),
        shared_option("--agent"),
        shared_option("--user"),
    ):
        command = option(command)
    return command


def given_filter() -> Filter:
    now = time.time()
    return Filter(
        **{name: given(name) for name in ("user", "agent", "target", "verdict")},
        events=[*(given("event") or ()), *(AUTHORITY_EVENTS if given("authority") else ())],
        since=given("since") and past_moment(given("since"), now),
        until=given("until") and past_moment(given("until"), now),
    )


@click.group(invoke_without_command=True)
@filter_options
@click.option(
    "--limit",
    type=click.IntRange(1, 10**9),
    help="Only the latest N. Default: 50; with --json, all.",
)
@common_options
@click.pass_context
def audit(ctx: click.Context, limit: int | None) -> None:
    """List this project's record, oldest first."""
    if below := ctx.invoked_subcommand:
        # Or `audit --user dana prune` would drop everybody's records.
        if limit or (below not in ("export", "stats") and given_filter() != Filter(events=[])):
            raise click.UsageError(f"`audit {below}` does not take that option")
        return
    records, wanted = _records(), given_filter()
    if wants_json() and limit is None:
        _print_array(records.oldest_first(wanted))
        return
    most = limit or _SHOWN_BY_DEFAULT
    newest = records.newest_first(wanted, most + 1)
    if not (wants_json() or wanted.events):  # half of all records, and they tell nothing new
        newest = (r for r in newest if (r.get("event"), r.get("outcome")) != ("result", "success"))
    found = list(islice(newest, most + 1))
    shown = found[:most][::-1]
    if wants_json():
        print_json(shown)
        return
    rows = ((r.get("id"), r.get("ts"), r.get("user"), r.get("agent"), event_line(r)) for r in shown)
    print_table(("id", "time", "user", "agent", "what"), rows, "No record matches.")
    if len(found) > most:
        say(f"These are the latest {most}; --limit shows more.", dim=True)


@audit.command()
@filter_options
@click.option(
    "--after",
    default=0,
    type=click.IntRange(0, 2**53),
    metavar="SEQ",
    help="Start after the record with this `seq`.",
)
@click.option("--follow", is_flag=True, help="Go on printing records as they come.")
@common_options
def export(after: int, follow: bool) -> None:
    """Print the record as JSON Lines. Only an unfiltered export verifies as a chain."""
    if after or follow:
        print_pages(_records(), replace(given_filter(), after=after), follow=follow)
        return
    for line in _records().export(given_filter()):
        sys.stdout.buffer.write(line.encode() + b"\n")
    sys.stdout.buffer.flush()


@audit.command()
@common_options
def checkpoint() -> None:
    """Print the chain's present end. Keep it where agents cannot write."""
    head = _records().checkpoint()
    report({"checkpoint": str(head), "seq": head.seq, "hash": head.hash}, str(head))


@audit.command()
@click.argument("file", required=False)
@click.option("--checkpoint", "kept", metavar="C", help="A checkpoint, or a file of them.")
@common_options
def verify(file: str | None, kept: str | None) -> None:
    """Check the chain in the store, or in an exported FILE."""
    points = [] if kept is None else _checkpoints(kept)
    if file is None:
        outcome = _records().verify(*points)
    elif (outcome := chain.verify(exported_links(file), *points)).ok and not outcome.records:
        raise InputError("holds no records", "export it again", file=file)
    if not outcome.ok:
        report(outcome, f"The record is NOT intact: {outcome.problem}.")
        sys.exit(1)
    if not points:
        gap = "Only --checkpoint can show that none was cut off the end."
    elif outcome.uncovered == outcome.records > 0:
        gap = "The checkpoint is older than all of them, so it vouches for none."
    else:
        gap = f"The checkpoint covers {outcome.records - outcome.uncovered:,} of them."
    report(outcome, f"The record is intact: {outcome.records:,} records verified. {gap}")


@audit.command()
@filter_options
@common_options
def stats() -> None:
    """Count the questions asked and saved, and the denials by cause."""
    wanted = replace(given_filter(), events=list(statistics.EVENTS))
    found = statistics.statistics_of(_records().oldest_first(wanted))
    groups = (("Answers", found.answers), ("Allowed", found.approvals), ("Denied", found.denials))
    report(
        found,
        f"{found.decisions:,} decisions. {found.asked:,} questions were asked, "
        f"and rules and grants saved {found.saved:,}.",
        *(
            f"{title}: {', '.join(f'{count:,} {name}' for name, count in counts.items())}"
            for title, counts in groups
            if counts
        ),
    )


@audit.command()
@click.option("--before", required=True, metavar="DATE", help="Or a while ago, as in 90d.")
@common_options
def prune(before: str) -> None:
    """Drop older records (needs a person). What is left still verifies."""
    person, project = require_person("pruning the record"), project_here()
    moment = past_moment(before, project.clock())
    removed = retention.prune(project, moment, person)
    report({"removed": removed}, f"Removed {removed:,} records from before {local_time(moment)}.")


@click.command()
@click.argument("record_id", metavar="ID")
@common_options
def why(record_id: str) -> None:
    """Explain a recorded decision in plain words."""
    found = _explained(record_id.strip())
    record = found.record
    if wants_json():
        print_json(record)
    elif record["event"] != "decision":
        say(f"{record['ts']}  {event_line(record)}")
    else:
        print_decision(record)
        say("{agent} made this call for {user} at {ts}, in {run}.".format_map(record))
        if "policy" in record:
            say(f"The policy's digest was {record['policy'][:16]}.")
        if found.policy:
            _print_deciding_text(found.policy)


def _explained(record_id: str) -> Explained:
    from sayso.gate.admin.deciding_text import Explained, deciding_text

    if server := open_admin():
        return server.get("/v1/audit/record", Explained, {"id": record_id})
    project, account = project_here(), this_account()
    if (record := find_record(project, account, record_id)) is None:
        raise RefusedError(f"there is no record {record_id}; `sayso audit` lists them")
    return Explained(
        record, deciding_text(Home.of(project).named(record["project"]), account, record)
    )


def _print_deciding_text(text: DecidingText) -> None:
    version = text.version
    say(f"That is version {version.number}, which {version.author} published. It said:")
    for excerpt in text.excerpts:
        say(f"  {excerpt.file}:{excerpt.line}", dim=True)
        for line in excerpt.text.split("\n"):
            say(f"  {line}")
    say(f"`sayso policy show {version.number}` prints all of it.", dim=True)


def _records() -> RecordReader | RemoteRecords:
    if server := open_admin():
        return RemoteRecords(server)
    return RecordReader(project_here(), this_account())


def _checkpoints(kept: str) -> list[chain.Checkpoint]:
    """All of them, since a nightly job may keep adding to one file."""
    text = read_text(kept, _MOST_CHECKPOINT_BYTES) if os.path.exists(kept) else kept
    lines = [line for line in text.splitlines() if "sayso-checkpoint" in line]
    return [chain.Checkpoint.parse(line) for line in lines or [text]]


def _print_array(records: Iterable[dict[str, Any]]) -> None:
    sys.stdout.write("[")
    for position, record in enumerate(records):
        sys.stdout.write(",\n" * bool(position) + as_json(record))
    click.echo("]")
