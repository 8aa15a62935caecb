"""`sayso inbox`, `approve` and `reject`. They serve every project of this user."""

import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import click

from sayso.approval.approver import Answer
from sayso.approval.map_choice import MapChoice
from sayso.approval.requests import Person, Request, State
from sayso.approval.terminal import DEFAULT_TIMEOUT, TerminalApprover
from sayso.base.clock import seconds, timestamp
from sayso.base.errors import RefusedError, SaysoError
from sayso.cli.context import open_home
from sayso.cli.options import common_options, wants_json
from sayso.cli.output import complain, print_json, print_table, report, say
from sayso.cli.person import require_person
from sayso.gate.admin.passkeys import passkey_link
from sayso.gate.approvals.inbox import Inbox
from sayso.gate.approvals.listeners import attending
from sayso.gate.approvals.mapping import map_choices, map_for
from sayso.gate.approvals.reopening import reopen_if_expired
from sayso.gate.approvals.settling import ENDINGS
from sayso.gate.approvals.waiting import WaitingList
from sayso.gate.home import Home

_OUTCOMES = {
    State.APPROVED: "Approved.",
    State.REJECTED: "Refused.",
    State.PERSON_MUST_RUN: "The agent will be told that it is for you to run.",
    State.EXPIRED: "It has expired.",
}
_PAUSE_BEFORE_ANOTHER = 1.0  # a key meant for the question that has gone must not answer the next
_timeout_option = click.option(
    "--timeout",
    default=f"{DEFAULT_TIMEOUT:.0f}s",
    show_default=True,
    help="After this time with no answer, the request expires.",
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
        _list(_unanswered(waiting, person))
        return
    passed_over: set[str] = set()
    with attending(home, person), suppress(KeyboardInterrupt):
        say("Waiting for requests. Ctrl-C leaves.", dim=True)
        while sys.stdin.isatty():
            left = (each for each in _unanswered(waiting, person) if each.id not in passed_over)
            request = next(left, None)
            if request is None:
                waiting.await_change(1.0)
                continue
            click.echo("\a", nl=False, err=True)  # the person is watching the agent, which waits
            try:
                wanted = partial(_keeps_its_turn, waiting, person, request, passed_over)
                answered = _ask(home, request, person, patience, wanted, unexpected=True)
                request = _find(home, person, request.id)
                say(_outcome(waiting, request, person, answered))
                if not answered or request.ending:
                    time.sleep(_PAUSE_BEFORE_ANOTHER)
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
    waiting, request = WaitingList(home), _find(home, person, request_id)
    request = reopen_if_expired(home, person, request)
    if request.has_yes_from(person.name) and waiting.is_open(request.id):
        way_back = f"`sayso reject {request.id}` ends it"
        raise RefusedError(f"you have said yes already, and somebody else must too; {way_back}")
    wanted = partial(_awaits, waiting, person, request.id)
    answered = _ask(home, request, person, seconds(timeout), wanted, unexpected=False)
    request = _find(home, person, request.id)
    state = request.state_at(home.now())
    facts: dict[str, Any] = {"request": request.id, "state": state}
    if request.needed > 1:
        facts |= {"needed": request.needed, "approved_by": request.approved_by}
    report(facts, _outcome(waiting, request, person, answered))
    counted = state is State.APPROVED or (state is State.OPEN and request.has_yes_from(person.name))
    sys.exit(0 if counted or request.ending in ("rule", "mapping") else 1)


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


def _unanswered(waiting: WaitingList, person: Person) -> list[Request]:
    return [each for each in waiting.answerable(person) if not each.has_yes_from(person.name)]


def _awaits(waiting: WaitingList, person: Person, request_id: str) -> bool:
    """They may have said yes elsewhere meanwhile, as with a passkey."""
    request = waiting.find(person, request_id) if waiting.is_open(request_id) else None
    return request is not None and not request.has_yes_from(person.name)


def _keeps_its_turn(
    waiting: WaitingList, person: Person, request: Request, passed_over: set[str]
) -> bool:
    """A request that no call is waiting for gives way to one that a call is."""
    awaited = waiting.awaited() - passed_over
    if not (waiting.is_listed(request.id) and _awaits(waiting, person, request.id)):
        return False
    others = () if request.id in awaited else (waiting.find(person, each) for each in awaited)
    theirs = (other for other in others if other and not other.has_yes_from(person.name))
    return not any(waiting.may_answer(person, other) for other in theirs)


def _ask(
    home: Home,
    request: Request,
    person: Person,
    timeout: float,
    wanted: Callable[[], bool],
    *,
    unexpected: bool,
) -> bool:
    """Returns whether it was settled here."""
    project, aside = home.of_request(request), wants_json() or not sys.stdout.isatty()
    shown = Inbox(project).show(request.id, person)
    answer = TerminalApprover(timeout).ask(
        shown,
        sys.stderr if aside else sys.stdout,
        os.ttyname(sys.stdin.fileno()),
        wanted,
        unexpected=unexpected,
        passkey_link=passkey_link(project, request) if shown.takes_passkey else "",
        map_choices=map_choices(home, person, request),
    )
    if isinstance(answer, MapChoice):
        current = _find(home, person, request.id)
        for line in map_for(home, person, current, answer.name, answer.meaning):
            say(line, err=aside)
    elif answer is not None:
        Inbox(project).answer(request.id, person, answer)
    return answer is not None


def _outcome(waiting: WaitingList, request: Request, person: Person, answered_here: bool) -> str:
    if request.ending:
        return f"Closed: {ENDINGS[request.ending]}."
    if request.has_yes_from(person.name) and waiting.is_open(request.id):
        return f"Your yes is recorded. {request.progress}"
    if waiting.is_listed(request.id):
        return "Put off, because another call is waiting for you now."
    if waiting.is_open(request.id):
        return "Dropped: its run has ended."
    if request.state is State.OPEN:
        return _OUTCOMES[State.EXPIRED]
    return ("" if answered_here else "It was settled elsewhere. ") + _OUTCOMES[request.state]


def _list(requests: list[Request]) -> None:
    headers = ("request", "tier", "user", "agent", "expires", "summary")
    rows: list[Any] = [
        (r.id, r.tier, r.user, r.agent, timestamp(r.expires), r.summary) for r in requests
    ]
    if wants_json():
        print_json([dict(zip(headers, row, strict=True)) for row in rows])
    else:
        print_table(headers, rows, "Nothing waits for an answer.")
