"""Answers whether a user has a relation to an object, with the rows that prove it."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from sayso.base.errors import EvaluationError, InputError
from sayso.relations.model import Model
from sayso.relations.nodes import Node, Nodes
from sayso.relations.overlay import Lookup, Overlay
from sayso.relations.relationship import Relationship
from sayso.relations.row_cache import MovedError, RowCache
from sayso.relations.solver import MAX_DEPTH, Solver
from sayso.relations.source import MemorySource, Source, Stamp

MAX_CACHED = 1_000_000  # rows, objects, users and index entries together
_ATTEMPTS = tuple(range(50))  # quicker to start on than a range


class Graph:
    """One decision's view of a cache that threads share.

    Each check sees one state of the relationships. `moved` and `stands` tell whether all of a
    decision's checks saw the same one.
    """

    def __init__(self, nodes: Nodes, below: "Graph | None" = None) -> None:
        self.nodes = nodes
        self.rows = nodes.rows
        self.model = nodes.model
        self._below = below
        self._generation = self.rows.generation

    @classmethod
    def over(cls, model: Model, source: Source, stamp: Stamp = None) -> "Graph":
        return cls(Nodes(RowCache(model, source, stamp)))

    @classmethod
    def of(cls, model: Model, rows: Iterable[Relationship]) -> "Graph":
        """Over rows that are held in memory."""
        return cls.over(model, MemorySource(rows))

    def at(self, stamp: Stamp) -> "Graph":
        """A view for a new decision, which has just read this stamp."""
        rows = self.rows
        if stamp != rows.stamp:
            rows.follow(stamp)
        return self if rows.generation == self._generation else Graph(self.nodes)

    @property
    def moved(self) -> bool:
        """Whether a change has been seen that may have touched one of this view's answers."""
        if self._below:
            self._catch_up()
        return self.rows.generation != self._generation

    def stands(self, stamp: Stamp) -> bool:
        """Whether all of this view's answers still hold, given a stamp read under the lock."""
        rows = self.rows
        if self._below:
            self._below.stands(stamp)
            rows.follow(self._below.rows.step)
        elif stamp != rows.stamp:
            rows.follow(stamp)
        return rows.generation == self._generation

    def watched(self) -> "Graph":
        """A slower view, which moves only when an object that it has itself read changes."""
        return self._above(Overlay(self.rows, (), {}))

    def overlay(
        self, added: Sequence[Relationship] = (), lookups: Mapping[str, Lookup] | None = None
    ) -> "Graph":
        """A graph for one decision, with further rows that no other decision sees.

        An object of a type in `lookups` takes its rows from that function instead of the store.
        It is called once for each object, when a check first needs it.
        """
        if not (added or lookups):
            return self
        try:
            return self._above(Overlay(self.rows, added, lookups or {}))
        except InputError as error:
            raise EvaluationError(str(error)) from None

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
        nodes, rows = self.nodes, self.rows
        if rows.size > MAX_CACHED:
            rows.clear()
        if extra:
            return self.overlay(extra).check(user, relation, object, context)
        for _ in _ATTEMPTS:
            generation = rows.generation
            try:
                wildcard = nodes.wildcards.get(user) or nodes.wildcard(user)
                start = nodes.known.get((relation, object)) or self._start(relation, object)
                path = _search(nodes, start, user, wildcard, context)
            except InputError as error:
                raise EvaluationError(str(error)) from None
            except MovedError:
                continue
            except (EvaluationError, KeyError):  # which a mix of two states can cause
                if rows.generation == generation:
                    raise
            if rows.generation == generation:
                return path
        raise EvaluationError("the relationships kept changing while they were being checked")

    def preload(self, user: str, relation: str, type: str, objects: Iterable[str]) -> None:
        """Reads what checks of these well-formed objects will need, a level at a time."""
        if self.rows.size > MAX_CACHED * 0.9:
            self.rows.clear()  # now, rather than between the reading and the checks
        nodes, known = self.nodes, self.nodes.known
        # Whatever is left unread is read, or refused, by the check that needs it.
        with suppress(InputError, MovedError):
            rule = self.model.type_rule(type, relation)
            level = [known.get((relation, name)) or nodes.node(rule, name) for name in objects]
            seen = set(level)
            for _ in range(MAX_DEPTH):
                if not level or self.rows.size > MAX_CACHED:
                    return
                nodes.prepare_all(level, user)
                further = {target for node in level for target in node.edges}
                further.update(target for node in level for target, _ in node.guarded_edges)
                level = [*(further - seen)]
                seen.update(level)

    def _above(self, source: Overlay) -> "Graph":
        return Graph(Nodes(RowCache(self.model, source, self.rows.step)), self)

    def _catch_up(self) -> None:
        if below := self._below:
            below._catch_up()
            self.rows.follow(below.rows.step)

    def _start(self, relation: str, object: str) -> Node:
        return self.nodes.node(self.model.rule(object, relation), object)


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
            nodes.prepare(node, user)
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
