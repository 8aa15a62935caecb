"""`sayso handoff`."""

import sys
import time
from typing import Any

import click

from sayso.base.account import account_name
from sayso.base.clock import past_moment, timestamp
from sayso.base.reading import read_text
from sayso.cli.context import (
    identified_run,
    identity_options,
    open_gate,
    project_here,
    run_option,
    run_token,
    server_url,
    token_run,
)
from sayso.cli.options import common_options, given, wants_json
from sayso.cli.output import print_json, report, say
from sayso.gate.analysis.handoffs import (
    MAX_HANDOFF_BYTES,
    Review,
    next_steps,
    review_handoff,
    true_events,
)
from sayso.gate.engine.engine import Engine
from sayso.gate.library.adapters import RunAdapter, backend_of
from sayso.gate.library.gate import Gate
from sayso.gate.remote.client import Remote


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
    text = read_text(file, MAX_HANDOFF_BYTES)
    named = () if run_token() else (given("user") or account_name(), given("agent") or "agent")
    if server_url():
        run = identified_run(gate := open_gate(), *named)
        body = {"text": text, "file": file, "commands": next_steps(run, text, file)}
        review = _server(gate).as_run(RunAdapter(run).handle, "POST /v1/handoff", body, Review)
    else:
        project = project_here()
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
    start = past_moment(since, time.time()) if since else None
    if server_url():
        handle = RunAdapter(token_run(gate := open_gate())).handle
        route = "GET /v1/handoff/events" + (f"?since={timestamp(start)}" if start else "")
        found = _server(gate).as_run(handle, route, None, list[dict[str, Any]])
    else:
        project, token = project_here(), run_token()
        found = true_events(
            project, Engine(project).attach(token).run.user if token else None, start
        )
    heading = "authority_events:" if found else "authority_events: none"
    report(found, heading, *(f"  - {event['text']}" for event in found))


def _server(gate: Gate) -> Remote:
    backend = backend_of(gate)
    assert isinstance(backend, Remote)
    return backend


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
