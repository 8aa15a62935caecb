"""Searches the record: a person's own part, or all of the projects that they audit."""

import re
from datetime import UTC, datetime
from urllib.parse import urlencode

from msgspec.structs import replace
from starlette.responses import Response

from sayso.audit.events import AUTHORITY_EVENTS
from sayso.audit.explain import event_line
from sayso.audit.headings import whole_summary
from sayso.base.clock import seconds
from sayso.base.errors import InputError, RefusedError
from sayso.base.terms import Approval
from sayso.base.text import shortened
from sayso.gate.admin.actors import NotFoundError
from sayso.gate.admin.record_search import (
    MOST_READ,
    Position,
    Readers,
    Search,
    count_calls,
    search_page,
)
from sayso.gate.admin.records import Filter, Record, RecordReader, whole_record
from sayso.gate.approvals.outcomes import endings_of
from sayso.server.web.site import key_of
from sayso.server.web.visit import Visit

PAGE = 50
_LONGEST_LINE = 240

APPROVALS = {
    Approval.MODE: "The mode",
    Approval.RULE: "A rule",
    Approval.HUMAN: "A person",
    Approval.GRANT: "A grant",
    Approval.HOST: "Host's dialog",
}
_ALLOWED = Filter(events=["decision"], verdict="allow")
_KINDS: dict[str, tuple[str, Filter]] = {
    "": ("All calls", Filter(events=["decision"])),
    "allow": ("Allowed", _ALLOWED),
    **{code.value: (f"Allowed by {label.lower()}", _ALLOWED) for code, label in APPROVALS.items()},
    "ask": ("Asked", Filter(verdict="ask")),
    "deny": ("Refused", Filter(verdict="deny")),
    "answers": ("Answers", Filter(events=["request_answered", "answer_voided"])),
    "rules": ("Rules", Filter(events=["rule_added", "rule_removed"])),
    "authority": ("Exceptions", Filter(events=AUTHORITY_EVENTS)),
    "looks": ("Auditors' looks", Filter(events=["looked"])),
    "everything": ("Everything", Filter()),
}
_FIELDS = ("whose", "project", "q", "kind", "since", "from", "to", "user", "agent", "by")
_PLACE = re.compile(r"([0-9a-f]{12})\.([0-9]{1,17})")


def page(visit: Visit) -> Response:
    query = {name: visit.field(name) for name in _FIELDS}
    query["q"] = query["q"] or visit.field("target")
    given = {name: value for name, value in query.items() if value}
    search, projects = _search(query, visit.site.now()), _projects(visit)
    backward = "after" not in visit.fields
    start = _position(visit, "before" if backward else "after", projects)
    readers = _readers(visit, projects, given)
    found = search_page(readers, search, PAGE, start, backward=backward)
    # Only with the newest page, since it reads far more than a page does.
    counts, is_whole = count_calls(readers, search) if found.newer is None else (None, True)

    def address(**changes: str) -> str:
        return f"/audit?{urlencode(given | changes)}"

    return visit.page(
        "audit.html",
        projects=projects,
        query=query | {name: _wall_clock(query[name]) for name in ("from", "to")},
        kinds=[(code, label) for code, (label, _) in _KINDS.items()],
        rows=[(record, _line(record)) for record in found.records],
        endings=_endings(visit, readers, found.records),
        gave_up_at=found.gave_up_at,
        address=address,
        newer=found.newer is not None and address(after=_written(found.newer)),
        older=found.older is not None and address(before=_written(found.older)),
        approvals=APPROVALS,
        counts=counts,
        capped=not is_whole and MOST_READ,
    )


def _projects(visit: Visit) -> dict[str, str]:
    if not visit.field("whose"):
        return visit.site.projects_of(visit.person)
    if not (overseen := visit.site.overseen_by(visit.person)):
        raise RefusedError("the whole record is only for a project's auditors and administrators")
    return {key_of(each.name): each.name for each in overseen}


def _readers(visit: Visit, projects: dict[str, str], given: dict[str, str]) -> Readers:
    chosen = [name for key, name in projects.items() if given.get("project", key) == key]
    if "project" in given and not chosen:
        raise NotFoundError("there is no such project")
    named, person = visit.site.home.named, visit.person
    if "whose" not in given:
        return {name: RecordReader(named(name), person) for name in chosen}
    asked = {name: text for name, text in given.items() if name not in ("whose", "project")}
    return {name: whole_record(named(name), person, **asked) for name in chosen}


def _search(query: dict[str, str], now: float) -> Search:
    if (kind := query["kind"]) not in _KINDS:
        raise InputError("there is no such kind of record")
    starts = [now - seconds(query["since"])] if query["since"] else []
    starts += [_moment(query["from"]).timestamp()] if query["from"] else []
    indexed = replace(
        _KINDS[kind][1],
        user=query["user"] or None,
        agent=query["agent"] or None,
        since=max(starts, default=None),
        # The list shows minutes, so "to 14:05" takes in all that it shows at 14:05.
        until=_moment(query["to"]).timestamp() + 60 if query["to"] else None,
    )
    approval = kind if kind in APPROVALS else ""
    return Search(indexed=indexed, text=query["q"], answered_by=query["by"], approval=approval)


def _moment(text: str) -> datetime:
    """The page's script sends UTC, and without it the fields say that they are in UTC."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        moment = datetime.fromtimestamp(0, UTC)
    if not 1970 < moment.year < 9999:
        raise InputError(f"`{text[:40]}` is not a time", "write it like 2027-03-01T18:00")
    return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)


def _wall_clock(text: str) -> str:
    return text and f"{_moment(text):%Y-%m-%dT%H:%M}"


def _position(visit: Visit, field: str, projects: dict[str, str]) -> Position | None:
    if field not in visit.fields:
        return None
    places = [_PLACE.fullmatch(each) for each in visit.field(field).split("-") if each != "0"]
    if not all(places):
        raise InputError(f"`{field}` is not a place in the record; start from the newest page")
    return {projects[each[1]]: int(each[2]) for each in places if each and each[1] in projects}


def _written(position: Position) -> str:
    return "-".join(f"{key_of(name)}.{seq}" for name, seq in position.items() if seq) or "0"


def _line(record: Record) -> str:
    if record["event"] == "decision":
        return shortened(whole_summary(record), _LONGEST_LINE)
    if record["event"] == "looked":
        sought = ", ".join(f"{name} {value}" for name, value in record.get("query", {}).items())
        return shortened(f"{record['by']}: {record['what']} {sought}", _LONGEST_LINE)
    return event_line(record).partition(": ")[2]


def _endings(visit: Visit, readers: Readers, records: list[Record]) -> dict[str, str]:
    endings: dict[str, str] = {}
    for name, reader in readers.items():
        theirs = [each for each in records if each["project"] == name]
        endings |= endings_of(visit.site.home, reader, theirs)
    return endings
