"""`sayso rules`. Listing loads neither the policy nor a parser."""

from __future__ import annotations

import os
import shlex
import sys
import time
from contextlib import suppress
from datetime import datetime
from typing import Any

import click

from sayso.approval.rule_book import MAX_RULES_BYTES
from sayso.approval.rule_entries import (
    RULES_VERSION,
    Entry,
    entry_of,
    format_rules,
    parse_rules,
    project_key,
)
from sayso.base.account import account_name
from sayso.base.clock import seconds, span, timestamp
from sayso.base.errors import InputError, RefusedError
from sayso.base.reading import read_text
from sayso.cli.context import open_store, project_here
from sayso.cli.options import common_options, wants_json
from sayso.cli.output import as_json, print_json, print_table, report, say
from sayso.cli.person import require_person
from sayso.gate.admin.rules import add_rules, remove_rule
from sayso.gate.project import Project


@click.group(invoke_without_command=True)
@click.option("--check", is_flag=True, help="Also flag this project's rules that the gate ignores.")
@common_options
@click.pass_context
def rules(ctx: click.Context, check: bool) -> None:
    """List the remembered rules, numbered."""
    if ctx.invoked_subcommand:
        return
    store, now = open_store(), time.time()
    project = project_here() if check else None
    uses = store.activity.rule_uses()
    listed = [_described(entry, uses, project, now) for entry in store.rules.entries()]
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
    entry = remove_rule(open_store(), number, account_name(), time.time())
    text = f"{entry.rule.operation} {entry.rule.match}" if entry.rule else as_json(entry.written)
    report({"removed": entry.written}, f"Removed rule {entry.number}: {text}")


@rules.command()
@click.argument("words", metavar="[OPERATION] MATCH", nargs=-1)
@click.option("--from", "record_id", metavar="ID", help="Make it from a past call or request.")
@click.option("--user", help="Only for this user.")
@click.option("--agent", help="Only through this agent.")
@click.option("--for", "lifetime", metavar="DURATION", help="Only for this long.")
@common_options
def add(
    words: tuple[str, ...], record_id: str | None, lifetime: str | None, **narrowing: str | None
) -> None:
    """Add a rule (needs a person). OPERATION is shell.execute unless given."""
    if bool(words) == bool(record_id) or len(words) > 2:
        raise click.UsageError("give [OPERATION] 'MATCH' (in quotes), or --from ID")
    person = require_person("adding a rule")
    project, drafts = _from_past_call(record_id) if record_id else _from_words(words)
    narrowing["expires"] = timestamp(time.time() + seconds(lifetime)) if lifetime else None
    drafts = [draft | {k: v for k, v in narrowing.items() if v} for draft in drafts]
    added = add_rules(
        project, drafts, person, f"rules add --from {record_id}" if record_id else "rules add"
    )
    lines = [f"Added: {rule.operation} {rule.match}" for rule in added]
    report({"added": added}, *(lines or ["That rule is there already."]))


@rules.command()
@click.option("--all", "everywhere", is_flag=True, help="Those of every project.")
@common_options
def export(everywhere: bool) -> None:
    """Print this project's rules as a rule file."""
    project = project_here()
    key = project_key(project.name)
    kept = (
        e for e in project.store.rules.entries() if e.rule and (everywhere or e.rule.project == key)
    )
    click.echo(
        format_rules({"version": RULES_VERSION, "rules": [e.written for e in kept]}), nl=False
    )


@rules.command("import")
@click.argument("file")
@common_options
def import_rules(file: str) -> None:
    """Add a file's rules to this project (needs a person), and list those left out."""
    person, project = require_person("importing rules"), project_here()
    written = parse_rules(read_text(file, MAX_RULES_BYTES), file)["rules"]
    entries = [entry_of(number, each) for number, each in enumerate(written, 1)]
    several = len({entry.rule.project for entry in entries if entry.rule}) > 1
    drafts, left_out = [], []
    for entry in entries:
        problem, rule = entry.problem, entry.rule
        if rule and several and rule.project != project_key(project.name):
            problem = f"it is for the project {rule.project}"
        elif rule:
            match = rule.match
            if rule.operation.startswith("filesystem.") and match.startswith(f"{rule.project}/"):
                match = project.folder + match.removeprefix(rule.project)
            if not (problem := _objection(project, rule.operation, match) or ""):
                drafts.append(entry.written | {"match": match})
        if problem:
            left_out.append({"number": entry.number, "problem": problem})
    added = add_rules(project, drafts, person, f"imported from {os.path.basename(file)}")
    lines = [f"Added: {rule.operation} {rule.match}" for rule in added]
    lines += [f"Left out rule {each['number']}: {each['problem']}" for each in left_out]
    report({"added": added, "left_out": left_out}, *(lines or ["There was nothing new."]))


def _objection(project: Project, operation: str, match: str) -> str | None:
    from sayso.gate.admin.rule_review import rule_objection

    return rule_objection(project, operation, match)


def _from_words(words: tuple[str, ...]) -> tuple[Project, list[dict[str, Any]]]:
    project = project_here()
    operation, match = ("shell.execute", *words)[-2:]
    if operation.startswith("filesystem."):
        match = project.machine.resolve(os.path.join(os.getcwd(), os.path.expanduser(match)))
    elif words[1:] and operation not in project.policy().operations:
        fix = f"a command goes in quotes: sayso rules add {shlex.quote(' '.join(words))}"
        raise InputError(f"the policy has no operation `{operation}`", fix)
    return project, _checked(project, [{"operation": operation, "match": match}])


def _from_past_call(record_id: str) -> tuple[Project, list[dict[str, Any]]]:
    record: dict[str, Any]
    store = open_store()
    if request := store.requests.get(record_id):
        # A host's dialog sends the person to a second terminal, which may be in any folder.
        project = Project(store, request.project, request.policy_file)
        remember = [{"operation": p.operation, "match": p.match} for p in request.remember]
        record = {"user": request.user, "agent": request.agent, "remember": remember}
    else:
        project = project_here()
        if not (record := project.store.records.get(project.name, record_id) or {}):
            cause = f"there is no request {record_id}, and no such record in this project"
            raise InputError(cause, "see `sayso audit`")
    if not record.get("remember"):
        raise RefusedError("that call needed no asking, or is of a kind that is never remembered")
    narrowing = {"user": record["user"], "agent": record.get("holder", record["agent"])}
    drafts = [each | narrowing for each in record["remember"]]
    # A request holds what `a` would save. A record may be older than the policy.
    return project, drafts if request else _checked(project, drafts)


def _checked(project: Project, drafts: list[dict[str, Any]]) -> list[dict[str, Any]]:
    for draft in drafts:
        if objection := _objection(project, draft["operation"], draft["match"]):
            raise RefusedError(f"`{draft['match']}` was not added: {objection}")
    return drafts


def _described(
    entry: Entry, uses: dict[str, tuple[int, float]], project: Project | None, now: float
) -> dict[str, Any]:
    rule = entry.rule
    if rule is None:
        return {
            "number": entry.number,
            "entry": entry.written,
            "problem": f"malformed: {entry.problem}",
        }
    count, last_used = uses.get(rule.id, (0, None))
    problem = "expired" if rule.expires is not None and rule.expires <= now else None
    if project and rule.project == project_key(project.name):
        objection = _objection(project, rule.operation, rule.match)
        problem = f"ignored: {objection}" if objection else problem
    history = {"uses": count, "last_used": last_used and timestamp(last_used), "problem": problem}
    return {
        "number": entry.number,
        "id": rule.id,
        "origin": "hand edit",
        **entry.written,
        **history,
    }


def _print(listed: list[dict[str, Any]], now: float) -> None:
    def ago(when: str | None) -> str:
        with suppress(ValueError):
            return f"{span(now - datetime.fromisoformat(when or '').timestamp())} ago"
        return "-"

    headers = ("#", "operation", "match", "for", "project", "origin", "made", "uses", "last use")
    rows = [
        (
            *(each["number"], each["operation"], each["match"]),
            f"{each.get('user') or 'anyone'} / {each.get('agent') or 'any agent'}",
            each["project"],
            " by ".join(filter(None, (each["origin"], each.get("created_by")))),
            *(ago(each.get("created_at")), each["uses"], ago(each["last_used"])),
        )
        for each in listed
        if "id" in each
    ]
    print_table(headers, rows, "No rule is remembered.")
    for each in listed:
        if each["problem"]:
            say(f"Rule {each['number']} is {each['problem']}", fg="yellow")
