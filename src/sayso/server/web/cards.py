"""A request, laid out for its card."""

from msgspec import Struct

from sayso.approval.map_choice import MapChoice
from sayso.approval.requests import Person, Request, State
from sayso.base.terms import Approval, Tier
from sayso.gate.admin.passkeys import passkeys_of
from sayso.gate.admin.rules import rule_entries
from sayso.gate.approvals.inbox import takes_passkey
from sayso.gate.approvals.mapping import map_choices
from sayso.gate.approvals.settling import ENDINGS
from sayso.server.web.diffs import Line, diff_lines
from sayso.server.web.site import Site

_LINES_AT_FIRST = 40
_CHARACTERS_AT_FIRST = 4000


class Card(Struct, kw_only=True):
    request: Request
    title: str
    """Empty for a command, which is its own title."""
    lines: list[Line]
    left_out: int
    outcome: str
    """Empty while the request is open."""
    answerable: bool
    """Not so for a person's own request, if the policy gives it to others."""
    takes_passkey: bool
    has_passkey: bool
    run_is_over: bool
    map_choices: list[MapChoice]
    phrase: str | None = None
    problem: str = ""
    notes: list[str] = []


def card_of(site: Site, person: Person, request: Request, *, whole: bool) -> Card:
    is_command = request.details.startswith("$ ") and request.summary.startswith("$ ")
    text = shown = request.details.rstrip("\n").removeprefix("$ " * is_command)
    # A command is never cut: its last line matters as much as its first.
    if not (whole or is_command or request.tier is Tier.HIGH):
        shown = "\n".join(text[:_CHARACTERS_AT_FIRST].split("\n")[:_LINES_AT_FIRST])
    lines = shown.split("\n") if text else []
    return Card(
        request=request,
        title="" if is_command else request.summary,
        lines=[Line("", line) for line in lines] if is_command else diff_lines(lines),
        left_out=len(text) - len(shown),
        outcome=(outcome := _outcome(site, request)),
        run_is_over=not (outcome or site.waiting.is_listed(request.id)),
        map_choices=map_choices(site.home, person, request),
        answerable=site.waiting.may_answer(person, request),
        takes_passkey=takes_passkey(request),
        has_passkey=takes_passkey(request) and bool(passkeys_of(site.project, person.name)),
    )


def _outcome(site: Site, request: Request) -> str:
    match request.state_at(site.now()):
        case State.OPEN:
            return ""
        case State.APPROVED if request.approval is Approval.GRANT:
            return f"Allowed by {request.by}, under a grant"
        case State.APPROVED if request.approval is Approval.HOST:
            return "Allowed in the host's own dialog"
        case State.APPROVED if request.remember and _made_a_rule(site, request):
            return f"Allowed by {request.by}, and remembered"
        case State.APPROVED:
            return f"Allowed by {request.by}" + ", with a passkey" * request.passkey
        case State.REJECTED:
            return f"Denied by {request.by}"
        case State.PERSON_MUST_RUN:
            return f"Left for {request.by} to run"
    if request.ending:
        return f"Closed: {ENDINGS[request.ending]}"
    return "Expired without an answer"


def _made_a_rule(site: Site, request: Request) -> bool:
    entries = rule_entries(site.home.of_request(request))
    origins = (str(entry.written.get("origin")) for entry in entries)
    return any(origin.endswith(request.id) for origin in origins)
