"""Runs a policy's tests through the real gate, on a store that is thrown away."""

import os
import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Annotated, Any

from msgspec import UNSET, Meta, Struct
from msgspec.structs import replace

from sayso.base.clock import moment
from sayso.base.documents import Document
from sayso.base.errors import InputError
from sayso.base.places import POLICY_NAME, find_policy, nearest_policy
from sayso.base.shapes import error_at, fit
from sayso.base.spelling import choices, close_to
from sayso.base.terms import Mode, Reason, Risk, Tier, Verdict
from sayso.core.call import Call
from sayso.core.case import Case
from sayso.core.decide import decide
from sayso.core.decision import Decision
from sayso.gate.admin.relationships import checked, store_rows
from sayso.gate.analysis.policy_test_steps import Earlier, compare_filtered, spend_earlier
from sayso.gate.backend import RunSpec
from sayso.gate.engine.facts import gather
from sayso.gate.engine.runs import start_run
from sayso.gate.project import Project
from sayso.policy.compiled import Policy
from sayso.relations.fga_tests import Outcome
from sayso.relations.files import read_relationships, relationships_from

_ACCIDENTS = {Reason.ERROR: "an error", Reason.UNMAPPED_TOOL: "a tool name that the policy lacks"}
_ABOUT_A_NAME = re.compile(r"properties are not allowed|is a required property")


class _Test(Struct, forbid_unknown_fields=True):
    tool: str
    expect: Verdict
    name: str = ""
    args: Any = {}
    user: str | None = None
    agent: str | None = None
    reason: Reason | None = None
    risk: Risk | None = None
    tier: Tier | None = None
    mode: Mode | None = None
    scope: list[str] | None = None
    context: dict[str, Any] = {}
    now: str | None = None
    after: list[Earlier] = []
    result: Any = UNSET
    filtered: Any = UNSET


class _File(Struct, forbid_unknown_fields=True):
    tests: Annotated[list[_Test], Meta(min_length=1)]
    policy: str | None = None
    relationships: str | list[Any] = []
    user: str | None = None
    agent: str | None = None


def run_policy_tests(document: Document, policy: str | None) -> list[Outcome]:
    """The file's own `policy` comes first, then the one given, then the nearest to the file."""
    spec = fit(document, _File)
    folder = os.path.dirname(os.path.abspath(document.file))
    named = spec.policy and os.path.join(folder, spec.policy)
    path = named or policy or os.environ.get("SAYSO_POLICY") or nearest_policy(folder)
    if isinstance(spec.relationships, str):
        file = os.path.join(folder, spec.relationships)
        rows = read_relationships(file)
    else:
        file = document.file
        rows = relationships_from(spec.relationships, document, ("relationships",))
    moments, started = {}, time.time()
    for position, test in enumerate(spec.tests):
        with _pointing_at(document, position):
            moments[position] = moment(test.now, started) if test.now else started
    outcomes = {}
    with _scratch_project(find_policy(path or os.path.join(folder, POLICY_NAME))) as project:
        # A project's time never runs backwards, so the tests are taken from earliest to latest.
        now = min(moments.values())
        project.clock = lambda: now
        store_rows(project, checked(project, rows, file), "test", "test")
        for position in sorted(moments, key=moments.__getitem__):
            now, line = moments[position], document.line(["tests", position])
            with _pointing_at(document, position):
                outcomes[position] = _outcome(project, spec, spec.tests[position], line)
    return [outcomes[position] for position in moments]


@contextmanager
def _pointing_at(document: Document, position: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise error_at(document, ("tests", position), error.cause, error.fix) from None


@contextmanager
def _scratch_project(policy: str) -> Iterator[Project]:
    with tempfile.TemporaryDirectory() as home:
        project = Project.open(policy, home)
        project.makes_lookups = False
        with closing(project.store):
            yield project


def _outcome(project: Project, spec: _File, test: _Test, line: int) -> Outcome:
    user, agent = test.user or spec.user, test.agent or spec.agent
    if not (user and agent):
        raise InputError("this test has no `user` or `agent`", "give them here, or at the top")
    if (test.result is UNSET) != (test.filtered is UNSET):
        raise InputError("`result` and `filtered` go together", "give both, or neither")
    if test.result is not UNSET and test.expect is Verdict.DENY:
        raise InputError("a call that is denied has no result", "remove `result` and `filtered`")
    scope = None if test.scope is None else tuple(test.scope)
    start = RunSpec(
        user=user, agent=agent, scope=scope, context=test.context, cwd=project.folder, stored=False
    )
    own = start_run(project, start, None)

    def decided(call: Earlier, now: float) -> Case:
        who = replace(start, user=call.user or user, agent=call.agent or agent)
        policy, run, facts = gather(project, own if who == start else start_run(project, who, None))
        facts.now, args = now, test.args if call.args is None else call.args
        made = Call(call.tool or test.tool, args, project.folder, test.mode)
        return decide(policy, run, made, facts, dry_run=True)

    unspent = spend_earlier(project, test.after, decided)
    case = decided(Earlier(), project.clock())
    decision = case.decision
    expected = {"verdict": test.expect, "reason": test.reason, "risk": test.risk, "tier": test.tier}
    wrong = [
        f"expected the {field} {wanted}, got {getattr(decision, field)}"
        for field, wanted in expected.items()
        if wanted is not None and wanted != getattr(decision, field)
    ]
    # A denial can be an accident, so these pass only if they were meant.
    unexplained = not wrong and test.reason is None and decision.verdict is Verdict.DENY
    if unexplained and (accident := _accident(project.policy(), agent, test.args, decision)):
        wrong = [f"it was denied by {accident}; add `reason: {decision.reason}` if that is meant"]
    cause = decision.checks[-1].get("detail", decision.reason)
    detail = unspent or (f"{'; '.join(wrong)} ({cause})" if wrong else "")
    if not detail and test.result is not UNSET:
        detail = compare_filtered(case, test.result, test.filtered)
    return Outcome(test.name or decision.summary, "failed" if detail else "passed", detail, line)


def _accident(policy: Policy, agent: str, args: Any, decision: Decision) -> str | None:
    if policy.agent(agent) is None:
        return f"an agent name that the policy lacks ({choices(agent, policy.agents)})"
    if decision.reason in _ACCIDENTS:
        return _ACCIDENTS[decision.reason]
    detail = str(decision.checks[-1].get("detail"))
    if decision.reason is Reason.INVALID_ARGUMENTS and _ABOUT_A_NAME.search(detail):
        return "a missing or unknown argument"
    operation = policy.operations.get(decision.operation or "")
    if operation is None or not isinstance(args, dict):
        return None
    sources = operation.target_paths
    sources += [each.source for each in operation.files if not each.optional]
    sources += filter(None, (operation.command, operation.url))
    sources += [operation.sql.source] if operation.sql else []
    if decision.reason is Reason.NO_TARGET:
        absent = (each.text for each in sources if each.is_absent(args))
        return next((f"the lack of the argument `{name}`" for name in absent), None)
    # With an open `input`, a misspelt argument is one that a condition misses.
    conditions = [condition for _, condition in operation.conditions]
    conditions += (each for denial in policy.denials for each in denial.matcher.conditions)
    read = {
        path[1] for each in conditions for path in each.reads if path[:1] == ("args",) and path[1:]
    }
    for name in args.keys() - read - {each.argument for each in sources} - operation.listed:
        if hint := close_to(name, read - args.keys()):
            return f"the argument `{name}`, which no condition reads ({hint})"
    return None
