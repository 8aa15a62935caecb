"""Which of the objects in a result the user may see, by relationships and by denials."""

from collections.abc import Collection, Mapping
from typing import Any

from sayso.base.errors import EvaluationError
from sayso.base.terms import Risk
from sayso.core.call import RunState
from sayso.core.facts import Facts
from sayso.policy.compiled import Matcher, Operation, Policy


class ResultAccess:
    """`args` are the call's arguments, or None if the record does not hold them whole."""

    def __init__(
        self,
        policy: Policy,
        operation: Operation,
        args: Mapping[str, Any] | None,
        run: RunState,
        facts: Facts,
    ) -> None:
        self._policy, self._args, self._run, self._now = policy, args, run, facts.now
        self._looked_up = facts.looked_up
        self._graph = facts.graph.overlay(run.relationships)
        self._on_targets = [each.matcher for each in policy.denials if _on_target(each.matcher)]
        self._own = self._covering(operation)

    def allowed(self, type: str, relation: str, names: Collection[str]) -> set[str]:
        """Those of the objects to which the user has the relation, and that no denial covers."""
        graph, user, context = self._graph, f"user:{self._run.user}", self._run.context
        if self._looked_up:
            self._looked_up.expect(names)
        graph.preload(user, relation, type, names)
        related = {name for name in names if graph.check(user, relation, name, context)}
        if self._looked_up:
            self._looked_up.confirm()
        if not self._on_targets:
            return related
        if related and self._args is None and any(_reads(each, "args") for each in self._own):
            raise EvaluationError("a denial needs arguments that were redacted from the record")
        readers = self._denials_of_readers(type, relation)
        return {
            name
            for name in related
            if not self._denied(self._own, name)
            and not (readers and all(self._denied(each, name) for each in readers))
        }

    def _denials_of_readers(self, type: str, relation: str) -> list[list[Matcher]]:
        """For each operation that reads one such object. What they all refuse is not listed."""
        return [
            [matcher for matcher in self._covering(operation) if not _reads(matcher, "args")]
            for operation in self._policy.operations.values()
            if operation.risk is Risk.READ
            and any((each.type, each.relation) == (type, relation) for each in operation.targets)
        ]

    def _covering(self, operation: Operation) -> list[Matcher]:
        return [
            matcher
            for matcher in self._on_targets
            if not matcher.operations or operation.name in matcher.operations
        ]

    def _denied(self, matchers: list[Matcher], name: str) -> bool:
        run, args = self._run, self._args or {}
        return any(
            all(
                condition.holds(args, run.user, agent, name, self._now, run.context)
                for condition in matcher.conditions
            )
            for matcher in matchers
            for agent in run.agents
        )


def _on_target(matcher: Matcher) -> bool:
    """Any other denial says the same of every item, and has had its say about the call."""
    narrowed = matcher.commands or matcher.paths or matcher.effects or matcher.destinations
    return not narrowed and _reads(matcher, "target")


def _reads(matcher: Matcher, variable: str) -> bool:
    return any(variable in condition.variables for condition in matcher.conditions)
