"""Signing in through the company's provider: the authorization code flow, with PKCE."""

import secrets

from starlette.exceptions import HTTPException
from starlette.responses import Response

from sayso.base.errors import RefusedError
from sayso.base.text import shortened
from sayso.gate.admin.sign_ins import Ticket
from sayso.gate.oidc import Identity, Oidc
from sayso.server.web.sessions import count_attempt, next_page, start_session
from sayso.server.web.visit import Visit, go_to

_SIGN_IN_LIFETIME = 600
_LINK_LIFETIME = 300


def leave(visit: Visit) -> Response:
    site, oidc, now = visit.site, _provider(visit), visit.site.now()
    count_attempt(visit)
    # One cookie serves every tab, so that a second sign-in does not void the first.
    browser = visit.cookie("provider") or secrets.token_urlsafe(32)
    state, nonce, verifier = (secrets.token_urlsafe(32) for _ in range(3))
    about = {"nonce": nonce, "verifier": verifier, "next": next_page(visit), "began": now}
    enrolling = visit.signed_in.name if visit.signed_in and visit.field("enrol") else ""
    extra = oidc.afresh() if enrolling else oidc.other_account() if visit.field("switch") else {}
    reply = go_to(oidc.sign_in_url(_callback(visit), state, nonce, verifier, **extra))
    site.sign_ins.issue("provider", enrolling, _SIGN_IN_LIFETIME, about, f"{state} {browser}")
    visit.set_cookie(reply, "provider", browser, _SIGN_IN_LIFETIME)
    return reply


def come_back(visit: Visit) -> Response:
    site, oidc = visit.site, _provider(visit)
    count_attempt(visit)
    # With the cookie, or a link from somebody else would sign this browser in as them.
    secret = f"{visit.field('state')} {visit.cookie('provider')}"
    if (ticket := site.sign_ins.take("provider", secret)) is None:
        raise RefusedError("this sign-in began in another browser, or is over; start again")
    if not (code := visit.field("code")):
        cause = visit.field("error_description") or visit.field("error") or "it sent no code"
        raise RefusedError(f"the provider did not sign you in: {shortened(cause, 200)}")
    about = ticket.about
    identity = oidc.redeem(code, _callback(visit), about["nonce"], about["verifier"])
    onward = _enrolment_link(visit, ticket, identity) if ticket.name else about["next"]
    return start_session(visit, go_to(onward), identity.user, "provider", identity.relationships)


def _enrolment_link(visit: Visit, ticket: Ticket, identity: Identity) -> str:
    """Only for somebody who has just proved who they are: an old session is not enough."""
    if identity.user != ticket.name:
        raise RefusedError(f"sign in as {ticket.name} to add their passkey")
    _provider(visit).check_fresh(identity, ticket.about["began"])
    about = {"by": ticket.name, "next": "/account"}
    return f"/enrol#{visit.site.sign_ins.issue('link', ticket.name, _LINK_LIFETIME, about)}"


def _provider(visit: Visit) -> Oidc:
    if (oidc := visit.site.provider) is None:
        raise HTTPException(404, "this server signs people in with passkeys")
    return oidc


def _callback(visit: Visit) -> str:
    return f"{visit.site.origin}/sign-in/callback"
