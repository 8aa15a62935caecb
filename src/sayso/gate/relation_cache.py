"""One project's cached relationships. Decisions are never cached."""

from sayso.relations.graph import Graph
from sayso.relations.model import Model
from sayso.store.relationships import Relationships


class RelationCache:
    def __init__(self, stored: Relationships, project: str) -> None:
        self._source = stored.reads(project)
        self._latest: Graph | None = None

    def graph(self, model: Model, stamp: str | None) -> Graph:
        """For one decision, which has just read `stamp`. It sees nothing older."""
        latest = self._latest
        if latest is None or latest.model is not model:
            latest = Graph.over(model, self._source, stamp)
        graph = self._latest = latest.at(stamp)
        return graph
