"""Why a call that was asked about has not run, and what would move it on."""

from contextlib import suppress
from typing import Literal

from msgspec import Struct

from sayso.approval.requests import Person, Request, State
from sayso.base.clock import timestamp
from sayso.base.errors import InputError
from sayso.base.terms import Tier
from sayso.gate.approvals.reopening import obstacle_to_reopening
from sayso.gate.approvals.waiting import WaitingList
from sayso.gate.home import Home

Standing = Literal["waiting", "expired", "approved", "person_must_run"]


class Blocked(Struct, kw_only=True):
    request: str
    summary: str
    agent: str
    tier: Tier
    time: str
    state: Standing
    detail: str
    answer: str = ""
    """The command that answers it, if this person can."""


def blocked_by(home: Home, person: Person, request: Request) -> Blocked:
    state, detail, takes_answer = _standing(home, request)
    if takes_answer and not WaitingList(home).may_answer(person, request):
        detail, takes_answer = f"{detail} The policy names others to answer it.", False
    return Blocked(
        request=request.id,
        summary=request.summary,
        agent=request.agent,
        tier=request.tier,
        time=timestamp(request.created),
        state=state,
        detail=detail,
        answer=f"sayso approve {request.id}" if takes_answer else "",
    )


def _standing(home: Home, request: Request) -> tuple[Standing, str, bool]:
    now = home.now()
    if request.state_at(now) is State.OPEN:
        return "waiting", "It waits for an answer.", True
    if request.state is State.PERSON_MUST_RUN:
        return "person_must_run", f"It was left for {request.by} to run.", False
    if request.state is State.APPROVED and now < request.expires and not request.spent:
        return "approved", "It is approved, and runs when the agent tries again.", False
    if request.state is State.APPROVED:
        return "expired", "It was approved, but the agent did not try again in time.", False
    if not request.went_unanswered(now):
        return "expired", "The question has gone away. Have the agent try again.", False
    obstacle = "its policy does not load"
    with suppress(InputError):
        obstacle = obstacle_to_reopening(home.of_request(request), request, now)
    if obstacle:
        return "expired", f"It expired, and {obstacle}. Have the agent try again.", False
    return "expired", "It expired, but can be answered for the agent's next try.", True
