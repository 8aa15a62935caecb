"""Enrolling, signing in with a passkey, and signing out."""

from msgspec.structs import replace
from starlette.responses import JSONResponse, Response

from sayso.base.errors import RefusedError
from sayso.base.text import visible
from sayso.gate.admin import passkeys as enrolled
from sayso.gate.admin import people
from sayso.gate.admin.sign_ins import Ticket
from sayso.server.web import passkeys
from sayso.server.web.sessions import count_attempt, next_page, start_session
from sayso.server.web.visit import Visit, go_to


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


def link_holder(visit: Visit) -> Response:
    return JSONResponse({"name": visible(_link(visit).name)})


def enrol_challenge(visit: Visit) -> Response:
    people.passkey_label(visit.field("label"))  # refused before the device has made anything
    return JSONResponse(passkeys.registration_options(visit.site, _link(visit).name))


def enrol(visit: Visit) -> Response:
    site, link = visit.site, _link(visit)
    passkey = passkeys.registered(site, link.name, visit.field("credential"))
    label = people.passkey_label(visit.field("label"))
    enrolled.enrol_passkey(site.project, visit.field("link"), replace(passkey, label=label))
    reply = go_to(link.about.get("next", "/"))
    return reply if visit.site.provider else start_session(visit, reply, link.name, "link")


def account(visit: Visit) -> Response:
    return visit.page(
        "account.html",
        passkeys=enrolled.passkeys_of(visit.site.project, visit.person.name),
        sessions=visit.site.sign_ins.count(visit.person),
        provider=visit.site.provider,
    )


def name_passkey(visit: Visit) -> Response:
    chosen, label = visit.field("passkey"), visit.field("label")
    people.name_passkey(visit.site.project, visit.person, chosen, label)
    return go_to("/account")


def remove_passkey(visit: Visit) -> Response:
    site, chosen = visit.site, visit.field("passkey")
    enrolled.remove_passkey(site.project, visit.person, chosen, keep_one=not site.provider)
    return go_to("/sign-in?next=/account")


def sign_out(visit: Visit) -> Response:
    if visit.field("everywhere"):
        visit.site.sign_ins.end_all(visit.person)
    else:
        visit.site.sign_ins.end(visit.cookie("session"))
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
    if (link := visit.site.sign_ins.find("link", visit.field("link"))) is None:
        raise RefusedError(enrolled.DEAD_LINK)
    return link
