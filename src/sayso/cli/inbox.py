"""`sayso inbox`, `approve` and `reject`. They serve every project of this user."""

import os
import sys
import time
from contextlib import suppress
from typing import Any

import click

from sayso.approval.approver import Answer
from sayso.approval.requests import Person, Request, State
from sayso.approval.terminal import DEFAULT_TIMEOUT, TerminalApprover
from sayso.base.clock import seconds, timestamp
from sayso.base.errors import RefusedError, SaysoError
from sayso.cli.context import open_store
from sayso.cli.options import common_options, wants_json
from sayso.cli.output import complain, print_json, print_table, report, say
from sayso.cli.person import require_person
from sayso.gate.approvals.inbox import Inbox
from sayso.gate.approvals.listeners import listening
from sayso.gate.project import Project
from sayso.store.store import Store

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
    person, store, patience = require_person("the inbox"), open_store(), seconds(timeout)
    if only_list or wants_json():
        _list(_waiting(store, person))
        return
    passed_over: set[str] = set()
    with listening(store, None, None), suppress(KeyboardInterrupt):
        say("Waiting for requests. Ctrl-C leaves.", dim=True)
        while sys.stdin.isatty():
            request = next((r for r in _waiting(store, person) if r.id not in passed_over), None)
            if request is None:
                store.database.wait(1.0)
                continue
            click.echo("\a", nl=False, err=True)  # the person is watching the agent, which waits
            try:
                answered = _ask(store, request, person, patience, unexpected=True)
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
    person, store = require_person("approving"), open_store()
    answered = _ask(store, _find(store, request_id), person, seconds(timeout), unexpected=False)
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
    person, store = require_person("rejecting"), open_store()
    request = _find(store, request_id)
    answered = _desk(store, request).answer(request.id, person, Answer.no(reason))
    report({"request": answered.id, "state": answered.state}, f"Refused: {answered.summary}")


def _find(store: Store, request_id: str) -> Request:
    if (request := store.requests.get(request_id.strip())) is None:
        raise RefusedError(f"there is no request {request_id}; `sayso inbox --list` shows them")
    return request


def _desk(store: Store, request: Request) -> Inbox:
    return Inbox(Project(store, request.project, request.policy_file))


def _waiting(store: Store, person: Person) -> list[Request]:
    answerable = []
    for request in store.requests.current(State.OPEN, time.time()):
        with suppress(SaysoError):  # one project's broken policy must not close the inbox
            if _desk(store, request).may_answer(person, request):
                answerable.append(request)
    return answerable


def _ask(
    store: Store, request: Request, person: Person, timeout: float, *, unexpected: bool
) -> Request | None:
    inbox = _desk(store, request)
    answer = TerminalApprover(timeout).ask(
        inbox.show(request.id, person),
        sys.stderr if wants_json() or not sys.stdout.isatty() else sys.stdout,
        os.ttyname(sys.stdin.fileno()),
        lambda: store.requests.is_open(request.id, time.time()),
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
