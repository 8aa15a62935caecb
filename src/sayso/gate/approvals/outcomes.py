"""How a request ended, in a few words."""

from datetime import datetime

from sayso.approval.requests import Request, State
from sayso.base.terms import Approval
from sayso.gate.admin.records import Filter, Record, RecordReader
from sayso.gate.admin.rules import rule_entries
from sayso.gate.approvals.settling import ENDINGS
from sayso.gate.home import Home

_ANSWERS = {
    State.APPROVED: "Allowed by {}",
    State.REJECTED: "Denied by {}",
    State.PERSON_MUST_RUN: "Left for {} to run",
}
_ANSWER_SOUGHT_FOR = 7 * 86400


def outcome_of(home: Home, request: Request) -> str:
    """Empty while it is open."""
    match state := request.state_at(home.now()):
        case State.OPEN:
            return ""
        case State.EXPIRED:
            return _closed(request.ending) if request.ending else "Expired without an answer"
        case State.APPROVED if request.approval is Approval.GRANT:
            return f"Allowed by {request.by}, under a grant"
        case State.APPROVED if request.approval is Approval.HOST:
            return "Allowed in the host's own dialog"
        case State.APPROVED if request.remember and _made_a_rule(home, request):
            return f"Allowed by {request.by}, and remembered"
    return _ANSWERS[state].format(request.by) + ", with a passkey" * request.passkey


def endings_of(home: Home, reader: RecordReader, records: list[Record]) -> dict[str, str]:
    """By request, for the asked calls among `records`, which `reader` has given."""
    asked = {each["request"]: each for each in records if each.get("verdict") == "ask"}
    kept = home.store.requests.get_many(list(asked))
    endings = {each.id: outcome_of(home, each) or "Still waiting" for each in kept}
    if old := [record for request, record in asked.items() if request not in endings]:
        endings = _recorded_endings(reader, old) | endings
    return endings


def _recorded_endings(reader: RecordReader, asked: list[Record]) -> dict[str, str]:
    """The store forgets a request after a month. The record keeps a person's answer."""
    last = datetime.fromisoformat(max(each["ts"] for each in asked)).timestamp()
    later = Filter(
        events=["request_answered", "request_closed"],
        after=min(each["seq"] for each in asked),
        until=last + _ANSWER_SOUGHT_FOR,
    )
    return {
        each["request"]: (
            _ANSWERS[each["answer"]].format(each["by"])
            if "answer" in each
            else _closed(each["cause"])
        )
        for each in reader.oldest_first(later)
        if each.get("answer") != "partly_approved"
    }


def _closed(ending: str) -> str:
    return f"Closed: {ENDINGS[ending]}"


def _made_a_rule(home: Home, request: Request) -> bool:
    entries = rule_entries(home.named(request.project))
    return any(str(entry.written.get("origin")).endswith(request.id) for entry in entries)
