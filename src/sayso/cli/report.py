"""`sayso report`."""

import time
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from typing import TypeVar

import click

from sayso.base.clock import local_time, past_moment
from sayso.base.text import shortened
from sayso.cli.context import open_home
from sayso.cli.options import common_options, wants_json
from sayso.cli.output import print_json, say
from sayso.cli.person import this_account
from sayso.gate.analysis.report.blocked import Blocked
from sayso.gate.analysis.report.files import ChangedFile
from sayso.gate.analysis.report.summing import Entry, ProjectReport, Report, report_of

T = TypeVar("T")

_SHOWN_AT_FIRST = 12
_LONGEST = 160


@click.command()
@click.argument("run", required=False)
@click.option("--since", metavar="TIME", help="Such as 3d, 18:00 or a date. Default: 24h.")
@click.option("--until", metavar="TIME", help="Default: now.")
@click.option("--user", help="Only calls made for this user.")
@click.option("--agent", help="Only this agent's calls.")
@click.option("--all", "whole", is_flag=True, help="Leave nothing out of long lists.")
@common_options
def report(
    run: str | None,
    since: str | None,
    until: str | None,
    user: str | None,
    agent: str | None,
    whole: bool,
) -> None:
    """Sum up what agents did in all of your projects, and what is still blocked.

    RUN is the id of one run, as this report lists them. Its subagents are included.
    """
    start, end = (_last_time(text) if text else None for text in (since, until))
    found = report_of(
        open_home(), this_account(), since=start, until=end, run=run, user=user, agent=agent
    )
    if wants_json():
        print_json(found)
        return
    say(_span(found))
    if not found.projects:
        whose = f"{f' by the agent `{agent}`' if agent else ''}{f' for `{user}`' if user else ''}"
        say(f"No call was made{whose}.")
    for project in found.projects:
        _print_project(project, None if whole else _SHOWN_AT_FIRST)


def _last_time(text: str) -> float:
    """In the morning, `18:00` is yesterday's."""
    now = time.time()
    found = past_moment(text, now)
    return past_moment(text, now - 86400) if found > now else found


def _span(found: Report) -> str:
    since = f" since {_local(found.since)}" if found.since else ""
    until = f" until {_local(found.until)}" if found.until else ""
    return f"{f'The run {found.run}' if found.run else 'All runs'}{since}{until}."


def _print_project(project: ProjectReport, most: int | None) -> None:
    def section(title: str, items: Sequence[T], lines: Callable[[T], Iterator[str]]) -> None:
        if not items:
            return
        say()
        say(f"  {title} ({len(items):,})", bold=True)
        for item in items[:most]:
            first, *rest = lines(item)
            say(f"    {first}")
            for line in rest:
                say(f"      {line}", dim=not line.startswith("sayso "))
        if most and len(items) > most:
            say(f"    and {len(items) - most:,} more; --all shows them", fg="yellow")

    def explained(entry: Entry) -> Iterator[str]:
        yield _counted(entry, shortened(entry.text, _LONGEST) if most else entry.text)
        detail = shortened(entry.detail, _LONGEST) if most else entry.detail
        yield f"{detail} ({entry.agent}; sayso why {entry.decision})"

    say()
    say(project.project, bold=True, fg="cyan")
    reads = project.unconfined_reads
    unlisted = f" Commands that only read, and ran unconfined: {reads:,}." if reads else ""
    say(f"  Calls allowed: {project.allowed:,}.{unlisted}")
    section("Still blocked", project.blocked, _blocked)
    section("Refused", project.refused, explained)
    section("Ran unconfined", project.unconfined, explained)
    section("Destinations", project.destinations, explained)
    section("Files changed", project.files, _file)
    if any(file.undo for file in project.files):
        say("    Run `sayso undo` in the project. It takes back later changes too.", dim=True)
    if not all(file.undo for file in project.files):
        say("    Where there is no snapshot, `git diff` shows a tracked file's change.", dim=True)
    section("Runs", project.runs, _run)


def _blocked(blocked: Blocked) -> Iterator[str]:
    yield blocked.summary
    tier = "" if blocked.tier == "plain" else f", {blocked.tier} tier"
    yield f"{blocked.agent}, {_local(blocked.time)}{tier}. {blocked.detail}"
    if blocked.answer:
        yield blocked.answer


def _file(file: ChangedFile) -> Iterator[str]:
    how = "by a file tool" if file.source == "tool" else "by a command"
    how = "named by a command" if file.source == "command" else how
    yield f"{file.change:8} {file.name}  ({how}; {file.undo or f'sayso why {file.decision}'})"


def _run(run: Entry) -> Iterator[str]:
    yield f"{run.text}  {run.detail}; calls: {run.count:,}, the last at {_local(run.time)}"


def _counted(entry: Entry, text: str) -> str:
    return text if entry.count == 1 else f"{text}  ({entry.count:,} times)"


def _local(stamp: str) -> str:
    return local_time(datetime.fromisoformat(stamp).timestamp())
