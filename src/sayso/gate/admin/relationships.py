"""Changes relationships: checked against the model, all or nothing, and recorded."""

from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct

from sayso.base.errors import InputError, RefusedError
from sayso.gate.project import Project
from sayso.relations.relationship import Relationship, is_plain_id

MANUAL = "manual"
_HARMLESS_REMOVALS = 10
_ROWS_IN_RECORD = 100

Progress = Callable[[Sequence[Relationship], str], Iterable[Relationship]]


class Change(Struct, frozen=True):
    added: list[Relationship]
    removed: list[Relationship]
    unchanged: int

    @property
    def suspicious(self) -> bool:
        """A cut-off or empty export looks like a mass departure."""
        gone, left = len(self.removed), self.unchanged + len(self.added)
        return gone > max(_HARMLESS_REMOVALS, (gone + self.unchanged) / 5) or gone > left


def checked(
    project: Project, rows: Iterable[tuple[int, Relationship]], file: str = ""
) -> list[Relationship]:
    """Each row comes with its line, for the message."""
    return project.policy().model.checked(rows, file)


def find_rows(project: Project, **equal: str | None) -> list[tuple[Relationship, str]]:
    """Stored rows and their sources, by `subject`, `relation`, `object` or `source`."""
    return project.store.relationships.find(project.name, **equal)


def store_rows(
    project: Project,
    rows: Sequence[Relationship],
    source: str,
    by: str,
    *,
    replace: bool = False,
    dry_run: bool = False,
    force: bool = False,
    progress: Progress = lambda rows, _: rows,
) -> Change:
    """`rows` have been `checked`. With `replace`, the source's other rows go."""
    if not is_plain_id(source):  # as when a job's variable is unset
        raise InputError(f"{source[:60]!r} cannot be a source", "give a name, such as `workday`")
    if dry_run:
        return _planned(project, rows, source, replace=replace)
    stored = project.store.relationships
    with project.store.write():
        change = _planned(project, rows, source, replace=replace)
        if force or not change.suspicious:
            stored.drop(project.name, source, progress(change.removed, "Removing"))
            stored.put(project.name, source, progress(change.added, "Writing"))
            _record(project, change, source, by)
            return change
    raise RefusedError(
        f"this would remove {len(change.removed):,} of the "
        f"{len(change.removed) + change.unchanged:,} rows from `{source}`, so nothing was changed. "
        "Check that the file is whole; --dry-run lists the rows, and --force goes ahead"
    )


def remove_rows(project: Project, rows: Iterable[Relationship], by: str) -> list[str]:
    """From every source, so that the right is really gone. Returns those sources."""
    stored, sources, removed = project.store.relationships, [], []
    with project.store.write():
        for row in rows:
            where = {"subject": row.user, "relation": row.relation, "object": row.object}
            for found, source in stored.find(project.name, **where):
                stored.drop(project.name, source, [found])
                sources.append(source)
                removed.append(found)
        _record(project, Change([], removed, 0), ", ".join(sorted(set(sources))), by)
    return sources


def _planned(
    project: Project, rows: Sequence[Relationship], source: str, *, replace: bool
) -> Change:
    only = rows[0].object if len(rows) == 1 and not replace else None
    found = project.store.relationships.find(project.name, source=source, object=only)
    present = {row.key: row for row, _ in found}
    added = [row for row in rows if present.pop(row.key, None) != row]
    return Change(added, list(present.values()) if replace else [], len(rows) - len(added))


def _record(project: Project, change: Change, source: str, by: str) -> None:
    if change.added or change.removed:
        project.record(
            "relations_changed",
            source=source,
            by=by,
            added=len(change.added),
            removed=len(change.removed),
            first_added=[str(row) for row in change.added[:_ROWS_IN_RECORD]],
            first_removed=[str(row) for row in change.removed[:_ROWS_IN_RECORD]],
        )
