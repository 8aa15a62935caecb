"""Where a graph gets its rows from: the store, or a list in memory."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple, Protocol

from sayso.relations.relationship import Relationship

Stamp = object
"""Names one state of the rows. Every read says which state it saw."""

CROWD = 200
"""An object with more rows than this is not loaded whole: its members are looked up."""

Loaded = Mapping[str, Sequence[Relationship] | None]
"""All the rows of each object, or None for one that is crowded."""

End = Literal["object", "user"]


class Slice(NamedTuple):
    """The rows of one relation whose other end lies between two names."""

    relation: str
    first: str
    last: str

    @classmethod
    def of_type(cls, relation: str, type: str) -> "Slice":
        return cls(relation, f"{type}:", f"{type};")  # `;` sorts right after `:`


class Source(Protocol):
    def load(self, objects: Sequence[str]) -> tuple[Stamp, Loaded]:
        """It may add other objects that are likely to be wanted next."""

    def select(
        self, end: End, names: Sequence[str], wanted: Slice
    ) -> tuple[Stamp, list[Relationship]]:
        """The rows of a slice that have one of `names` at that end."""

    def changes(self, since: Stamp) -> tuple[Stamp, set[str] | None]:
        """The present stamp, and the objects whose rows have changed. None if any may have."""


class MemorySource:
    def __init__(self, rows: Iterable[Relationship]) -> None:
        self._by: dict[End, dict[str, list[Relationship]]] = {"object": {}, "user": {}}
        for row in rows:
            self._by["object"].setdefault(row.object, []).append(row)
            self._by["user"].setdefault(row.user, []).append(row)

    def rows(self, object: str) -> Sequence[Relationship]:
        return self._by["object"].get(object, ())

    def load(self, objects: Sequence[str]) -> tuple[Stamp, Loaded]:
        return None, {name: self.rows(name) for name in objects}

    def select(
        self, end: End, names: Sequence[str], wanted: Slice
    ) -> tuple[Stamp, list[Relationship]]:
        return None, [
            row
            for name in names
            for row in self._by[end].get(name, ())
            if row.relation == wanted.relation
            and wanted.first <= (row.user if end == "object" else row.object) <= wanted.last
        ]

    def changes(self, since: Stamp) -> tuple[Stamp, set[str] | None]:
        return None, set()
