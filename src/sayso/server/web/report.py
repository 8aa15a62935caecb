"""What a person's agents did, and what is still blocked."""

from starlette.exceptions import HTTPException
from starlette.responses import Response

from sayso.base.clock import seconds
from sayso.gate.admin.actors import NotFoundError
from sayso.gate.analysis.report.summing import report_of
from sayso.gate.approvals.reopening import reopen_if_expired
from sayso.server.web.inbox import chosen_request
from sayso.server.web.visit import Visit, go_to

_SPANS = {"1h": "Last hour", "12h": "12 hours", "24h": "24 hours", "3d": "3 days", "7d": "7 days"}
_SHOWN_AT_FIRST = 8
_MOST_SHOWN = 1000


def page(visit: Visit) -> Response:
    site, run = visit.site, visit.field("run") or None
    span = visit.field("since") or ("" if run else "24h")
    since = site.now() - seconds(span) if span else None
    try:
        report = report_of(site.home, visit.person, since=since, run=run)
    except NotFoundError:
        raise HTTPException(404, "there is no such run of yours") from None
    limits = {"at_first": _SHOWN_AT_FIRST, "most": _MOST_SHOWN}
    return visit.page("report.html", report=report, span=span, spans=_SPANS, **limits)


def reopen(visit: Visit) -> Response:
    request = reopen_if_expired(visit.site.home, visit.person, chosen_request(visit))
    return go_to(f"/requests/{request.id}")
