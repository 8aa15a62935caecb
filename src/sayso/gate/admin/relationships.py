"""Changes relationships: checked against the model, all or nothing, and recorded."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

from msgspec import Struct

from sayso.base.errors import InputError, RefusedError
from sayso.gate.project import Project
from sayso.relations.relationship import Relationship, is_plain_id

MANUAL = "manual"
_HARMLESS_REMOVALS = 10
_ROWS_IN_FIRST_RECORD = 100
_ROWS_IN_LATER_RECORDS = 1000
_PLANS = 3
_MOST_PLANNED_UNDER_LOCK = 100  # objects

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
    plan = _Plan(project, rows, source, replace=replace)
    if dry_run:
        return plan.change
    for plans_left in reversed(range(_PLANS)):
        with project.store.write(project.name):
            if plan.amend(most=_MOST_PLANNED_UNDER_LOCK if plans_left else None):
                change = plan.change
                if change.suspicious and not force:
                    break
                _apply(project, change, source, by, progress)
                return change
        plan.amend()
    raise RefusedError(
        f"this would remove {len(change.removed):,} of the "
        f"{len(change.removed) + change.unchanged:,} rows from `{source}`, so nothing was changed. "
        "Check that the file is whole; --dry-run lists the rows, and --force goes ahead"
    )


def remove_rows(
    project: Project, rows: Iterable[Relationship], by: str, only: Collection[str] = ()
) -> list[str]:
    """From every source, or from `only` those, so that the right is gone. Returns the sources."""
    stored = project.store.relationships
    with project.store.write(project.name):
        found = _matching(project, rows, only)
        sources = [source for _, source in found]
        for each in set(sources):
            stored.drop(project.name, each, [row for row, source in found if source == each])
        removed = [row for row, _ in found]
        _record(project, Change([], removed, 0), ", ".join(sorted(set(sources))), by)
    return sources


def edit_rows(
    project: Project,
    add: Sequence[Relationship],
    remove: Sequence[Relationship],
    source: str,
    by: str,
    only: Collection[str] = (),
) -> Change:
    """Removes, as `remove_rows` does, then adds, as one change. `add` has been `checked`."""
    plan = _Plan(project, add, source, replace=False) if add else None
    with project.store.write(project.name):
        removed = [row for row, _ in _matching(project, remove, only)]
        remove_rows(project, removed, by, only)
        if plan is None:
            return Change([], removed, 0)
        plan.amend()
        _apply(project, plan.change, source, by)
    return Change(plan.change.added, removed, plan.change.unchanged)


def _matching(
    project: Project, rows: Iterable[Relationship], only: Collection[str]
) -> list[tuple[Relationship, str]]:
    found = project.store.relationships.matching(project.name, rows)
    return [(row, source) for row, source in found if not only or source in only]


class _Plan:
    """What storing the rows would change. It is worked out without the lock, and amended."""

    def __init__(
        self, project: Project, rows: Sequence[Relationship], source: str, *, replace: bool
    ) -> None:
        if not is_plain_id(source):  # as when a job's variable is unset
            fix = "give a name, such as `workday`"
            raise InputError(f"{source[:60]!r} cannot be a source", fix)
        self._project, self._rows, self._source, self._replace = project, rows, source, replace
        self._stamp = project.store.projects.state(project.name)[0]
        self.change = self._compared(None)

    def amend(self, most: int | None = None) -> bool:
        """Takes in what others have changed since, unless that is more than `most` objects."""
        changes = self._project.store.relationships.changes
        stamp, touched = changes.since(self._project.name, self._stamp, self._source)
        if most is not None and (touched is None or len(touched) > most):
            return False
        if touched is None or len(touched) > _MOST_PLANNED_UNDER_LOCK:
            self.change = self._compared(None)
        elif touched:
            old, new = self.change, self._compared(touched)
            added = [row for row in old.added if row.object not in touched] + new.added
            removed = [row for row in old.removed if row.object not in touched] + new.removed
            self.change = Change(added, removed, len(self._rows) - len(added))
        self._stamp = stamp
        return True

    def _compared(self, objects: Collection[str] | None) -> Change:
        project, source = self._project, self._source
        rows = [row for row in self._rows if objects is None or row.object in objects]
        if not self._replace:
            found = project.store.relationships.matching(project.name, rows)
        elif objects is None:
            found = find_rows(project, source=source)
        else:
            found = [row for name in objects for row in find_rows(project, object=name)]
        present = {row.key: row for row, owner in found if owner == source}
        added = [row for row in rows if present.pop(row.key, None) != row]
        return Change(added, list(present.values()), len(rows) - len(added))


def _apply(
    project: Project, change: Change, source: str, by: str, progress: Progress = lambda r, _: r
) -> None:
    stored = project.store.relationships
    stored.drop(project.name, source, progress(change.removed, "Removing"))
    stored.put(project.name, source, progress(change.added, "Writing"))
    _record(project, change, source, by)


def _record(project: Project, change: Change, source: str, by: str) -> None:
    """The counts and the first rows, then the other rows in records of a readable size."""
    if not (change.added or change.removed):
        return
    first, size = _ROWS_IN_FIRST_RECORD, _ROWS_IN_LATER_RECORDS
    whole = project.record(
        "relations_changed",
        source=source,
        by=by,
        added=len(change.added),
        removed=len(change.removed),
        **_listed(change, slice(first), "first"),
    )
    for at in range(first, max(len(change.added), len(change.removed)), size):
        rows = _listed(change, slice(at, at + size), "more")
        project.record("relations_changed_more", change=whole, source=source, by=by, **rows)


def _listed(change: Change, part: slice, prefix: str) -> dict[str, Any]:
    added = change.added[part]
    conditions = {
        str(row): {"name": row.condition, "context": row.context or {}}
        for row in added
        if row.condition
    }
    return {
        f"{prefix}_added": [str(row) for row in added],
        f"{prefix}_removed": [str(row) for row in change.removed[part]],
        "conditions": conditions or None,
    }
