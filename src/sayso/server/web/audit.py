"""The part of the record that is a person's own, or that they answered."""

import json
from collections import Counter
from typing import Any
from urllib.parse import urlencode

import msgspec
from starlette.exceptions import HTTPException
from starlette.responses import Response

from sayso.audit.events import AUTHORITY_EVENTS
from sayso.audit.explain import event_line
from sayso.base.clock import seconds
from sayso.base.errors import InputError
from sayso.base.terms import Approval
from sayso.gate.admin.records import Filter
from sayso.server.web.site import key_of
from sayso.server.web.steps import steps_of
from sayso.server.web.visit import Visit

PAGE = 50
MOST_CHARTED = 5000

APPROVALS = {
    Approval.MODE: "The mode",
    Approval.RULE: "A rule",
    Approval.HUMAN: "A person",
    Approval.GRANT: "A grant",
    Approval.HOST: "Host's dialog",
}
_ABOUT_A_CALL = ("agent", "user", "project", "cwd", "run", "request")
_ENVELOPE = ("v", "seq", "id", "ts", "event", "prev")
_KINDS = {
    "": Filter(events=["decision"]),
    "everything": Filter(),
    "allow": Filter(verdict="allow"),
    "ask": Filter(verdict="ask"),
    "deny": Filter(verdict="deny"),
    "answers": Filter(events=["request_answered"]),
    "rules": Filter(events=["rule_added", "rule_removed"]),
    "authority": Filter(events=AUTHORITY_EVENTS),
}


def page(visit: Visit) -> Response:
    projects = visit.site.projects_of(visit.person)
    project, wanted = _chosen(visit, projects), _filter(visit)
    records = visit.site.records(project, visit.person)
    found = records.latest(wanted, PAGE + 1, _before(visit))
    # The chart keeps every filter but the kind, which would leave it one bar or none.
    calls = msgspec.structs.replace(wanted, events=["decision"], verdict=None)
    charted = records.latest(calls, MOST_CHARTED)
    counts = Counter(each.get("approval") or each.get("verdict") for each in charted)
    query = {name: visit.field(name) for name in ("kind", "agent", "target", "since")}
    query["project"] = key_of(project)
    return visit.page(
        "audit.html",
        projects=projects,
        query=query,
        rows=[(record, event_line(record).partition(": ")[2]) for record in found[:PAGE]],
        newest=visit.field("before") and f"?{urlencode(query)}",
        older=found[PAGE:] and f"?{urlencode(query | {'before': found[PAGE - 1]['seq']})}",
        approvals=APPROVALS,
        counts=counts,
        capped=counts.total() == MOST_CHARTED and MOST_CHARTED,
    )


def record_page(visit: Visit) -> Response:
    site, address = visit.site, visit.request.path_params
    project = site.projects_of(visit.person).get(address["project"])
    if not (record := project and site.records(project, visit.person).get(address["id"])):
        raise HTTPException(404, "there is no such record of yours")
    return visit.page(
        "record.html",
        record=record,
        facts=_facts(record),
        steps=steps_of(record) if record["event"] == "decision" else [],
        approvals=APPROVALS,
        whole=json.dumps(record, indent=2, ensure_ascii=False).split("\n"),
    )


def _facts(record: dict[str, Any]) -> dict[str, Any]:
    """A decision's other fields are told by its steps."""
    if record["event"] == "decision":
        return {name: record[name] for name in _ABOUT_A_CALL if record.get(name)}
    plain = {name: value for name, value in record.items() if isinstance(value, str | int)}
    return {name: value for name, value in plain.items() if name not in _ENVELOPE}


def _chosen(visit: Visit, projects: dict[str, str]) -> str:
    """Unless one is asked for, the project of the person's latest call."""
    if key := visit.field("project"):
        if key not in projects:
            raise HTTPException(404, "there is no such project")
        return projects[key]
    calls = Filter(events=["decision"])

    def last_call(name: str) -> list[str]:
        return [each["ts"] for each in visit.site.records(name, visit.person).latest(calls, 1)]

    return max(projects.values(), key=last_call)


def _filter(visit: Visit) -> Filter:
    if (kind := _KINDS.get(visit.field("kind"))) is None:
        raise InputError("there is no such kind of record")
    since = visit.field("since")
    return msgspec.structs.replace(
        kind,
        agent=visit.field("agent") or None,
        target=visit.field("target") or None,
        since=visit.site.now() - seconds(since) if since else None,
    )


def _before(visit: Visit) -> int | None:
    if not (text := visit.field("before")):
        return None
    if not (text.isascii() and text.isdigit() and len(text) < 18):
        raise InputError("`before` must be a record's number")
    return int(text)
