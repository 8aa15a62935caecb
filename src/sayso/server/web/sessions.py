"""Starts sessions, and limits how often anybody may try for one."""

import re

from starlette.exceptions import HTTPException
from starlette.responses import Response

from sayso.relations.relationship import Relationship
from sayso.server.web.visit import Visit
from sayso.store.people import Ticket

SESSION_LIFETIME = 12 * 3600
MOST_ATTEMPTS = 60
_ATTEMPT_WINDOW = 60


def start_session(
    visit: Visit, reply: Response, name: str, how: str, groups: tuple[Relationship, ...] = ()
) -> Response:
    site, now = visit.site, visit.site.now()
    ticket = Ticket(name, now + SESSION_LIFETIME, {"origin": site.origin}, groups)
    with site.store.write():
        site.people.take("session", visit.cookie("session"), now)
        secret = site.people.issue("session", ticket, now)
        site.project.record("signed_in", user=name, by=name, method=how)
    visit.set_cookie(reply, "session", secret, SESSION_LIFETIME)
    return reply


def count_attempt(visit: Visit, who: str | None = None) -> None:
    """Each step of a sign-in counts, by the client's address unless `who` is given."""
    site, client, now = visit.site, visit.request.client, visit.site.now()
    counted = f"person {who}" if who else f"address {client.host if client else ''}"

    def has_room() -> bool:
        return len(site.people.held("attempt", now, counted)) < MOST_ATTEMPTS

    if has_room():  # asked outside the lock first, so that a flood holds up no decision
        with site.store.write():
            if has_room():
                site.people.issue("attempt", Ticket(counted, now + _ATTEMPT_WINDOW), now)
                return
    wait = {"Retry-After": str(_ATTEMPT_WINDOW)}
    raise HTTPException(429, "there have been too many attempts; wait a minute", wait)


def next_page(visit: Visit) -> str:
    """Where to go after signing in: never another site."""
    wanted = visit.field("next")
    return wanted if re.fullmatch(r"/(?:\w[\w/%?&=+.:-]{0,500})?", wanted, re.ASCII) else "/"
