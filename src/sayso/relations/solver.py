"""Works out a check that involves `and`, `but not`, conditions or very many nodes.

Each node is visited once, nearest first, and its answer is passed back to the nodes that wait for
it. A node that waits on a cycle or on an error is never settled either way, so neither of those
can make a `but not` pass.
"""

from collections.abc import Mapping
from typing import Any

from sayso.base.errors import EvaluationError
from sayso.relations.nodes import Node, Nodes
from sayso.relations.relationship import Relationship
from sayso.relations.rules import Needs

MAX_DEPTH = 1000

# The answer from one input that settles a node alone, and what the node then is.
# When every input has given the other answer, the node is the opposite.
_DECISIVE = {Needs.ANY: (True, True), Needs.ALL: (False, False), Needs.NONE: (True, False)}


class _Goal:
    """What is known about one node during one check."""

    __slots__ = ("answer", "depth", "error", "inputs", "node", "open", "proof", "rule", "waiting")

    def __init__(self, node: Node, depth: int) -> None:
        self.node = node
        self.depth = depth
        self.rule = _DECISIVE[node.rule.needs]
        self.answer: bool | None = None
        self.error = ""
        self.inputs: Mapping[Node, str] = {}
        self.open = 0  # inputs that have not answered
        self.waiting: list[_Goal] = []
        self.proof: list[str | Node] = []  # rows, and nodes whose proofs belong here


class Solver:
    def __init__(
        self, nodes: Nodes, user: str, wildcard: str, context: Mapping[str, Any] | None
    ) -> None:
        self._nodes = nodes
        self._names = (user, wildcard)
        self._context = context
        self._goals: dict[Node, _Goal] = {}
        self._queue: list[_Goal] = []

    def solve(self, start: Node) -> tuple[str, ...] | None:
        root = self._goal(start, 0)
        for goal in self._queue:
            self._visit(goal)
            if root.answer is not None:
                return self._path(start) if root.answer else None
        self._raise_blocking_error(root)
        return None

    def _goal(self, node: Node, depth: int) -> _Goal:
        goal = self._goals.get(node)
        if goal is None:
            goal = self._goals[node] = _Goal(node, depth)
            self._queue.append(goal)
        return goal

    def _visit(self, goal: _Goal) -> None:
        node = goal.node
        if goal.depth >= MAX_DEPTH:
            goal.error = f"the relationships run deeper than the limit of {MAX_DEPTH:,} steps"
            return
        if not node.ready:
            self._nodes.prepare(node, self._names[0])
        if row := self._row_naming_user(goal):
            goal.proof = [row]
            self._settle(goal, True)
            return
        goal.inputs = node.edges
        if node.guarded_edges:
            passed = {to: str(row) for to, row in node.guarded_edges if self._holds(row, goal)}
            goal.inputs = passed | node.edges
        goal.open = len(goal.inputs) + bool(goal.error)  # an error is an input that never answers
        if not goal.open:
            self._settle(goal, False)
        for target in goal.inputs:
            source = self._goal(target, goal.depth + 1)
            if source.answer is None:
                source.waiting.append(goal)
            elif (answer := self._hear(goal, source)) is not None:
                self._settle(goal, answer)
                return

    def _row_naming_user(self, goal: _Goal) -> str | None:
        node = goal.node
        for name in self._names:
            if name in node.users:
                return node.users[name]
            for row in node.guarded_users.get(name, ()):
                if self._holds(row, goal):
                    return str(row)
        return None

    def _holds(self, row: Relationship, goal: _Goal) -> bool:
        condition = self._nodes.model.conditions[row.condition or ""]
        try:
            return condition.holds(row.context, self._context)
        except EvaluationError as error:
            goal.error = goal.error or str(error)
            return False

    def _hear(self, goal: _Goal, source: _Goal) -> bool | None:
        """Takes in one input's answer, and returns the goal's own if that settles it."""
        decisive, outcome = goal.rule
        if source.answer is decisive:
            goal.proof = [goal.inputs[source.node], source.node]
            return outcome
        goal.open -= 1
        if goal.open:
            return None
        if goal.node.rule.needs is Needs.ALL:
            goal.proof = list(goal.inputs)
        return not outcome

    def _settle(self, goal: _Goal, answer: bool) -> None:
        goal.answer = answer
        settled = [goal]
        for source in settled:
            for waiting in source.waiting:
                if waiting.answer is None:
                    waiting.answer = self._hear(waiting, source)
                    if waiting.answer is not None:
                        settled.append(waiting)

    def _path(self, start: Node) -> tuple[str, ...]:
        """Each row once: a proof that repeated shared parts could grow exponentially."""
        seen: dict[str | Node, None] = {}
        stack: list[str | Node] = [start]
        while stack:
            step = stack.pop()
            if step not in seen:
                seen[step] = None
                if isinstance(step, Node):
                    stack += reversed(self._goals[step].proof)
        return tuple([step for step in seen if step and isinstance(step, str)])

    def _raise_blocking_error(self, root: _Goal) -> None:
        """An error counts only if the answer was waiting for it. A cycle alone is a plain no."""
        unsettled = [root]
        seen = {root}
        for goal in unsettled:
            if goal.error:
                raise EvaluationError(goal.error)
            for source in map(self._goals.__getitem__, goal.inputs):
                if source.answer is None and source not in seen:
                    seen.add(source)
                    unsettled.append(source)
