"""Starts sessions, and limits how often anybody may try for one."""

import re

from starlette.exceptions import HTTPException
from starlette.responses import Response

from sayso.gate.admin.sign_ins import ATTEMPT_WINDOW, SESSION_LIFETIME
from sayso.relations.relationship import Relationship
from sayso.server.web.visit import Visit


def start_session(
    visit: Visit, reply: Response, name: str, how: str, groups: tuple[Relationship, ...] = ()
) -> Response:
    secret = visit.site.sign_ins.start(name, how, groups, visit.cookie("session"))
    visit.set_cookie(reply, "session", secret, SESSION_LIFETIME)
    return reply


def count_attempt(visit: Visit, who: str | None = None) -> None:
    """Each step of a sign-in counts, by the client's address unless `who` is given."""
    client = visit.request.client
    counted = f"person {who}" if who else f"address {client.host if client else ''}"
    if not visit.site.sign_ins.admit_attempt(counted):
        wait = {"Retry-After": str(ATTEMPT_WINDOW)}
        raise HTTPException(429, "there have been too many attempts; wait a minute", wait)


def next_page(visit: Visit) -> str:
    """Where to go after signing in: never another site."""
    wanted = visit.field("next")
    return wanted if re.fullmatch(r"/(?:\w[\w/%?&=+.:-]{0,500})?", wanted, re.ASCII) else "/"
