"""Tells people of each new request, signed as the Standard Webhooks scheme says."""

import base64
import binascii
import hmac
from typing import Any

import httpx
import msgspec

from sayso.approval.requests import Request
from sayso.base.clock import timestamp
from sayso.base.errors import InputError
from sayso.base.warn import warn
from sayso.gate.approvals.announcing import claim_next, mark_announced
from sayso.gate.approvals.roster import roster_of
from sayso.gate.home import Home
from sayso.gate.project import Project
from sayso.gate.remote.link import web_address
from sayso.server.metrics import Metrics
from sayso.server.settings import Settings

_TIMEOUT = 5.0
_SHORTEST_SECRET = 24
_MOST_NAMED = 100


class Webhook:
    def __init__(self, project: Project, settings: Settings, metrics: Metrics) -> None:
        self._url = web_address(settings.webhook_url or "", "SAYSO_WEBHOOK_URL").geturl()
        self._secret = _decoded(settings.webhook_secret)
        self._project = project
        self._settings = settings
        self._metrics = metrics

    def announce_due(self) -> None:
        """One that fails is tried again, here or on another replica, while it stays open."""
        while request := claim_next(self._project):
            if problem := self._post(request):
                warn(f"the webhook did not take {request.id}, and will be tried again: {problem}")
            else:
                mark_announced(self._project, request)
            self._metrics.webhooks.labels("failed" if problem else "delivered").inc()

    def _post(self, request: Request) -> str | None:
        """What went wrong, without the address, which is itself a secret to many chat services."""
        body, sent = self._message(request), str(int(self._project.clock()))
        signature = hmac.digest(self._secret, f"{request.id}.{sent}.".encode() + body, "sha256")
        headers = {
            "content-type": "application/json",
            "webhook-id": request.id,
            "webhook-timestamp": sent,
            "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
        }
        try:
            reply = httpx.post(self._url, content=body, headers=headers, timeout=_TIMEOUT)
        except httpx.HTTPError as error:
            return type(error).__name__
        return None if reply.is_success else f"it answered {reply.status_code}"

    def _message(self, request: Request) -> bytes:
        """Nothing of the call itself: an argument may be a secret that no mask recognises."""
        link = self._settings.link_to(request.id)
        about = ("project", "user", "agent", "tier", "risk")
        data = {name: getattr(request, name) for name in about}
        data |= {"request": request.id, "expires": timestamp(request.expires), "link": link}
        data["approvers"] = self._approvers(request)
        return msgspec.json.encode(
            {
                "type": "request.opened",
                "timestamp": timestamp(request.created),
                "text": f"An agent is waiting for approval: {link}",
                "data": data,
            }
        )

    def _approvers(self, request: Request) -> dict[str, Any]:
        roster = roster_of(Home.of(self._project).of_request(request), request, _MOST_NAMED)
        return {
            "needed": request.needed,
            "people": roster.people,
            "complete": roster.complete,
            "roles": [named.role for named in request.approvers if named.role],
            "relations": [named.relation for named in request.approvers if named.relation],
        }


def _decoded(secret: str) -> bytes:
    try:
        key = base64.b64decode(secret.strip().removeprefix("whsec_"), validate=True)
    except (binascii.Error, ValueError):
        key = b""
    if len(key) < _SHORTEST_SECRET:
        cause = f"SAYSO_WEBHOOK_SECRET must be at least {_SHORTEST_SECRET} bytes, in base64"
        raise InputError(cause, "`openssl rand -base64 32` makes one")
    return key
