"""One record, with a decision's steps."""

import json
from typing import Any

from starlette.responses import Response

from sayso.audit.headings import whole_summary
from sayso.gate.admin.actors import NotFoundError
from sayso.gate.admin.deciding_text import deciding_text
from sayso.gate.admin.records import Filter, RecordReader, readable_record
from sayso.gate.approvals.outcomes import endings_of
from sayso.server.web.audit import APPROVALS
from sayso.server.web.steps import steps_of
from sayso.server.web.visit import Visit

_ABOUT_A_CALL = ("agent", "user", "project", "cwd", "run", "request")
_ENVELOPE = ("v", "seq", "id", "ts", "event", "prev")


def page(visit: Visit) -> Response:
    person, address = visit.person, visit.request.path_params
    project = visit.site.project_for(person, address["project"])
    reader = RecordReader(project, person)
    if not (own := reader.get(address["id"])):
        reader = readable_record(project, person, Filter(), id=address["id"][:40])
    if (record := own or reader.get(address["id"])) is None:
        raise NotFoundError("there is no such record of yours")
    is_decision = record["event"] == "decision"
    return visit.page(
        "record.html",
        record=record,
        own=bool(own),
        heading=whole_summary(record),
        ending=endings_of(visit.site.home, reader, [record]).get(record.get("request", "")),
        facts=_facts(record),
        steps=steps_of(record) if is_decision else [],
        deciding=is_decision and deciding_text(project, person, record),
        approvals=APPROVALS,
        whole=json.dumps(record, indent=2, ensure_ascii=False).split("\n"),
    )


def _facts(record: dict[str, Any]) -> dict[str, Any]:
    """A decision's other fields are told by its steps."""
    if record["event"] == "decision":
        return {name: record[name] for name in _ABOUT_A_CALL if record.get(name)}
    plain = {name: value for name, value in record.items() if isinstance(value, str | int)}
    return {name: value for name, value in plain.items() if name not in _ENVELOPE}
