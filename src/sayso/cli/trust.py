"""`sayso trust`: shows how the policy differs from what the hooks use, and accepts it."""

import os
import sys

import click

from sayso.cli.context import open_home
from sayso.cli.hooks_policy import named_policy
from sayso.cli.options import common_options
from sayso.cli.output import asks_aside, report, say, say_diff
from sayso.cli.person import require_person


@click.command()
@common_options
def trust() -> None:
    """Show how the policy has changed, and accept it for the hooks (needs a person)."""
    from sayso.gate.admin.trust import accept
    from sayso.gate.admin.trust_review import review

    person, aside = require_person("trusting a policy"), asks_aside()
    shown = review(open_home(), os.getcwd(), named_policy())
    file, name = shown.text.path, shown.project.name
    result = {"policy": file, "project": name}
    if shown.difference is None:
        report(result | {"trusted": True}, f"{file} is as you accepted it.")
        return
    say_diff(shown.difference or [f"{file} is the starting policy, unchanged."], err=aside)
    if shown.shares_project:
        say(f"It shares the rules, mode and record of the project {name}.", err=aside, bold=True)
    trusted = click.confirm("Let the hooks use it?", err=aside)
    if trusted:
        accept(shown.project, shown.text, person)
    report(result | {"trusted": trusted}, "Accepted." if trusted else "Nothing has changed.")
    sys.exit(0 if trusted else 1)
