"""Cached rows, indexed on first use into nodes that point straight at each other.

Nothing here depends on a context, so no answer is ever kept. Threads that race do the same work.
"""

from collections.abc import Iterable, Sequence
from types import MappingProxyType
from typing import Any

from msgspec import Struct

from sayso.relations.relationship import Relationship
from sayso.relations.row_cache import LOCK, Crowd, MovedError, RowCache
from sayso.relations.rules import Needs, Rule
from sayso.relations.source import Slice

_NOTHING: Any = MappingProxyType({})  # shared, since a cache holds very many nodes
_ANY = Needs.ANY


class Node(Struct, eq=False, gc=False):
    """One rule of one object. The other fields are filled in when it is prepared."""

    rule: Rule
    object: str
    ready: bool = False  # never set for a crowded object, which is prepared for each user
    users: dict[str, str] = _NOTHING  # each user that a row names, and that row as text
    edges: dict["Node", str] = _NOTHING  # each input, and the row that leads there, if any
    guarded_users: dict[str, list[Relationship]] = _NOTHING  # the same, for rows with a condition
    guarded_edges: Sequence[tuple["Node", Relationship]] = ()
    plain: bool = False  # any one input is enough, and no row has a condition
    crowd: Crowd | None = None
    asked: set[str] = _NOTHING  # of a crowded object: the users who have been looked up


class _Known(dict[tuple[str | int, str], Node]):
    """Undoes its nodes' cycles itself. The garbage collector is not shown the nodes, since going
    over a large cache would hold up every thread."""

    def __del__(self) -> None:
        for node in self.values():
            node.edges, node.guarded_edges = _NOTHING, ()


class Nodes:
    def __init__(self, rows: RowCache) -> None:
        self.rows = rows
        self.model = rows.model
        self.known = _Known()
        self.wildcards: dict[str, str] = {}  # each user seen, and the wildcard that covers them
        rows.on_drop, rows.on_clear = self._forget, self._clear

    def node(self, rule: Rule, object: str) -> Node:
        self.rows.size += 1
        return self.known.setdefault((rule.key, object), Node(rule, object))

    def wildcard(self, user: str) -> str:
        form = self.model.form(user)
        self.rows.size += 1
        # `team:*` is every team, not every team's members.
        return self.wildcards.setdefault(user, user if "#" in form or ":" in form else f"{form}:*")

    def prepare(self, node: Node, user: str) -> None:
        """Afterwards the node holds every row that matters to a check of this user."""
        rule = node.rule
        rows = self.rows.of(node.object) if rule.direct or rule.onward else None
        if not isinstance(rows, Crowd):
            self._index(node, rows or (), rows)
            return
        if node.crowd is not rows:
            self._index(node, self._sliced(node, rows, self._onward_slices(node)), rows)
        if user not in node.asked:
            self._look_up(node, rows, user)

    def prepare_all(self, level: Sequence[Node], user: str) -> None:
        """As `prepare`, with a few reads for all of them together."""
        waiting = [node for node in level if not node.ready]
        self.rows.load([*{n.object: None for n in waiting if n.rule.direct or n.rule.onward}])
        wanted: dict[Slice, dict[str, Crowd]] = {}
        for node in waiting:
            cached = self.rows.objects.get(node.object)
            if type(cached) is tuple:
                self._index(node, cached, cached)
            elif type(cached) is Crowd:
                for part in (*self._onward_slices(node), *self._user_slices(node, user)):
                    wanted.setdefault(part, {})[node.object] = cached
        for part, crowds in wanted.items():
            self.rows.fill(crowds, part)
        for node in waiting:
            if not node.ready:
                self.prepare(node, user)

    def _index(self, node: Node, rows: Iterable[Relationship], cached: object) -> None:
        rule, object, known = node.rule, node.object, self.known
        users: dict[str, str] = {}
        edges = {self.node(part, object): "" for part in rule.parts} if rule.parts else {}
        guarded: list[Relationship] = []
        guarded_edges: list[tuple[Node, Relationship]] = []
        for row in rows:
            user, relation = row.user, row.relation
            onward = rule.onward.get(relation, ())
            if relation in rule.direct:
                if row.condition:
                    guarded.append(row)
                elif user not in users:
                    users[user] = f"{user} {relation} {object}"
                if "#" in user:
                    user, _, userset = user.partition("#")
                    onward = (userset,)
            for name in onward:
                if (target := known.get((name, user))) is None:
                    if (further := self.model.rules[user.partition(":")[0]].get(name)) is None:
                        continue
                    target = self.node(further, user)
                if row.condition:
                    guarded_edges.append((target, row))
                elif target not in edges:
                    edges[target] = f"{row.user} {relation} {object}"
        guarded_users = _by_user(guarded) if guarded else _NOTHING
        with LOCK:
            if cached is not None:
                if self.rows.objects.get(object) is not cached:
                    raise MovedError
                if node.crowd is cached:
                    return  # another thread was first, and may have looked its user up since
            node.users, node.edges = users, edges
            node.guarded_users, node.guarded_edges = guarded_users, guarded_edges or ()
            node.plain = rule.needs is _ANY and not guarded and not guarded_edges
            # Last, so that no other thread sees half a node.
            if type(cached) is Crowd:
                node.asked, node.crowd = set(), cached
            else:
                node.ready = True
        self.rows.size += len(users)

    def _look_up(self, node: Node, crowd: Crowd, user: str) -> None:
        rows = self._sliced(node, crowd, self._user_slices(node, user))
        with LOCK:
            if node.crowd is not crowd:
                raise MovedError
            node.users.update({row.user: str(row) for row in rows if not row.condition})
            if guarded := _by_user(row for row in rows if row.condition):
                if node.guarded_users is _NOTHING:
                    node.guarded_users = {}
                node.guarded_users.update(guarded)
                node.plain = False
            node.asked.add(user)

    def _sliced(self, node: Node, crowd: Crowd, slices: Iterable[Slice]) -> list[Relationship]:
        rows = []
        for part in slices:
            self.rows.fill({node.object: crowd}, part)
            rows += crowd[part]
        return rows

    def _onward_slices(self, node: Node) -> Iterable[Slice]:
        """The rows that lead to other objects, which matter whoever is asking."""
        rule, takes = node.rule, self.model.takes[node.object.partition(":")[0]]
        return {
            Slice.of_type(relation, entry.type): None
            for relation in (*rule.direct, *rule.onward)
            for entry in takes[relation]
            if entry.relation or relation in rule.onward
        }

    def _user_slices(self, node: Node, user: str) -> Iterable[Slice]:
        takes = self.model.takes[node.object.partition(":")[0]]
        names = {self.model.form(name): name for name in (user, self.wildcard(user))}
        return {
            Slice(relation, names[entry.form], names[entry.form]): None
            for relation in node.rule.direct
            for entry in takes[relation]
            if entry.form in names
        }

    def _clear(self) -> object:
        old, self.known, self.wildcards = self.known, _Known(), {}
        return old

    def _forget(self, objects: Sequence[str]) -> None:
        for object in objects:
            for rule in self.model.all_rules.get(object.partition(":")[0], ()):
                if node := self.known.get((rule.key, object)):
                    node.ready, node.crowd = False, None


def _by_user(rows: Iterable[Relationship]) -> dict[str, list[Relationship]]:
    grouped: dict[str, list[Relationship]] = {}
    for row in rows:
        grouped.setdefault(row.user, []).append(row)
    return grouped
