"""`sayso install`, `uninstall`, `doctor` and `daemon`."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING, Any

import click

from sayso.base.errors import InputError
from sayso.base.places import state_folder
from sayso.cli.context import server_url
from sayso.cli.hooks_policy import named_policy
from sayso.cli.options import common_options, wants_json
from sayso.cli.output import asks_aside, print_json, report, say
from sayso.cli.person import require_person, why_no_person
from sayso.hosts.hooks import residents, settings
from sayso.hosts.hooks.hosts import HOSTS

if TYPE_CHECKING:
    from sayso.hosts.hooks.host import Host

_host_argument = click.argument("name", type=click.Choice(list(HOSTS), case_sensitive=False))


@click.command()
@_host_argument
@common_options
def install(name: str) -> None:
    """Add Sayso's hooks to a host's user settings."""
    from sayso.hosts.hooks.confining import script
    from sayso.hosts.hooks.confining.doctor import host_obstacle
    from sayso.hosts.hooks.obstacles import obstacles

    host, server = HOSTS[name], server_url()
    changed, file = settings.install(host, server), settings.settings_file(host)
    changed |= script.install(host)
    try:
        warnings = list(obstacles(host, os.getcwd()))
    except InputError as error:
        warnings = [str(error)]
    if sys.platform == "linux" and (obstacle := host_obstacle(host, os.getcwd())):
        warnings.append(f"The sandbox cannot be used: {obstacle}")
    result: dict[str, Any] = {"host": name, "file": file, "changed": changed, "warnings": warnings}
    if not wants_json():
        added = f"Added Sayso's hooks to {file}. They apply from {host.title}'s next start."
        say(added if changed else f"Sayso's hooks are in {file} already.")
        for warning in warnings:
            say(warning, fg="yellow")
    if not server:
        result |= _offer_rules(host)
    inbox = "the server's inbox" if server else "`sayso inbox`"
    report(result, f"`sayso doctor` tests the hooks; {inbox} answers their questions.")


def _offer_rules(host: Host) -> dict[str, Any]:
    """So that installing adds no question that the person had answered for good."""
    from sayso.gate.admin.rules import add_rules, known_rules
    from sayso.gate.home import Home
    from sayso.hosts.hooks.allow_rules import host_rules

    project, trusted, _ = Home.open().hooked(os.getcwd(), named_policy())
    aside = asks_aside()
    if problem := trusted.problem():
        say(f"Calls here are refused. {problem}.", err=aside)
        return {}
    known = {(rule.operation, rule.match) for rule in known_rules(project)}
    found = [r for r in host_rules(host, project) if (r.operation, r.match) not in known]
    fit, left_out = ([r for r in found if bool(r.problem) is out] for out in (False, True))
    for file in dict.fromkeys(rule.file for rule in found):
        say(f"Allow rules in {file}:", err=aside, bold=True)
        for rule in (each for each in fit + left_out if each.file == file):
            left = f"  left out  {rule.written}: {rule.problem}"
            say(left if rule.problem else f"  usable    {rule.operation} {rule.match}", err=aside)
    added = []
    question = f"Remember the {len(fit)} usable, for {host.title} in {project.name}?"
    if fit and why_no_person():
        say(f"To import them, run `sayso install {host.name}` at your own terminal.", err=aside)
    elif fit and click.confirm(question, err=aside):
        person = require_person("importing rules")
        narrowing = {"user": person.name, "agent": host.name}
        drafts = [{"operation": r.operation, "match": r.match, **narrowing} for r in fit]
        added = add_rules(project, drafts, person, f"imported from {host.title}")
        again = f"For another project, run `sayso install {host.name}` there."
        say(f"Remembered {len(added)}; `sayso rules` lists them. {again}", err=aside)
    return {"usable": fit, "imported": len(added), "left_out": left_out}


@click.command()
@_host_argument
@common_options
def uninstall(name: str) -> None:
    """Take Sayso's hooks out of a host's user settings."""
    from sayso.hosts.hooks.confining import script

    host = HOSTS[name]
    changed, file = settings.uninstall(host), settings.settings_file(host)
    script.uninstall(host)
    residents.stop(state_folder())
    done = f"Took Sayso's hooks out of {file}." if changed else f"{file} has no hook of Sayso's."
    report({"host": name, "file": file, "changed": changed}, done)


@click.command()
@common_options
def doctor() -> None:
    """Run the installed hooks on a harmless probe, and report what would weaken them."""
    from sayso.hosts.hooks.doctor import examine

    findings = examine(os.getcwd(), named_policy(), server_url())
    healthy = all(finding.ok for finding in findings)
    if wants_json():
        print_json({"ok": healthy, "findings": findings})
    else:
        for each in findings:
            line = f"{'ok' if each.ok else 'NO'}  {each.about}: {each.text}"
            say(line, fg="green" if each.ok else "red")
    sys.exit(0 if healthy else 1)


@click.group()
@common_options
def daemon() -> None:
    """The resident process that answers hooks. It starts by itself."""


@daemon.command()
@common_options
def status() -> None:
    """Say whether it is running."""
    pids = residents.running(state_folder())
    report({"running": pids}, *([f"Running as {pid}." for pid in pids] or ["It is not running."]))


@daemon.command()
@common_options
def stop() -> None:
    """Stop it. The next hook starts another."""
    pids = residents.stop(state_folder())
    report({"stopped": pids}, "Stopped." if pids else "It was not running.")
