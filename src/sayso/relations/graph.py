"""Answers whether a user has a relation to an object, with the rows that prove it."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any

from sayso.base.errors import EvaluationError, InputError
from sayso.relations.model import Model
from sayso.relations.nodes import Load, Node, Nodes
from sayso.relations.relationship import Relationship
from sayso.relations.solver import MAX_DEPTH, Solver

MAX_CACHED = 1_000_000  # rows, objects, users and index entries together


class Graph:
    """Keeps the rows that it loads, so make a new one when they change. Safe to share."""

    def __init__(self, model: Model, load: Load) -> None:
        self._model = model
        self._load = load
        self._nodes = Nodes(model, load)

    @classmethod
    def of(cls, model: Model, rows: Iterable[Relationship]) -> "Graph":
        """Over rows that are held in memory."""
        grouped = _by_object(rows)
        return cls(model, lambda name: {name: grouped.get(name, ())})

    def check(
        self,
        user: str,
        relation: str,
        object: str,
        context: Mapping[str, Any] | None = None,
        extra: Sequence[Relationship] = (),
    ) -> tuple[str, ...] | None:
        """The rows that lead from `object` to `user`, or None. `extra` rows count for this check.

        Raises `EvaluationError` when the answer cannot be worked out.
        """
        nodes = self._nodes
        if nodes.size > MAX_CACHED:
            # Replaced rather than cleared, since other threads may be in the middle of it.
            nodes = self._nodes = Nodes(self._model, self._load)
        try:
            if extra:
                nodes = _with_rows(nodes, extra)
            wildcard = nodes.wildcards.get(user) or nodes.wildcard(user)
            start = nodes.known.get((relation, object)) or nodes.node(
                self._model.rule(object, relation), object
            )
        except InputError as error:
            raise EvaluationError(str(error)) from None
        return _search(nodes, start, user, wildcard, context)


def _search(
    nodes: Nodes, start: Node, user: str, wildcard: str, context: Mapping[str, Any] | None
) -> tuple[str, ...] | None:
    """Most checks only ask whether the user can be reached. The solver takes the others."""
    came_from = {start: start}
    queue = [start]
    complete = True
    # So few nodes cannot lie too deep, which saves counting the depth of each.
    for node in islice(queue, MAX_DEPTH):
        if not node.ready:
            nodes.prepare(node)
        users = node.users
        if user in users or wildcard in users:
            return _path(node, users.get(user) or users[wildcard], came_from)
        if not node.plain:
            complete = False
            continue
        for target in node.edges:
            if target not in came_from:
                came_from[target] = node
                queue.append(target)
    if complete and len(queue) <= MAX_DEPTH:
        return None
    return Solver(nodes, user, wildcard, context).solve(start)


def _path(node: Node, last_row: str, came_from: dict[Node, Node]) -> tuple[str, ...]:
    rows = [last_row]
    while (previous := came_from[node]) is not node:
        if row := previous.edges[node]:
            rows.append(row)
        node = previous
    rows.reverse()
    return tuple(rows)


def _with_rows(stored: Nodes, extra: Sequence[Relationship]) -> Nodes:
    """A separate index, so that one check's extra rows never reach another."""
    for row in extra:
        stored.model.validate(row)
    added = _by_object(extra)
    return Nodes(stored.model, lambda name: {name: [*added.get(name, ()), *stored.rows(name)]})


def _by_object(rows: Iterable[Relationship]) -> dict[str, list[Relationship]]:
    grouped: dict[str, list[Relationship]] = {}
    for row in rows:
        grouped.setdefault(row.object, []).append(row)
    return grouped
