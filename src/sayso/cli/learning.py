"""`sayso replay`, `suggest` and `can`."""

import os
import time

import click

from sayso.base.clock import past_moment, seconds, timestamp
from sayso.base.errors import InputError
from sayso.base.places import find_policy, nearest_policy
from sayso.base.text import shortened
from sayso.cli.audit import filter_options, given_filter
from sayso.cli.context import (
    identified_run,
    identity_options,
    open_admin,
    open_home,
    open_project,
    open_remote,
    project_here,
)
from sayso.cli.options import common_options, given, wants_json
from sayso.cli.output import print_json, print_table, say
from sayso.cli.person import require_person, why_no_person
from sayso.cli.relations import warn_of_ignored
from sayso.core.rules import Rule
from sayso.gate.admin.relationships import find_rows
from sayso.gate.admin.rules import add_rules, drafts_of
from sayso.gate.analysis import replay as replaying
from sayso.gate.analysis.suggestions import Advice, Suggestion, suggestions, unused_rules
from sayso.gate.engine.engine import Engine
from sayso.gate.library.adapters import RunAdapter
from sayso.gate.library.gate import Gate
from sayso.gate.remote.admin import RemoteAdmin
from sayso.gate.remote.admin_wire import query_of
from sayso.policy.loading import read_policy
from sayso.relations.relationship import object_type

_HEADINGS = {"allow": "Newly allowed", "ask": "Now asked about", "deny": "Newly refused"}


@click.command()
@filter_options
@common_options
def replay() -> None:
    """Decide recorded calls again under --policy, and show what would change.

    The record is that of the project here. Each call is decided at its recorded time, with
    today's relationships and files, and before any rule or approval.
    """
    new = find_policy(given("policy"))
    policy = (text := read_policy(new)).compile()
    if server := open_admin(policy.project, drafts=True):
        body = {"policy": text, "calls": query_of(given_filter())}
        found = server.post("/v1/replay", body, replaying.Replay)
    else:
        current = os.environ.get("SAYSO_POLICY") or nearest_policy(os.getcwd()) or new
        project = open_home().following(current)
        warn_of_ignored(policy.model, find_rows(project))
        found = replaying.replay(project, policy, given_filter())
    if wants_json():
        print_json(found)
        return
    heading = None
    for change in found.changes:
        if heading != (heading := _HEADINGS[change.after.verdict]):
            say(heading, bold=True)
        say(f"  {change}")
        for each in change.examples:
            say(
                "      {id}  {agent} for {user}: ".format_map(each)
                + shortened(each["summary"], 120)
            )
    for group in found.unjudged:
        more = f" and {group.count - 10:,} more" if group.count > 10 else ""
        say(f"Not judged, because {group.cause}: {', '.join(group.ids[:10])}{more}")
    changed, unjudged = found.totals()
    say(f"{changed:,} would change, {found.unchanged:,} would not, {unjudged:,} were not judged.")


@click.command()
@click.option("--since", metavar="TIME", help="Learn only from calls since then.")
@click.option("--unused", default="30d", show_default=True, help="When a rule counts as unused.")
@click.option("--limit", default=20, show_default=True, type=click.IntRange(1))
@common_options
def suggest(since: str | None, unused: str, limit: int) -> None:
    """Offer rules for what people keep approving, and list rules that have gone unused."""
    start, idle_for = past_moment(since, time.time()) if since else None, seconds(unused)
    if server := open_admin():
        query = {"since": timestamp(start) if start else None, "unused": idle_for, "limit": limit}
        advice = server.get("/v1/rules/suggestions", Advice, query)
    else:
        project = project_here()
        idle = [each.written | {"number": each.number} for each in unused_rules(project, idle_for)]
        advice = Advice(suggestions(project, start, limit), idle)
    if wants_json():
        print_json(advice)
        return
    for rule in advice.unused:
        what, name = "{operation} {match}".format_map(rule), rule.get("number") or rule["id"]
        say(f"Unused for {unused}: {what}  (`sayso rules remove {name}` removes it)")
    for suggestion in advice.suggestions:
        _offer(server, suggestion)
    if not advice.suggestions:
        say("No rule would have saved more than one question.")
    elif why_no_person():
        say("Run this at your own terminal to accept them one by one.")


def _offer(server: RemoteAdmin | None, suggestion: Suggestion) -> None:
    user, agent = suggestion.user, suggestion.agent
    say(
        f"This would have saved {suggestion.saves} questions, for {user} through {agent}:",
        bold=True,
    )
    for rule in suggestion.rules:
        say(f"  {rule.operation} {rule.match}")
    if why_no_person() or not click.confirm("Remember it?"):
        return
    if server:
        for rule in suggestion.rules:
            body = {"operation": rule.operation, "match": rule.match, "agent": agent}
            server.post("/v1/rules", body, list[Rule])
    else:
        drafts = drafts_of(suggestion.rules, user, agent)
        add_rules(project_here(), drafts, require_person("adding a rule"), "suggested")


@click.command()
@identity_options
@click.option("--target", metavar="TYPE:ID", help="Only what may be done to this.")
@common_options
def can(target: str | None) -> None:
    """Show what a user and agent may do, and through which role and path."""
    engine = open_remote() or Engine(open_project())
    run, well_formed = identified_run(Gate(engine)), not target or object_type(target)
    found = engine.capabilities(RunAdapter(run).handle, target) if well_formed else []
    if target and not found:
        raise InputError(f"no operation has a target like `{target}`", "write it like employee:100")
    if wants_json():
        print_json(found)
        return
    rows = (
        (
            each.operation,
            f"no ({each.reason})" if each.verdict == "deny" else each.verdict,
            " via ".join(filter(None, (each.role, ", ".join(each.role_path)))),
            ", ".join(each.path or each.relations),
            "" if each.verdict == "deny" else "; ".join(each.depends_on),
        )
        for each in found
    )
    headers = ("operation", "at best", "role", "path" if target else "needs", "depends on")
    print_table(headers, rows, "The policy has no operations.")
