"""Enrolling, signing in with a passkey, and signing out."""

from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse, Response

from sayso.base.errors import RefusedError
from sayso.server.web import passkeys
from sayso.server.web.sessions import count_attempt, next_page, start_session
from sayso.server.web.visit import Visit, go_to
from sayso.store.people import Ticket

_DEAD_LINK = "this link has been used or has expired; ask for a new one"


def page(visit: Visit) -> Response:
    if visit.signed_in:
        return go_to(next_page(visit))
    return visit.page("sign_in.html", next=next_page(visit), provider=visit.site.provider)


def challenge(visit: Visit) -> Response:
    _begin_with_passkey(visit)
    return JSONResponse(passkeys.sign_in_options(visit.site))


def with_passkey(visit: Visit) -> Response:
    _begin_with_passkey(visit)
    name = passkeys.signer(visit.site, visit.field("credential"))
    return start_session(visit, go_to(next_page(visit)), name, "passkey")


def enrol_page(visit: Visit) -> Response:
    return visit.page("enrol.html")


def enrol_challenge(visit: Visit) -> Response:
    return JSONResponse(passkeys.registration_options(visit.site, _link(visit).name))


def enrol(visit: Visit) -> Response:
    """It takes a link, never a session, so a stolen session cannot add a passkey."""
    site, link = visit.site, _link(visit)
    passkey = passkeys.registered(site, link.name, visit.field("credential"))
    with site.store.write():
        if site.people.passkey(passkey.id):
            raise RefusedError("that passkey is enrolled already")
        if not site.people.take("link", visit.field("link"), site.now()):
            raise RefusedError(_DEAD_LINK)
        site.people.save_passkey(passkey)
        key = {"passkey": passkey.id, "public_key": passkey.public_key}
        site.project.record("passkey_enrolled", user=link.name, by=link.about["by"], **key)
    reply = go_to(link.about.get("next", "/"))
    return reply if visit.site.provider else start_session(visit, reply, link.name, "link")


def account(visit: Visit) -> Response:
    people, name = visit.site.people, visit.person.name
    return visit.page(
        "account.html",
        passkeys=people.passkeys(name),
        sessions=len(people.held("session", visit.site.now(), name)),
        provider=visit.site.provider,
    )


def remove_passkey(visit: Visit) -> Response:
    site, name = visit.site, visit.person.name
    with site.store.write():
        own, chosen = [each.id for each in site.people.passkeys(name)], visit.field("passkey")
        if chosen not in own:
            raise HTTPException(404, "you have no such passkey")
        if own == [chosen] and not site.provider:
            raise RefusedError("that is your only way to sign in; enrol another passkey first")
        site.people.remove_passkey(chosen)
        # Whoever has the lost device may have signed in with it already.
        site.people.revoke("session", name, site.now())
        site.project.record("passkey_removed", user=name, by=name, passkey=chosen)
    return go_to("/sign-in?next=/account")


def sign_out(visit: Visit) -> Response:
    people, now = visit.site.people, visit.site.now()
    if visit.field("everywhere"):
        people.revoke("session", visit.person.name, now)
    else:
        people.take("session", visit.cookie("session"), now)
    reply = go_to("/sign-in")
    visit.set_cookie(reply, "session", "", 0)
    return reply


def _begin_with_passkey(visit: Visit) -> None:
    # Or somebody whom the company has removed could still come in.
    if visit.site.provider:
        raise RefusedError("people sign in here through the company's provider")
    count_attempt(visit)


def _link(visit: Visit) -> Ticket:
    count_attempt(visit)
    if (link := visit.site.people.find("link", visit.field("link"), visit.site.now())) is None:
        raise RefusedError(_DEAD_LINK)
    return link
