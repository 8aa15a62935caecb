"""A request, laid out for its card."""

from msgspec import Struct

from sayso.approval.map_choice import MapChoice
from sayso.approval.requests import Person, Request
from sayso.base.terms import TIER_ORDER, Risk, Tier
from sayso.gate.admin.passkeys import passkeys_of
from sayso.gate.approvals.inbox import takes_passkey
from sayso.gate.approvals.mapping import map_choices
from sayso.gate.approvals.outcomes import outcome_of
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
    said_yes: bool
    """So it waits for somebody else, though this person may still deny it."""
    takes_passkey: bool
    has_passkey: bool
    run_is_over: bool
    may_reopen: bool
    map_choices: list[MapChoice]
    phrase: str | None = None
    problem: str = ""
    notes: list[str] = []

    @property
    def gravity(self) -> int:
        """By tier, and within a tier by risk."""
        risk = self.request.risk or Risk.WRITE
        return TIER_ORDER(self.request.tier) * len(Risk) + list(Risk).index(risk)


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
        outcome=(outcome := outcome_of(site.home, request)),
        run_is_over=not (outcome or site.waiting.is_listed(request.id)),
        map_choices=map_choices(site.home, person, request),
        answerable=(answerable := site.waiting.may_answer(person, request)),
        may_reopen=whole and answerable and request.went_unanswered(site.now()),
        said_yes=request.has_yes_from(person.name),
        takes_passkey=takes_passkey(request),
        has_passkey=takes_passkey(request) and bool(passkeys_of(site.project, person.name)),
    )
