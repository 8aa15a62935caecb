"""One project's cached relationships. Decisions are never cached."""

from functools import partial

from sayso.relations.graph import Graph
from sayso.relations.model import Model
from sayso.store.relationships import Relationships


class RelationCache:
    def __init__(self, stored: Relationships, project: str) -> None:
        self._load = partial(stored.around, project)
        self._latest: tuple[str | None, Model, Graph] | None = None

    def graph(self, model: Model, stamp: str | None) -> Graph:
        latest = self._latest
        if latest is None or latest[0] != stamp or latest[1] is not model:
            latest = self._latest = stamp, model, Graph(model, self._load)
        return latest[2]
