"""Holds a rule that did not come from a question to the same predicate as one that did."""

import shlex
from collections.abc import Iterator
from typing import Any

from sayso.base.errors import InputError
from sayso.base.reading import parse_json
from sayso.base.secrets import holds_secret
from sayso.base.terms import Access, Effect, Reason, Risk, Verdict
from sayso.core.call import Call, RunState
from sayso.core.case import Case, Refusal
from sayso.core.decision import Decision, Raised
from sayso.core.guard import guard_objection
from sayso.core.matching import matched_targets
from sayso.core.parts import Part
from sayso.core.remember import may_be_rule
from sayso.core.rules import command_words
from sayso.core.splitting import parts_of
from sayso.gate.engine.facts import StoredFacts
from sayso.gate.project import Project
from sayso.policy.compiled import FileArgument, Operation, Policy
from sayso.policy.matchers import FILE_OPERATIONS
from sayso.policy.patterns import ArgumentPath

_BY_BRANCH = (Effect.PROTECTED_BRANCH, Effect.SHARED_BRANCH)


def rule_objection(project: Project, operation_name: str, match: str) -> str | None:
    """Why the gate would ignore this rule for the very call that it spells out."""
    if holds_secret(match):
        return "it holds a secret"
    objection = _objection_to_call(project, operation_name, match)
    if objection or operation_name != "shell.execute" or not match.endswith("*"):
        return objection
    # `rm` alone deletes nothing, yet `rm *` would cover no call. `npm *` would cover many.
    in_use = _objection_to_call(project, operation_name, f"{match[:-1]} example")
    return in_use if in_use and Risk.DESTRUCTIVE in in_use else None


def _objection_to_call(project: Project, operation_name: str, match: str) -> str | None:
    policy = project.policy()
    run = RunState("", "", "", project.folder, 0)
    facts = StoredFacts(project, policy, run, machine=project.machine_for_rules())
    decision = Decision(Verdict.DENY, Reason.ERROR)
    case = Case(policy, run, Call(operation_name, {}, project.folder), facts, decision, True)
    try:
        case.operation, case.args = _spelled_call(policy, operation_name, match)
        case.parts = parts_of(case)
    except (Refusal, ValueError, InputError) as problem:
        return str(problem.args[-1])
    for part in case.parts:
        part.exceptions = tuple(_certain_exceptions(case, part))
    objection = next(filter(None, (_objection(case, part) for part in case.parts)), None)
    exact_only = any(part.command and None in part.command.unstarred for part in case.parts)
    if not objection and exact_only and match.rstrip().endswith("*"):
        return "it is asked about in every mode, so its rule is the whole command, with no star"
    return objection


def _spelled_call(policy: Policy, name: str, match: str) -> tuple[Operation, dict[str, Any]]:
    if name in FILE_OPERATIONS:
        file = FileArgument(ArgumentPath("path"), Access(name.partition(".")[2]), False)
        return Operation(name, files=(file,), remember="arguments"), {"path": match}
    operation = policy.operations.get(name)
    if operation is None:
        raise ValueError(f"the policy has no operation `{name}`")
    if operation.files:
        raise ValueError(f"`{name}` is remembered by its files, as filesystem.read or .write")
    if operation.command:
        return operation, _nested(operation.command, shlex.join(command_words(match)[0]))
    if operation.url:
        return operation, _nested(operation.url, match)
    return operation, parse_json(match) if operation.remember == "arguments" else {}


def _nested(path: ArgumentPath, value: Any) -> Any:
    for step in reversed(path.steps):
        value = [value] if step is None else {step: value}
    return value


def _certain_exceptions(case: Case, part: Part) -> Iterator[Raised]:
    """Not those that hang on a condition or on today's branch: the rule serves at other times."""
    part.tags = tuple(tag for tag in part.tags if tag.effect not in _BY_BRANCH)
    for kind in case.policy.exceptions.values():
        if kind.matcher and not kind.matcher.conditions:
            for target in matched_targets(kind.matcher, case, part):
                yield Raised(kind.name, target, kind.tier)


def _objection(case: Case, part: Part) -> str | None:
    if part.file and not part.owner and (part.file.use.tree or _is_pattern(case, part.file.path)):
        return "a file rule names one file, never a folder or a glob"
    if case.operation.url and case.operation.url.values(case.args) != part.targets:
        return f"a web rule names an origin, such as {part.targets[0]}"
    if (part.command or part.file) and (guarded := guard_objection(case, part)):
        return guarded
    if may_be_rule(case, part):
        return "no rule covers a command run that way" if _formless(part) else None
    if part.exceptions:
        return f"it is the exception {part.exceptions[0].kind}, which never becomes a rule"
    if case.operation.approvers:
        return "the policy names who approves each such call"
    if case.operation.remember == "never":
        return "the policy says `remember: never`"
    return f"its risk is {part.risk}, and such a call never becomes a rule"


def _is_pattern(case: Case, path: str) -> bool:
    return "*" in path and not case.facts.machine.exists(path)


def _formless(part: Part) -> bool:
    return part.command is not None and not part.command.forms
