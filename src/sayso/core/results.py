"""Drops from a tool's result the items that the user may not see."""

from typing import Any

from msgspec import Struct

from sayso.base.errors import EvaluationError
from sayso.core.access import relation_path, target_name
from sayso.core.call import RunState
from sayso.core.facts import Facts
from sayso.policy.compiled import Results, Target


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
    kept = [item for item in items if _may_see(results.target, item, run, facts)]
    rebuilt: Any = kept
    for key in reversed(results.items):
        rebuilt = {key: rebuilt}
    return Filtered(rebuilt, len(kept), len(items) - len(kept))


def _may_see(target: Target, item: Any, run: RunState, facts: Facts) -> bool:
    names = [target_name(target.type, value) for value in target.source.values(item)]
    return all(name and relation_path(run, target.relation, name, facts) for name in names)
