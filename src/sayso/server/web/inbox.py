"""The inbox, and each request in it. Whether an answer counts is for the Inbox to say."""

from collections.abc import Sequence
from contextlib import suppress

from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse, Response

from sayso.approval.approver import Answer
from sayso.approval.requests import Request, State
from sayso.base.errors import InputError, RefusedError
from sayso.gate.approvals.inbox import takes_passkey
from sayso.gate.approvals.mapping import map_for
from sayso.server.web import passkeys
from sayso.server.web.cards import card_of
from sayso.server.web.sessions import count_attempt
from sayso.server.web.visit import Visit, go_to

MOST_AT_ONCE = 1000


def page(visit: Visit) -> Response:
    site, person = visit.site, visit.person
    cards = [
        card_of(site, person, request, whole=False) for request in site.waiting.visible(person)
    ]
    return visit.page("inbox.html", cards=cards)


def request_page(visit: Visit) -> Response:
    return _reply(visit)


def phrase(visit: Visit) -> Response:
    """A post, since showing a phrase voids the one before it."""
    request = _to_answer(visit)
    try:
        shown = visit.site.inbox(request).show(request.id, visit.person)
    except RefusedError as error:
        return _reply(visit, problem=str(error))
    return _reply(visit, phrase=shown.phrase)


def challenge(visit: Visit) -> Response:
    request, name = _to_answer(visit), visit.person.name
    _check_takes_passkey(visit, request)
    count_attempt(visit, name)
    return JSONResponse(passkeys.approval_options(visit.site, name, request))


def answer(visit: Visit) -> Response:
    site, request, person = visit.site, _to_answer(visit), visit.person
    try:
        proof = None
        if visit.field("choice") == "passkey":
            _check_takes_passkey(visit, request)
            proof = passkeys.approval_proof(site, person.name, request, visit.field("credential"))
        site.inbox(request).answer(request.id, person, _answer_given(visit), proof)
    except RefusedError as error:
        return _reply(visit, problem=str(error))
    return _reply(visit) if visit.wants("card") else go_to(f"/requests/{request.id}")


def deny_many(visit: Visit) -> Response:
    """One that was answered meanwhile is left as it is, and its card says so."""
    site, person, cards = visit.site, visit.person, []
    ids = dict.fromkeys(" ".join(visit.fields.getlist("request")).split())
    if len(ids) > MOST_AT_ONCE:
        raise InputError(f"at most {MOST_AT_ONCE:,} requests can be denied at once")
    for request in filter(None, (site.waiting.find(person, each) for each in ids)):
        with suppress(RefusedError):
            site.inbox(request).answer(request.id, person, Answer.no(visit.field("reason")))
        if latest := site.waiting.find(person, request.id):
            cards.append(card_of(site, person, latest, whole=False))
    return visit.page("cards.html", cards=cards) if visit.wants("card") else go_to("/")


def map_unknown(visit: Visit) -> Response:
    meaning, _, name = visit.field("as").partition(" ")
    try:
        notes = map_for(visit.site.home, visit.person, _to_answer(visit), name, meaning)
    except (RefusedError, InputError) as error:
        return _reply(visit, problem=str(error))
    return _reply(visit, notes=notes)


def _answer_given(visit: Visit) -> Answer:
    match visit.field("choice"):
        case "no":
            return Answer.no(visit.field("reason"))
        case "once" | "passkey":
            return Answer.once()
        case "always":
            return Answer.always()
        case "phrase":
            return Answer.confirm(visit.field("phrase"))
    raise InputError("that is not an answer")


def chosen_request(visit: Visit) -> Request:
    request = visit.site.waiting.find(visit.person, visit.request.path_params["id"])
    if request is None:
        raise HTTPException(404, "there is no such request for you to answer")
    return request


def _to_answer(visit: Visit) -> Request:
    if not visit.site.waiting.may_answer(visit.person, request := chosen_request(visit)):
        raise RefusedError("the policy names others to answer this request")
    return request


def _check_takes_passkey(visit: Visit, request: Request) -> None:
    if not takes_passkey(request):
        raise RefusedError("a passkey does not approve this request")
    if request.state_at(visit.site.now()) is not State.OPEN:
        raise RefusedError("the request is no longer open")


def _reply(
    visit: Visit, phrase: str | None = None, problem: str = "", notes: Sequence[str] = ()
) -> Response:
    whole = not visit.wants("card") or bool(visit.field("whole"))
    card = card_of(visit.site, visit.person, chosen_request(visit), whole=whole)
    card.phrase, card.problem, card.notes = phrase, problem, list(notes)
    template = "card.html" if visit.wants("card") else "request.html"
    return visit.page(template, 409 if problem else 200, card=card)
