"""A policy's conditions, and what they can see."""

from datetime import UTC, datetime
from functools import cache
from typing import Any

from cel_expr_python import cel

from sayso.base.cel import Condition
from sayso.base.cel_tree import paths_read

_MOST_REMEMBERED = 4096
_LONGEST_REMEMBERED = 200


class PolicyCondition:
    def __init__(self, source: str, policy_vars: dict[str, Any]) -> None:
        self._condition = Condition(source, _environment())
        self.vars = policy_vars
        self.source = source
        self.tree = self._condition.tree()
        self.reads = tuple(dict.fromkeys(paths_read(self.tree)))
        """Each way into a variable, such as `("args", "period")`."""
        self.variables = frozenset(path[0] for path in self.reads)
        self._fields = _only_fields_read(self.reads)
        self._results: dict[tuple[Any, ...], bool] = {}

    def holds(
        self, args: Any, user: str, agent: str, target: str, now: float, context: dict[str, Any]
    ) -> bool:
        inputs = self._fields and _inputs(self._fields, args)
        if inputs and (known := self._results.get(inputs)) is not None:
            return known
        moment = datetime.fromtimestamp(now, UTC)
        who = {"user": user, "agent": agent, "target": target, "now": moment, "context": context}
        result = self._condition.holds({"args": args, "vars": self.vars, **who})
        if inputs and len(self._results) < _MOST_REMEMBERED:
            self._results[inputs] = result
        return result


def _only_fields_read(reads: tuple[tuple[str, ...], ...]) -> tuple[str, ...]:
    """The arguments that an expression is a pure function of, beside `vars`. Else none."""
    inputs = [path for path in reads if path[0] != "vars"]
    if all(path[0] == "args" and len(path) > 1 for path in inputs):
        return tuple(dict.fromkeys(path[1] for path in inputs))
    return ()


def _inputs(fields: tuple[str, ...], args: Any) -> tuple[Any, ...]:
    values: tuple[Any, ...] = ()
    for field in fields:
        value = args.get(field)
        # Only these two types: to a dictionary, True and 1.0 are both the key 1.
        if type(value) is not int and (type(value) is not str or len(value) > _LONGEST_REMEMBERED):
            return ()
        values += (value,)
    return values


@cache
def _environment() -> Any:
    mapping = cel.Type.Map(cel.Type.STRING, cel.Type.DYN)
    texts = dict.fromkeys(("user", "agent", "target"), cel.Type.STRING)
    mappings = dict.fromkeys(("args", "vars", "context"), mapping)
    return cel.NewEnv(variables=texts | mappings | {"now": cel.Type.TIMESTAMP})
