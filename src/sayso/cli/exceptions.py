"""`sayso exception`: the commands that agents may run."""

import sys
import time

import click

from sayso.base.clock import seconds
from sayso.cli.context import open_gate, run_option, token_run
from sayso.cli.options import Decorated, common_options, wants_json
from sayso.cli.output import print_json, print_table, report
from sayso.gate.library.adapters import RunAdapter

_POLL = 0.2


def _kind_and_target(command: Decorated) -> Decorated:
    target = click.option("--target", required=True, help="The branch, path or object.")
    return click.argument("kind")(target(run_option(common_options(command))))


@click.group()
@common_options
def exception() -> None:
    """Request and verify exceptions. Only a person, or a leader under a grant, opens one."""


@exception.command()
@_kind_and_target
@click.option("--reason", default="", help="Why it is needed. The person sees it.")
@click.option("--wait", metavar="DURATION", help="Wait for the answer; exit 0 only if it opens.")
def request(kind: str, target: str, reason: str, wait: str | None) -> None:
    """Ask for an exception by name, and print the request."""
    run, patience = token_run(open_gate()), seconds(wait) if wait else None
    asked = run.request_exception(kind, target, reason)
    report(asked, asked.request, asked.message)
    if patience is not None:
        answered = run.wait(asked.request, patience)
        sys.exit(3 if not answered else 0 if run.exception_is_open(kind, target) else 1)


@exception.command()
@_kind_and_target
@click.option("--agent", help="Test another agent's claim, rather than this run's own.")
@click.option("--reason", hidden=True, expose_value=False)
def check(kind: str, target: str, agent: str | None) -> None:
    """Exit 0 only while the exception is open."""
    run = token_run(open_gate())
    is_open = run.exception_is_open(kind, target, agent=agent)
    about = {"open": is_open, "type": kind, "target": target, "agent": agent or run.agent}
    report(about, f"{kind} for {target} is {'' if is_open else 'NOT '}open for {about['agent']}.")
    sys.exit(0 if is_open else 1)


@exception.command("list")
@click.option("--wait", is_flag=False, flag_value="1h", metavar="[DURATION]", help="Wait for one.")
@run_option
@common_options
def list_requests(wait: str | None) -> None:
    """List open requests: a leader's whole team's, or an agent's own."""
    run = token_run(open_gate())
    deadline = time.monotonic() + (seconds(wait) if wait else 0)
    while True:
        found = RunAdapter(run).exception_requests()
        # What has gone to a person already is nothing to wake a leader for.
        if any(not each.escalated for each in found) or time.monotonic() >= deadline:
            break
        time.sleep(_POLL)
    if wants_json():
        print_json(found)
        return
    rows = (
        (
            each.request,
            each.agent,
            raised.kind,
            raised.target,
            "escalated" * each.escalated,
            each.reason or each.summary,
        )
        for each in found
        for raised in each.exceptions
    )
    print_table(("request", "agent", "kind", "target", "note", "what"), rows, "No request is open.")


@exception.command()
@click.argument("request_id", metavar="REQUEST")
@run_option
@common_options
def approve(request_id: str) -> None:
    """As a leader, approve under a grant. Outside the grant, it goes to a person."""
    run = token_run(open_gate())
    approved = RunAdapter(run).approve_exception(request_id)
    report(approved, f"Approved under a grant: {approved.summary}")


@exception.command()
@click.argument("request_id", metavar="REQUEST")
@click.option("--reason", default="", help="Why a person should look at it.")
@run_option
@common_options
def escalate(request_id: str, reason: str) -> None:
    """As a leader, pass a request on to a person."""
    run = token_run(open_gate())
    escalated = RunAdapter(run).escalate_exception(request_id, reason)
    report(escalated, f"Escalated. {escalated.message}")
