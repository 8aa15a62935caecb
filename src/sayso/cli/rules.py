"""`sayso rules`. Listing loads neither the policy nor a parser."""

from __future__ import annotations

import os
import sys
import time
from contextlib import suppress
from datetime import datetime
from typing import Any

import click

from sayso.approval.requests import Person
from sayso.approval.rule_book import MAX_RULES_BYTES
from sayso.approval.rule_entries import (
    RULES_VERSION,
    format_rules,
    parse_rules,
)
from sayso.base.clock import seconds, span, timestamp
from sayso.base.reading import read_text
from sayso.cli.context import open_admin, open_home, project_here, project_named
from sayso.cli.options import common_options, wants_json
from sayso.cli.output import as_json, print_json, print_table, report, say
from sayso.cli.person import require_person, this_account
from sayso.core.rules import Rule
from sayso.gate.admin import rule_sources
from sayso.gate.admin.rule_views import as_written, described
from sayso.gate.admin.rules import (
    Draft,
    add_rules,
    add_rules_of,
    listed_rules,
    project_rules,
    remove_rule,
    rule_entries,
    widen_rule,
)


@click.group(invoke_without_command=True)
@click.option("--check", is_flag=True, help="Also flag this project's rules that the gate ignores.")
@common_options
@click.pass_context
def rules(ctx: click.Context, check: bool) -> None:
    """List the remembered rules, numbered."""
    if ctx.invoked_subcommand:
        return
    now = time.time()
    if server := open_admin():
        listed = server.get("/v1/rules", list[dict[str, Any]])
    else:
        project, account = project_here() if check else None, this_account()
        if project_named():
            found = project_rules(project_here(), account)
        else:
            found = listed_rules(open_home(), account)
        listed = [described(each, project, now) for each in found]
    if wants_json():
        print_json(listed)
    else:
        _print(listed, now)
    sys.exit(1 if check and any(each["problem"] for each in listed) else 0)


@rules.command()
@click.argument("number", metavar="N")
@common_options
def remove(number: str) -> None:
    """Remove a rule, by its number or its id."""
    if server := open_admin():
        gone = server.post("/v1/rules/remove", {"id": number}, dict[str, Any])
        report({"removed": gone}, "Removed: {operation} {match}".format_map(gone))
        return
    entry = remove_rule(open_home(), number, this_account())
    text = f"{entry.rule.operation} {entry.rule.match}" if entry.rule else as_json(entry.written)
    report({"removed": entry.written}, f"Removed rule {entry.number}: {text}")


@rules.command()
@click.argument("words", metavar="[OPERATION] MATCH", nargs=-1)
@click.option("--from", "record_id", metavar="ID", help="Make it from a past call or request.")
@click.option("--user", help="Only for this user.")
@click.option("--agent", help="Only through this agent.")
@click.option("--for", "lifetime", metavar="DURATION", help="Only for this long.")
@click.option("--all-projects", is_flag=True, help="A command rule, for all of your projects.")
@common_options
def add(
    words: tuple[str, ...], record_id: str | None, lifetime: str | None, **narrowing: Any
) -> None:
    """Add a rule (needs a person). OPERATION is shell.execute unless given."""
    if bool(words) == bool(record_id) or len(words) > 2:
        raise click.UsageError("give [OPERATION] 'MATCH' (in quotes), or --from ID")
    person = require_person("adding a rule")
    narrowing["expires"] = None if lifetime is None else timestamp(time.time() + seconds(lifetime))
    # An empty one, as from an unset variable, is refused. Leaving it out would widen the rule.
    changes = {name: value for name, value in narrowing.items() if value not in (None, False)}
    if server := open_admin():
        if changes.keys() & {"user", "all_projects"}:
            raise click.UsageError("through a server, a rule is your own, and for this project")
        operation, match = ("shell.execute", *words)[-2:] if words else (None, None)
        if operation and match and operation.startswith("filesystem."):
            match = os.path.realpath(os.path.expanduser(match))
        body = {"operation": operation, "match": match, "record": record_id, **changes}
        added = server.post("/v1/rules", body, list[Rule])
    elif record_id:
        added = _add_from(record_id, person, changes)
    else:
        project = project_here()
        draft = rule_sources.from_words(project, words, os.getcwd())
        added = add_rules(project, [draft | changes], person, "rules add")
    where = _everywhere if narrowing["all_projects"] else lambda _: ""
    lines = [f"Added: {rule.operation} {rule.match}{where(rule)}" for rule in added]
    report({"added": added}, *(lines or ["That rule is there already."]))


@rules.command()
@click.argument("number", metavar="N")
@common_options
def widen(number: str) -> None:
    """Make a command rule count in all of your projects (needs a person)."""
    person = require_person("widening a rule")
    rule = widen_rule(open_home(), number, person)
    report({"widened": rule}, f"Widened: {rule.operation} {rule.match}{_everywhere(rule)}")


@rules.command()
@click.option("--all", "everywhere", is_flag=True, help="Those of every project.")
@common_options
def export(everywhere: bool) -> None:
    """Print this project's rules as a rule file."""
    if server := open_admin():
        if everywhere:
            raise click.UsageError("a server gives one project's rules at a time")
        kept = [*map(as_written, server.get("/v1/rules", list[dict[str, Any]]))]
    else:
        kept = [each.written for each in rule_entries(project_here(), everywhere=everywhere)]
    click.echo(format_rules({"version": RULES_VERSION, "rules": kept}), nl=False)


@rules.command("import")
@click.argument("file")
@common_options
def import_rules(file: str) -> None:
    """Add a file's rules to this project (needs a person), and list those left out."""
    person = require_person("importing rules")
    written = parse_rules(read_text(file, MAX_RULES_BYTES), file)["rules"]
    if server := open_admin():
        body = {"rules": written}
        done = server.post("/v1/rules/import", body, rule_sources.Imported)
        added, problems = done.added, done.left_out
    else:
        drafts, problems = rule_sources.from_file(project := project_here(), written)
        added = add_rules(project, drafts, person, f"imported from {os.path.basename(file)}")
    left_out = [{"number": number, "problem": problem} for number, problem in problems.items()]
    lines = [f"Added: {rule.operation} {rule.match}" for rule in added]
    lines += [f"Left out rule {each['number']}: {each['problem']}" for each in left_out]
    report({"added": added, "left_out": left_out}, *(lines or ["There was nothing new."]))


def _everywhere(rule: Rule) -> str:
    return f", in all projects of {rule.user}"


def _add_from(record_id: str, person: Person, changes: Draft) -> list[Rule]:
    from sayso.gate.approvals.waiting import WaitingList

    home = open_home()
    # A host's dialog sends the person to a second terminal, which may be in any folder.
    if request := WaitingList(home).find(person, record_id):
        return add_rules_of(home, request, person, changes)
    project = project_here()
    drafts = [each | changes for each in rule_sources.from_record(project, person, record_id)]
    return add_rules(project, drafts, person, f"rules add --from {record_id}")


def _print(listed: list[dict[str, Any]], now: float) -> None:
    def ago(when: str | None) -> str:
        with suppress(ValueError):
            return f"{span(now - datetime.fromisoformat(when or '').timestamp(), 1)} ago"
        return "-"

    headers = ("#", "operation", "match", "for", "project", "origin", "made", "uses", "last use")
    rows = [
        (
            *(each["number"] or each["id"], each["operation"], each["match"]),
            f"{each.get('user') or 'anyone'} / {each.get('agent') or 'any agent'}",
            "all" if each.get("all_projects") else each["project"],
            " by ".join(filter(None, (each["origin"], each.get("created_by")))),
            *(ago(each.get("created_at")), each["uses"], ago(each["last_used"])),
        )
        for each in listed
        if "id" in each
    ]
    print_table(headers, rows, "No rule is remembered.")
    for each in listed:
        if each["problem"]:
            say(f"Rule {each['number'] or each['id']} is {each['problem']}", fg="yellow")
