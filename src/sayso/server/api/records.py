"""The record: whole for auditors and for a key made with `--can audit`, else one's own part."""

from typing import Any

from msgspec import Raw

from sayso.audit.chain import Checkpoint, Verification
from sayso.gate.admin.actors import Actor, NotFoundError
from sayso.gate.admin.deciding_text import Explained, deciding_text
from sayso.gate.admin.records import Filter, latest_for, readable_record, whole_record
from sayso.gate.remote import admin_wire as wire
from sayso.server.api.callers import FOR_STAFF
from sayso.server.api.endpoint import Asked, Operation


def follow_record(asked: Asked[Actor], query: wire.RecordQuery) -> dict[str, Any]:
    """The records after the number `after`, oldest first, each with its `hash`.

    Asking on from each reply's `next` misses nothing and repeats nothing, on any replica.
    """
    wanted = query.filter()
    page = readable_record(asked.project, asked.caller, wanted).page(wanted, query.limit)
    return {"records": [*map(Raw, page.lines)], "next": page.next, "more": page.more}


def latest_records(asked: Asked[Actor], query: wire.LatestQuery) -> list[dict[str, Any]]:
    """The records before the number `before`, newest first.

    A key that is limited to users gets their decisions, without the evidence.
    """
    return latest_for(asked.project, asked.caller, query.filter(), query.limit, query.before)


def one_record(asked: Asked[Actor], query: wire.RecordId) -> Explained:
    """One record. For a decision, an auditor also gets the lines of the policy that made it."""
    records = readable_record(asked.project, asked.caller, Filter(), id=query.id)
    if (record := records.get(query.id)) is None:
        raise NotFoundError("there is no such record; `sayso audit` lists them")
    return Explained(record, deciding_text(asked.project, asked.caller, record))


def make_checkpoint(asked: Asked[Actor]) -> wire.CheckpointView:
    """The chain's present end, to keep elsewhere."""
    head = whole_record(asked.project, asked.caller, "checkpoint").checkpoint()
    return wire.CheckpointView(str(head), head.seq, head.hash)


def verify_record(asked: Asked[Actor], body: wire.Checkpoints) -> Verification:
    """Have the server check its chain. To trust no server, verify an export instead."""
    records = whole_record(asked.project, asked.caller, "verification")
    return records.verify(*map(Checkpoint.parse, body.checkpoints))


OPERATIONS = (
    Operation("GET /v1/audit", FOR_STAFF, follow_record, wire.Records),
    Operation("GET /v1/audit/latest", FOR_STAFF, latest_records),
    Operation("GET /v1/audit/record", FOR_STAFF, one_record),
    Operation("POST /v1/audit/checkpoint", FOR_STAFF, make_checkpoint),
    Operation("POST /v1/audit/verify", FOR_STAFF, verify_record),
)
