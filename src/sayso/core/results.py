"""Drops from a tool's result the items that the user may not see."""

from typing import Any

from msgspec import Struct

from sayso.base.errors import EvaluationError
from sayso.core.access import target_name
from sayso.core.call import RunState
from sayso.core.facts import Facts
from sayso.policy.compiled import Results


class Filtered(Struct, frozen=True):
    result: Any
    kept: int
    dropped: int


def filter_result(results: Results, result: Any, run: RunState, facts: Facts) -> Filtered:
    """Only the way to the list survives: a total or a facet would tell of the dropped items."""
    items = result
    for key in results.items:
        items = items.get(key) if type(items) is dict else None
    if type(items) not in (list, tuple):
        raise EvaluationError(f"the result has no list at `{'.'.join(results.items) or '.'}`")
    target, user = results.target, f"user:{run.user}"
    named = [[target_name(target.type, id) for id in target.source.values(each)] for each in items]
    graph = facts.graph.overlay(run.relationships)
    graph.preload(user, [(target.relation, name) for names in named for name in names if name])
    kept = [
        item
        for item, names in zip(items, named, strict=True)
        if all(name and graph.check(user, target.relation, name, run.context) for name in names)
    ]
    rebuilt: Any = kept
    for key in reversed(results.items):
        rebuilt = {key: rebuilt}
    return Filtered(rebuilt, len(kept), len(items) - len(kept))
