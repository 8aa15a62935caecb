"""A request, laid out for its card."""

from msgspec import Struct

from sayso.approval.requests import Request, State
from sayso.base.terms import Approval, Tier

_LINES_AT_FIRST = 40
_CHARACTERS_AT_FIRST = 4000
_DIFF_STYLES = {"+": "added", "-": "removed", "@": "hunk"}


class Card(Struct):
    request: Request
    title: str
    """Empty for a command, which is its own title."""
    lines: list[tuple[str, str]]
    """Each with its style."""
    left_out: int
    outcome: str
    """Empty while the request is open."""
    takes_passkey: bool
    has_passkey: bool = False
    phrase: str | None = None
    problem: str = ""


def card_of(request: Request, now: float, *, whole: bool) -> Card:
    is_command = request.details.startswith("$ ") and request.summary.startswith("$ ")
    text = shown = request.details.rstrip("\n").removeprefix("$ " * is_command)
    if not whole and request.tier is not Tier.HIGH:
        shown = "\n".join(text[:_CHARACTERS_AT_FIRST].split("\n")[:_LINES_AT_FIRST])
    lines = [
        ("" if is_command else _DIFF_STYLES.get(line[:1], ""), line)
        for line in (shown.split("\n") if text else ())
    ]
    title = "" if is_command else request.summary
    left_out = len(text) - len(shown)
    return Card(request, title, lines, left_out, _outcome(request, now), takes_passkey(request))


def takes_passkey(request: Request) -> bool:
    return request.tier is Tier.HIGH and not (request.person_only or request.named)


def _outcome(request: Request, now: float) -> str:
    match request.state_at(now):
        case State.OPEN:
            return ""
        case State.APPROVED if request.approval is Approval.GRANT:
            return f"Allowed by {request.by}, under a grant"
        case State.APPROVED if request.approval is Approval.HOST:
            return "Allowed in the host's own dialog"
        case State.APPROVED:
            return f"Allowed by {request.by}" + ", with a passkey" * request.passkey
        case State.REJECTED:
            return f"Denied by {request.by}"
        case State.PERSON_MUST_RUN:
            return f"Left for {request.by} to run"
    return "Expired without an answer"
