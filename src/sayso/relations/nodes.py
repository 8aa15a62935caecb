"""Cached rows, indexed on first use into nodes that point straight at each other.

Nothing here depends on a context, so no answer is ever kept. Threads that race do the same work.
"""

from collections.abc import Iterable, Sequence

from sayso.relations.relationship import Relationship
from sayso.relations.row_cache import LOCK, Crowd, MovedError, RowCache
from sayso.relations.rules import Needs, Rule
from sayso.relations.source import Slice


class Node:
    """One rule of one object. The other fields exist once it has been prepared."""

    __slots__ = (
        "asked",
        "crowd",
        "edges",
        "guarded_edges",
        "guarded_users",
        "object",
        "plain",
        "ready",
        "rule",
        "users",
    )

    users: dict[str, str]  # each user that a row names, and that row as text
    edges: dict["Node", str]  # each input, and the row that leads there ("" within an object)
    guarded_users: dict[str, list[Relationship]]  # the same two, for rows with a condition
    guarded_edges: Sequence[tuple["Node", Relationship]]
    plain: bool  # any one input is enough, and no row has a condition
    asked: set[str]  # of a crowded object: the users who have been looked up

    def __init__(self, rule: Rule, object: str) -> None:
        self.rule = rule
        self.object = object
        self.ready = False  # never set for a crowded object, which is prepared for each user
        self.crowd: Crowd | None = None


class Nodes:
    def __init__(self, rows: RowCache) -> None:
        self.rows = rows
        self.model = rows.model
        self.known: dict[tuple[str | int, str], Node] = {}
        self.wildcards: dict[str, str] = {}  # each user seen, and the wildcard that covers them
        rows.on_drop = self._forget

    def node(self, rule: Rule, object: str) -> Node:
        if node := self.known.get(key := (rule.key, object)):
            return node
        self.rows.size += 1
        return self.known.setdefault(key, Node(rule, object))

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
        reading = [node for node in waiting if node.rule.direct or node.rule.onward]
        self.rows.load([*{node.object: None for node in reading}])
        wanted: dict[Slice, dict[str, Crowd]] = {}
        for node in reading:
            if isinstance(crowd := self.rows.objects.get(node.object), Crowd):
                for part in (*self._onward_slices(node), *self._user_slices(node, user)):
                    wanted.setdefault(part, {})[node.object] = crowd
        for part, crowds in wanted.items():
            self.rows.fill(crowds, part)
        for node in waiting:
            self.prepare(node, user)

    def _index(self, node: Node, rows: Iterable[Relationship], cached: object) -> None:
        rule = node.rule
        users: dict[str, str] = {}
        edges = {self.node(part, node.object): "" for part in rule.parts} if rule.parts else {}
        guarded_users: dict[str, list[Relationship]] = {}
        guarded_edges: list[tuple[Node, Relationship]] = []
        for row in rows:
            user, relation = row.user, row.relation
            onward = rule.onward.get(relation, ())
            text = f"{user} {relation} {row.object}"
            if relation in rule.direct:
                _name(row, text, users, guarded_users)
                if "#" in user:
                    user, _, userset = user.partition("#")
                    onward = (userset,)
            for name in onward:
                if further := self.model.rules[user.partition(":")[0]].get(name):
                    if row.condition:
                        guarded_edges.append((self.node(further, user), row))
                    else:
                        edges.setdefault(self.node(further, user), text)
        with LOCK:
            if cached is not None and self.rows.objects.get(node.object) is not cached:
                raise MovedError
            if cached is not None and node.crowd is cached:
                return  # another thread was first, and may have looked its user up since
            node.users, node.edges = users, edges
            node.guarded_users, node.guarded_edges = guarded_users, guarded_edges
            node.plain = rule.needs is Needs.ANY and not guarded_users and not guarded_edges
            # Last, so that no other thread sees half a node.
            if isinstance(cached, Crowd):
                node.asked, node.crowd = set(), cached
            else:
                node.ready = True
        self.rows.size += len(users) + len(edges)

    def _look_up(self, node: Node, crowd: Crowd, user: str) -> None:
        rows = self._sliced(node, crowd, self._user_slices(node, user))
        with LOCK:
            if node.crowd is not crowd:
                raise MovedError
            for row in rows:
                node.plain = node.plain and not row.condition
                _name(row, str(row), node.users, node.guarded_users)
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

    def _forget(self, objects: Sequence[str] | None) -> None:
        if objects is None:
            self.known, self.wildcards = {}, {}
            return
        for object in objects:
            for rule in self.model.all_rules.get(object.partition(":")[0], ()):
                if node := self.known.get((rule.key, object)):
                    node.ready, node.crowd = False, None


def _name(
    row: Relationship, text: str, users: dict[str, str], guarded: dict[str, list[Relationship]]
) -> None:
    if not row.condition:
        users.setdefault(row.user, text)
    elif row not in (rows := guarded.setdefault(row.user, [])):
        rows.append(row)
