"""The denials of a policy file hold before anybody has accepted it, since they only tighten."""

from contextlib import suppress
from posixpath import join, normpath

from msgspec.structs import replace

from sayso.base.errors import EvaluationError
from sayso.base.terms import Reason, Verdict
from sayso.base.text import shortened
from sayso.core.access import target_name
from sayso.core.case import Case, Refusal
from sayso.core.decision import Decision
from sayso.core.matching import matched_targets
from sayso.core.parts import Part
from sayso.core.splitting import parts_of
from sayso.policy.compiled import Operation, Policy


def check_unaccepted_denials(case: Case) -> None:
    """The call is split as that file would split it, with its own names for tools and paths."""
    for folder, policy in case.policy.unaccepted:
        meant: list[Operation | None] = [*policy.operations_for(case.call.kind, case.call.tool)]
        foreign = not (meant or policy.asks_about_unmapped)
        for operation in meant or [None]:
            seen = _as_seen_by(policy, folder, operation, case)
            for part in seen.parts:
                if message := _objection(seen, part, foreign):
                    evidence = {"part": part.text, "unaccepted": policy.files[0]}
                    raise case.refuse("denials", Reason.POLICY_DENIED, message, **evidence)


def _as_seen_by(policy: Policy, folder: str, operation: Operation | None, case: Case) -> Case:
    run = replace(case.run, root=normpath(join(case.run.root, folder)))
    decision = Decision(Verdict.DENY, Reason.ERROR)
    seen = Case(policy, run, case.call, case.facts, decision, True, case.operation, case.args)
    seen.parts = case.parts
    if operation:
        seen.operation = operation
        named = (
            target_name(t.type, v) for t in operation.targets for v in t.source.values(case.args)
        )
        decision.targets = [*filter(None, named)]
        with suppress(Refusal):  # arguments that it cannot read are none of its denials
            if operation.sql:
                from sayso.core.statements import read_statement

                read_statement(seen, operation.sql)
            seen.parts = parts_of(seen)
    return seen


def _objection(case: Case, part: Part, foreign: bool) -> str | None:
    policy = case.policy
    if policy.shell_allow is not None and (program := part.unlisted(policy.shell_allow)):
        return f"`{shortened(program, 200)}` is not among the programs that may run"
    for denial in policy.denials:
        try:
            if matched_targets(denial.matcher, case, part):
                return shortened(denial.reason, 500) or "the policy forbids it"
        except EvaluationError:
            # An application's conditions were not written for its developer's coding agent.
            if not foreign:
                raise
    return None
