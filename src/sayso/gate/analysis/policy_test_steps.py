"""What a policy test does around its call: it spends limits before, and filters a result after."""

import json
from collections.abc import Callable
from typing import Annotated, Any

from msgspec import Meta, Struct

from sayso.base.clock import seconds
from sayso.base.errors import EvaluationError, InputError
from sayso.base.terms import Verdict
from sayso.base.text import shortened
from sayso.core.case import Case
from sayso.core.results import filter_for
from sayso.gate.project import Project

WITHHELD = "withheld"


class Earlier(Struct, forbid_unknown_fields=True):
    """A call that has run already. What it leaves out is as in the test."""

    tool: str | None = None
    args: Any = None
    user: str | None = None
    agent: str | None = None
    times: Annotated[int, Meta(ge=1, le=10_000)] = 1
    ago: str | None = None


def spend_earlier(
    project: Project, calls: list[Earlier], decided: Callable[[Earlier, float], Case]
) -> str:
    """Each test starts with nothing spent. Returns what is wrong, if anything is."""
    store, now = project.store, project.clock()
    timed = [(now - seconds(each.ago) if each.ago else now, each) for each in calls]
    if calls and not project.policy().limits:
        raise InputError("`after` only spends limits, and the policy has none", "remove it")
    with store.write(project.name):
        store.limits.clear(project.name)
        for moment, earlier in sorted(timed, key=lambda pair: pair[0]):
            for _ in range(earlier.times):
                case = decided(earlier, moment)
                if case.decision.verdict is Verdict.DENY:
                    return f"an earlier call was refused: {case.decision.checks[-1]['detail']}"
                for charge in (each for tally in case.tallies for each in tally.charges):
                    store.limits.spend(project.name, charge, moment)
    return ""


def compare_filtered(case: Case, result: Any, expected: Any) -> str:
    """Returns what is wrong, if anything is."""
    if case.operation.results is None:
        return "expected a filtered result, but the operation has no `results`"
    about = {"operation": case.operation.name, "run": case.run.id, "targets": case.decision.targets}
    record = about | {"verdict": Verdict.ALLOW, "args": case.args, "args_complete": True}
    try:
        found = filter_for(case.policy, case.run, record, result, case.facts).result
    except EvaluationError as error:
        return "" if expected == WITHHELD else f"the result was withheld, because {error}"
    if _text(found) == _text(expected):
        return ""
    return (
        f"expected the result {shortened(_text(expected), 500)}, got {shortened(_text(found), 500)}"
    )


def _text(value: Any) -> str:
    return json.dumps(value, sort_keys=True, ensure_ascii=False)
