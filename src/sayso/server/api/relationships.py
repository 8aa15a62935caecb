"""Relationships, as an application writes them."""

from typing import Any

import msgspec

from sayso.gate.admin.actors import Actor
from sayso.gate.admin.keys import Key, writer_of
from sayso.gate.admin.relationships import checked, edit_rows, store_rows
from sayso.gate.admin.reviews import stored_rows
from sayso.gate.project import Project
from sayso.gate.remote import wire
from sayso.gate.remote.admin_wire import RowQuery
from sayso.relations.relationship import Relationship
from sayso.server.api import listings
from sayso.server.api.callers import FOR_STAFF, Kind
from sayso.server.api.endpoint import Asked, Operation


def edit_relationships(asked: Asked[Key], body: wire.RowEdit) -> wire.RowCounts:
    """Add and remove relationships. The change takes effect on the next call, on every replica."""
    project, key = asked.project, asked.caller
    by = writer_of(key, body.source if body.add else None)
    rows, gone = _checked(project, body.add, "add"), [row.relationship() for row in body.remove]
    change = edit_rows(project, rows, gone, body.source, by, key.sources)
    return wire.RowCounts(len(change.added), len(change.removed), change.unchanged)


def sync_relationships(asked: Asked[Key], body: wire.RowSync) -> wire.RowCounts:
    """Replace all the relationships of one source."""
    project, by = asked.project, writer_of(asked.caller, body.source)
    rows = _checked(project, body.relationships, "relationships")
    change = store_rows(
        project, rows, body.source, by, replace=True, force=body.force, dry_run=body.dry_run
    )
    return wire.RowCounts(len(change.added), len(change.removed), change.unchanged)


def list_relationships(asked: Asked[Actor], query: RowQuery) -> list[dict[str, Any]]:
    """The stored relationships, each with its `source`."""
    equal = {"relation": query.relation, "object": query.object, "source": query.source}
    found = stored_rows(asked.project, asked.caller, subject=query.user, **equal)
    return [msgspec.to_builtins(row) | {"source": source} for row, source in found]


def _checked(project: Project, rows: list[wire.Row], field: str) -> list[Relationship]:
    return checked(project, enumerate((row.relationship() for row in rows), 1), field)


OPERATIONS = (
    Operation("POST /v1/relationships", Kind.APPLICATION, edit_relationships),
    Operation("PUT /v1/relationships", Kind.APPLICATION, sync_relationships),
    Operation("GET /v1/relationships", FOR_STAFF, list_relationships),
    *listings.OPERATIONS,
)
