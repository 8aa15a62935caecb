"""Wraps a function so that it runs only with the very arguments that were allowed."""

from __future__ import annotations

import copy
import functools
import inspect
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator, Iterator
from contextlib import aclosing, contextmanager, suppress
from typing import Any, TypeVar, cast

from sayso.base.terms import Reason, Verdict
from sayso.core.decision import Decision, Denied
from sayso.gate.library.run import Run

FAILED = "The call failed. Sayso withheld the error's text, because it could not check it."

Tool = TypeVar("Tool", bound=Callable[..., Any])


def guard(
    current: Callable[[], Run | None], name: str, function: Tool, ignore: frozenset[str]
) -> Tool:
    signature = inspect.signature(function)
    unchecked = ignore | ({"self", "cls"} & set(list(signature.parameters)[:1]))

    def prepare(args: Any, kwargs: Any) -> tuple[Run, inspect.BoundArguments, dict[str, Any]]:
        bound = signature.bind(*args, **kwargs)
        bound.apply_defaults()
        return required_run(current(), name), bound, _checked_arguments(bound, unchecked)

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        run, bound, checked = prepare(args, kwargs)
        decision = _allowed(run.authorize(name, checked))
        with recording_failure(run, decision):
            result = function(*bound.args, **bound.kwargs)
        return _deferred(run, decision, result) or finished(run, decision, result)

    @functools.wraps(function)
    async def call_async(*args: Any, **kwargs: Any) -> Any:
        run, bound, checked = prepare(args, kwargs)
        decision = _allowed(await run.authorize_async(name, checked))
        return await _awaited(run, decision, function(*bound.args, **bound.kwargs))

    return cast(Tool, call_async if inspect.iscoroutinefunction(function) else call)


def _deferred(run: Run, decision: Decision, result: Any) -> Any:
    """A generator's or a coroutine's body has yet to run, so its outcome is recorded later."""
    if inspect.isgenerator(result):
        return _generated(run, decision, result)
    if inspect.isasyncgen(result):
        return _generated_async(run, decision, result)
    return _awaited(run, decision, result) if inspect.iscoroutine(result) else None


async def _awaited(run: Run, decision: Decision, body: Awaitable[Any]) -> Any:
    import asyncio

    with recording_failure(run, decision):  # not in a thread: this task may be being cancelled
        result = await body
    later = _deferred(run, decision, result)
    return later or await asyncio.to_thread(finished, run, decision, result)


def _generated(
    run: Run, decision: Decision, body: Generator[Any, Any, Any]
) -> Generator[Any, Any, Any]:
    with recording_failure(run, decision):
        result = list(body) if decision.filters_result else (yield from body)
    result = finished(run, decision, result)
    return (yield from result) if decision.filters_result else result


async def _generated_async(
    run: Run, decision: Decision, body: AsyncGenerator[Any, Any]
) -> AsyncGenerator[Any, Any]:
    import asyncio

    with recording_failure(run, decision), suppress(StopAsyncIteration):
        async with aclosing(body):
            held = [item async for item in body] if decision.filters_result else []
            item = await anext(body)
            while True:
                try:
                    sent = yield item
                except Exception as error:
                    item = await body.athrow(error)
                else:
                    item = await body.asend(sent)
    for item in await asyncio.to_thread(finished, run, decision, held):
        yield item


def _checked_arguments(bound: inspect.BoundArguments, unchecked: frozenset[str]) -> dict[str, Any]:
    """Swaps in private copies, which nobody can change between the check and the call."""
    checked: dict[str, Any] = {}
    for name, value in bound.arguments.items():
        if name in unchecked:
            continue
        try:
            value = bound.arguments[name] = copy.deepcopy(value)
        except Exception:
            value = object()  # the gate refuses it, and records that it did
        if bound.signature.parameters[name].kind is not inspect.Parameter.VAR_KEYWORD:
            checked[name] = value
        elif isinstance(value, dict) and not value.keys() & checked.keys():
            checked |= value
        else:
            checked[name] = object()  # a keyword must not stand in for a positional argument
    return checked


def required_run(run: Run | None, name: str) -> Run:
    if run:
        return run
    message = (
        "Sayso refused this call: no run is active here. Call it inside `with gate.start(...)`, "
        "or in another thread inside `with run.active()`."
    )
    checks = [{"step": "delegation", "ok": False, "detail": "no run is active"}]
    raise Denied(
        Decision(Verdict.DENY, Reason.OUT_OF_SCOPE, summary=name, checks=checks, message=message)
    )


def _allowed(decision: Decision) -> Decision:
    if not decision.allowed:
        raise Denied(decision)
    return decision


@contextmanager
def recording_failure(run: Run, decision: Decision) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        run.finish(decision, error)
        raise


def finished(run: Run, decision: Decision, result: Any) -> Any:
    """Raises Denied if the result must be withheld."""
    run.finish(decision)
    return run.filter(decision, result)
