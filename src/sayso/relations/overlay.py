"""Rows that count for one decision only, laid over the shared cache without entering it."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from sayso.base.errors import EvaluationError, InputError
from sayso.relations.relationship import Relationship
from sayso.relations.row_cache import Crowd, RowCache, Step
from sayso.relations.source import End, Loaded, MemorySource, Slice, Stamp

Lookup = Callable[[str], Iterable[Relationship]]
"""Given an object such as `ticket:7`, returns all of its rows."""


class Overlay:
    """A source. Its stamps are the steps of the cache below it."""

    def __init__(
        self, below: RowCache, added: Sequence[Relationship], lookups: Mapping[str, Lookup]
    ) -> None:
        for row in added:
            below.model.validate(row)
        self._below = below
        self._added = MemorySource(added)
        self._lookups = lookups
        self._looked_up: dict[str, list[Relationship]] = {}

    def load(self, objects: Sequence[str]) -> tuple[Stamp, Loaded]:
        below = self._below
        below.load([name for name in objects if not self._lookup(name)])
        found: dict[str, Sequence[Relationship] | None] = {}
        for name in objects:
            lookup = self._lookup(name)
            rows = self._look_up(name, lookup) if lookup else below.of(name)
            found[name] = None if isinstance(rows, Crowd) else [*self._added.rows(name), *rows]
        return below.step, found

    def select(
        self, end: End, names: Sequence[str], wanted: Slice
    ) -> tuple[Stamp, list[Relationship]]:
        below, rows = self._below, self._added.select(end, names, wanted)[1]
        if end == "object":
            loaded = self.load(names)[1]
            cached = {name: below.of(name) for name in names if loaded[name] is None}
            # One that is no longer crowded has changed, so the cache above is about to drop it.
            crowds = {name: each for name, each in cached.items() if isinstance(each, Crowd)}
            below.fill(crowds, wanted)
            whole = MemorySource(row for each in loaded.values() for row in each or ())
            rows = [row for row in rows if row.object in cached]
            rows += whole.select(end, names, wanted)[1]
            return below.step, rows + [row for crowd in crowds.values() for row in crowd[wanted]]
        if self._lookup(wanted.first):
            type = wanted.first.partition(":")[0]
            raise EvaluationError(f"each `{type}` is looked up by its id, so none can be listed")
        stamp, stored = below.source.select(end, names, wanted)
        below.follow(stamp)
        return below.step, rows + stored

    def changes(self, since: Stamp) -> tuple[Stamp, set[str] | None]:
        assert isinstance(since, Step)
        return since.changes()

    def _lookup(self, object: str) -> Lookup | None:
        return self._lookups.get(object.partition(":")[0])

    def _look_up(self, object: str, lookup: Lookup) -> list[Relationship]:
        if object not in self._looked_up:
            rows = list(lookup(object))
            try:
                for row in rows:
                    if row.object != object:
                        raise InputError(f"`{row}` is about another object")
                    self._below.model.validate(row)
            except InputError as error:
                raise EvaluationError(f"the lookup of `{object}` does not fit: {error}") from None
            self._looked_up[object] = rows
        return self._looked_up[object]
