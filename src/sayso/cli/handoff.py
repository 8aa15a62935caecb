"""`sayso handoff`."""

import sys
import time

import click

from sayso.base.account import account_name
from sayso.base.clock import past_moment
from sayso.base.reading import read_text
from sayso.cli.context import identified_run, identity_options, project_here, run_option, run_token
from sayso.cli.options import common_options, given, wants_json
from sayso.cli.output import print_json, report, say
from sayso.gate.analysis.handoffs import MAX_HANDOFF_BYTES, Review, review_handoff, true_events
from sayso.gate.engine.engine import Engine
from sayso.gate.library.gate import Gate


@click.group()
@common_options
def handoff() -> None:
    """Re-examine what one agent left for the next."""


@handoff.command()
@click.argument("file")
@identity_options
@common_options
def check(file: str) -> None:
    """Say what the gate would answer to each next step, and test each claim of approval.

    Exits 1 if anything needs a person or has nothing behind it.
    """
    text, project = read_text(file, MAX_HANDOFF_BYTES), project_here()
    named = () if run_token() else (given("user") or account_name(), given("agent") or "agent")
    review = review_handoff(project, identified_run(Gate(Engine(project)), *named), text, file)
    if wants_json():
        print_json(review)
    else:
        _print(review)
    sys.exit(0 if review.ok else 1)


@handoff.command()
@click.option("--since", metavar="TIME", help="A date or time, or a while ago, as in 8h.")
@run_option
@common_options
def events(since: str | None) -> None:
    """Print the true `authority_events`, to paste into a handoff."""
    project, token = project_here(), run_token()
    user = Engine(project).attach(token).run.user if token else None
    found = true_events(project, user, past_moment(since, time.time()) if since else None)
    heading = "authority_events:" if found else "authority_events: none"
    report(found, heading, *(f"  - {event['text']}" for event in found))


def _print(review: Review) -> None:
    for step in review.commands:
        notes = [step.reason] if step.verdict == "deny" else [step.risk, *step.exceptions]
        tier = f", {step.tier} tier" if step.tier and step.tier != "plain" else ""
        answer = f"{step.verdict} ({', '.join(map(str, notes))}{tier})"
        say(
            f"line {step.line}: {answer}: $ {step.command}",
            fg=None if step.verdict == "allow" else "red",
        )
    for claim in review.claims:
        finding = f"borne out by record {claim.record}" if claim.supported else "UNSUPPORTED"
        say(f"line {claim.line}: {finding}: {claim.text}", fg=None if claim.supported else "red")
    held = sum(step.verdict != "allow" for step in review.commands)
    unsupported = sum(not claim.supported for claim in review.claims)
    say(
        f"{held} of {len(review.commands)} commands would not run unasked, and "
        f"{unsupported} of {len(review.claims)} claims have nothing behind them."
    )
