"""`limits`: how many calls, how much of a number, or how many targets are allowed."""

import math
from collections.abc import Callable, Sequence

from sayso.base.clock import seconds
from sayso.base.errors import InputError
from sayso.policy.company_data import Limit, LimitSpec, millionths
from sayso.policy.compiled import Operation
from sayso.policy.context import Context
from sayso.policy.patterns import ArgumentPath, Reach
from sayso.policy.schema_slips import check_listed


def compile_limits(
    context: Context, named: Callable[[str], Sequence[Operation]]
) -> dict[str, tuple[Limit, ...]]:
    """By the name of each operation that has any."""
    found: dict[str, tuple[Limit, ...]] = {}
    for name, spec in context.spec.limits.items():
        covered = context.read_each(spec.operations, named, "limits", name, "operations")
        limit = _limit(context, name, spec, covered)
        for operation in limit.operations:
            found[operation] = (*found.get(operation, ()), limit)
    return found


def _limit(context: Context, name: str, spec: LimitSpec, covered: Sequence[Operation]) -> Limit:
    here = ("limits", name)
    per = (spec.per,) if isinstance(spec.per, str) else tuple(sorted(set(spec.per)))
    with context.at(*here):
        _check_makes_sense(name, spec, per, covered)
    with context.at(*here, "window"):
        window = None if spec.window is None else seconds(spec.window)
    with context.at(*here, "sum"):
        summed = None if spec.sum is None else _summed(context, spec.sum, covered)
    redacted = Reach(path.steps[:1] for each in covered for path in each.redact)
    return Limit(
        name=name,
        operations=frozenset(each.name for each in covered),
        per=per,
        most=millionths(spec.max),
        window=window,
        sum=summed,
        distinct=spec.distinct is not None,
        asks=spec.then == "ask",
        secret=summed is not None and bool(redacted.below(summed.argument)),
    )


def _check_makes_sense(
    name: str, spec: LimitSpec, per: Sequence[str], covered: Sequence[Operation]
) -> None:
    if spec.window is None and "run" not in per:
        raise InputError(f"the limit `{name}` would never start again", "give it a `window`, as 1d")
    if spec.sum is not None and spec.distinct:
        raise InputError("a limit has `sum` or `distinct`, not both", "make it two limits")
    if not math.isfinite(spec.max) or (spec.sum is None and spec.max % 1):
        raise InputError(f"`max` cannot be {spec.max}", "give a whole number")
    if spec.distinct and "target" in per:
        raise InputError("for each target there is only one target", "count `per` run or user")
    if (spec.distinct or "target" in per) and not any(map(_has_targets, covered)):
        fix = "count their calls, `per` run, user or agent"
        raise InputError(f"no operation of the limit `{name}` has a target", fix)


def _has_targets(operation: Operation) -> bool:
    other = operation.files or operation.command or operation.url or operation.server_tool
    return bool(operation.named or other)


def _summed(context: Context, text: str, covered: Sequence[Operation]) -> ArgumentPath:
    if not text.startswith("args.") or " " in text:
        raise InputError(f"`sum` takes one argument, not `{text}`", "write it like args.amount")
    path = ArgumentPath(text.removeprefix("args."))
    for operation in covered:
        check_listed(path, context.input_of(operation.name))
    return path
