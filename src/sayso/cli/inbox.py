"""`sayso inbox`, `approve` and `reject`. They serve every project of this user."""

import os
import sys
from contextlib import suppress
from typing import Any

import click

from sayso.approval.approver import Answer
from sayso.approval.requests import Person, Request, State
from sayso.approval.terminal import DEFAULT_TIMEOUT, TerminalApprover
from sayso.base.clock import seconds, timestamp
from sayso.base.errors import RefusedError, SaysoError
from sayso.cli.context import open_home
from sayso.cli.options import common_options, wants_json
from sayso.cli.output import complain, print_json, print_table, report, say
from sayso.cli.person import require_person
from sayso.gate.approvals.inbox import Inbox
from sayso.gate.approvals.listeners import attending
from sayso.gate.approvals.waiting import WaitingList
from sayso.gate.home import Home

_OUTCOMES = {
    State.APPROVED: "Approved.",
    State.REJECTED: "Refused.",
    State.PERSON_MUST_RUN: "The agent will be told that it is for you to run.",
}
_timeout_option = click.option(
    "--timeout",
    default=f"{DEFAULT_TIMEOUT:.0f}s",
    show_default=True,
    help="No answer in this time means no.",
)


@click.command()
@click.option("--list", "only_list", is_flag=True, help="List what waits, and ask nothing.")
@_timeout_option
@common_options
def inbox(only_list: bool, timeout: str) -> None:
    """Answer requests as they come (needs a person). While it is open, callers wait for you."""
    person, home, patience = require_person("the inbox"), open_home(), seconds(timeout)
    waiting = WaitingList(home)
    if only_list or wants_json():
        _list(waiting.answerable(person))
        return
    passed_over: set[str] = set()
    with attending(home, person), suppress(KeyboardInterrupt):
        say("Waiting for requests. Ctrl-C leaves.", dim=True)
        while sys.stdin.isatty():
            request = next((r for r in waiting.answerable(person) if r.id not in passed_over), None)
            if request is None:
                waiting.await_change(1.0)
                continue
            click.echo("\a", nl=False, err=True)  # the person is watching the agent, which waits
            try:
                answered = _ask(home, request, person, patience, unexpected=True)
                say(_OUTCOMES[answered.state] if answered else "It was settled elsewhere.")
            except RefusedError as error:
                complain(str(error))  # a wrong phrase: the next turn shows a new one
            except SaysoError as error:
                complain(f"{error}. Once that is mended: sayso approve {request.id}")
                passed_over.add(request.id)


@click.command()
@click.argument("request_id", metavar="REQUEST")
@_timeout_option
@common_options
def approve(request_id: str, timeout: str) -> None:
    """Show a request and take your answer (needs a person). The same call then runs, once."""
    person, home = require_person("approving"), open_home()
    answered = _ask(
        home, _find(home, person, request_id), person, seconds(timeout), unexpected=False
    )
    if answered is None:
        raise RefusedError("the request was settled elsewhere, or has expired")
    report({"request": answered.id, "state": answered.state}, _OUTCOMES[answered.state])
    sys.exit(0 if answered.state is State.APPROVED else 1)


@click.command()
@click.argument("request_id", metavar="REQUEST")
@click.option("--reason", default="", help="The agent is told it.")
@common_options
def reject(request_id: str, reason: str) -> None:
    """Refuse a request (needs a person)."""
    person, home = require_person("rejecting"), open_home()
    request = _find(home, person, request_id)
    answered = Inbox(home.of_request(request)).answer(request.id, person, Answer.no(reason))
    report({"request": answered.id, "state": answered.state}, f"Refused: {answered.summary}")


def _find(home: Home, person: Person, request_id: str) -> Request:
    if (request := WaitingList(home).find(person, request_id.strip())) is None:
        raise RefusedError(f"there is no request {request_id}; `sayso inbox --list` shows them")
    return request


def _ask(
    home: Home, request: Request, person: Person, timeout: float, *, unexpected: bool
) -> Request | None:
    inbox = Inbox(home.of_request(request))
    answer = TerminalApprover(timeout).ask(
        inbox.show(request.id, person),
        sys.stderr if wants_json() or not sys.stdout.isatty() else sys.stdout,
        os.ttyname(sys.stdin.fileno()),
        lambda: WaitingList(home).is_open(request.id),
        unexpected=unexpected,
    )
    return None if answer is None else inbox.answer(request.id, person, answer)


def _list(requests: list[Request]) -> None:
    headers = ("request", "tier", "user", "agent", "expires", "summary")
    rows: list[Any] = [
        (r.id, r.tier, r.user, r.agent, timestamp(r.expires), r.summary) for r in requests
    ]
    if wants_json():
        print_json([dict(zip(headers, row, strict=True)) for row in rows])
    else:
        print_table(headers, rows, "Nothing waits for an answer.")
