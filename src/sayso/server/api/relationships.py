"""Relationships, as an application writes them."""

from sayso.base.errors import RefusedError
from sayso.gate.admin.keys import Key
from sayso.gate.admin.relationships import checked, edit_rows, store_rows
from sayso.gate.project import Project
from sayso.gate.remote import wire
from sayso.relations.relationship import Relationship
from sayso.server.api import listings
from sayso.server.api.callers import Kind
from sayso.server.api.endpoint import Asked, Operation


def edit_relationships(asked: Asked[Key], body: wire.RowEdit) -> wire.RowCounts:
    """Add and remove relationships. The change takes effect on the next call, on every replica."""
    project, by = asked.service.project, _writer(asked.caller)
    rows = _checked(project, body.add, "add")
    change = edit_rows(project, rows, [row.relationship() for row in body.remove], body.source, by)
    return wire.RowCounts(len(change.added), len(change.removed), change.unchanged)


def sync_relationships(asked: Asked[Key], body: wire.RowSync) -> wire.RowCounts:
    """Replace all the relationships of one source."""
    project, by = asked.service.project, _writer(asked.caller)
    rows = _checked(project, body.relationships, "relationships")
    change = store_rows(
        project, rows, body.source, by, replace=True, force=body.force, dry_run=body.dry_run
    )
    return wire.RowCounts(len(change.added), len(change.removed), change.unchanged)


def _writer(key: Key) -> str:
    if key.limited:
        raise RefusedError(f"the key {key.name} is limited, so it writes no relationships")
    return f"key {key.name}"


def _checked(project: Project, rows: list[wire.Row], field: str) -> list[Relationship]:
    return checked(project, enumerate((row.relationship() for row in rows), 1), field)


OPERATIONS = (
    Operation("POST /v1/relationships", Kind.APPLICATION, edit_relationships),
    Operation("PUT /v1/relationships", Kind.APPLICATION, sync_relationships),
    *listings.OPERATIONS,
)
