"""Stored rows, indexed on first use into nodes that point straight at each other.

Nothing here depends on who is asking or on a context, so no answer is ever kept. Threads share
it without a lock, which would have to be held across `load`: two that race do the same work.
"""

from collections.abc import Callable, Mapping, Sequence

from sayso.relations.model import Model
from sayso.relations.relationship import Relationship
from sayso.relations.rules import Needs, Rule

Load = Callable[[str], Mapping[str, Sequence[Relationship]]]


class Node:
    """One rule of one object. The other fields exist once `ready` is set."""

    __slots__ = (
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
    guarded_users: Mapping[str, Sequence[Relationship]]  # the same two, for rows with a condition
    guarded_edges: Sequence[tuple["Node", Relationship]]
    plain: bool  # any one input is enough, and no row has a condition

    def __init__(self, rule: Rule, object: str) -> None:
        self.rule = rule
        self.object = object
        self.ready = False


class Nodes:
    def __init__(self, model: Model, load: Load) -> None:
        self.model = model
        self.known: dict[tuple[str | int, str], Node] = {}
        self.wildcards: dict[str, str] = {}  # each user seen, and the wildcard that covers them
        self.size = 0
        self._load = load
        self._rows: dict[str, Sequence[Relationship]] = {}

    def node(self, rule: Rule, object: str) -> Node:
        self.size += 1
        return self.known.setdefault((rule.key, object), Node(rule, object))

    def wildcard(self, user: str) -> str:
        form = self.model.form(user)
        self.size += 1
        # `team:*` is every team, not every team's members.
        return self.wildcards.setdefault(user, user if "#" in form or ":" in form else f"{form}:*")

    def rows(self, object: str) -> Sequence[Relationship]:
        """The rows of `object` that the model permits; others were stored under an older one."""
        if object not in self._rows:
            for loaded, rows in {object: (), **self._load(object)}.items():
                if loaded not in self._rows:
                    self._rows[loaded] = tuple(filter(self.model.permits, rows))
                    self.size += 1 + len(rows)
        return self._rows[object]

    def prepare(self, node: Node) -> None:
        rule = node.rule
        rows = self.rows(node.object) if rule.direct or rule.links else ()
        users: dict[str, str] = {}
        edges = {self.node(part, node.object): "" for part in rule.parts}
        guarded_users: dict[str, list[Relationship]] = {}
        guarded_edges: list[tuple[Node, Relationship]] = []
        for row in rows:
            if row.relation in rule.direct:
                self.size += 1
                if row.condition:
                    guarded_users.setdefault(row.user, []).append(row)
                else:
                    users.setdefault(row.user, str(row))
            for target in self._targets(rule, row):
                if row.condition:
                    guarded_edges.append((target, row))
                else:
                    edges.setdefault(target, str(row))
        node.users, node.edges = users, edges
        node.guarded_users, node.guarded_edges = guarded_users, tuple(guarded_edges)
        node.plain = rule.needs is Needs.ANY and not guarded_users and not guarded_edges
        node.ready = True  # last, so that no other thread sees half a node

    def _targets(self, rule: Rule, row: Relationship) -> list[Node]:
        """The nodes of other objects that `row` makes inputs of `rule`."""
        object, _, userset = row.user.partition("#")
        names = [link.relation for link in rule.links if link.link == row.relation]
        if userset and row.relation in rule.direct:
            names.append(userset)
        rules = self.model.rules[object.partition(":")[0]]
        return [self.node(rules[name], object) for name in names if name in rules]
