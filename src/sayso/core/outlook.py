"""What a run could do, before any arguments are known."""

from sayso.base.terms import Access, Mode, Risk
from sayso.core.access import first_role, scope_gap
from sayso.core.case import Case
from sayso.core.modes import mode_of
from sayso.policy.compiled import Matcher, Operation


def could_use(case: Case) -> bool:
    """False only if every call of this tool would be refused. It permits nothing."""
    policy, run, call = case.policy, case.run, case.call
    found = policy.operations_for(call.kind, call.tool)
    if not found and policy.asks_about_unmapped and call.kind == "tool":
        found = [Operation(call.tool)]
    if len(found) != 1 or not run.live(case.facts.now):
        return False
    operation = found[0]
    return (
        (operation.permission is None or bool(first_role(operation.roles, run, case.facts)))
        and scope_gap(policy, run, operation.permission) is None
        and not any(_always_fits(denial.matcher, operation) for denial in policy.denials)
        and (mode_of(case) is not Mode.READ_ONLY or _may_only_read(operation))
    )


def _always_fits(matcher: Matcher, operation: Operation) -> bool:
    narrowed = matcher.commands or matcher.paths or matcher.effects or matcher.conditions
    return not narrowed and matcher.operations is not None and operation.name in matcher.operations


def _may_only_read(operation: Operation) -> bool:
    if operation.risk is None and not (operation.files or operation.command):
        return False
    reads = all(f.optional or f.access in (Access.READ, Access.LIST) for f in operation.files)
    return reads and operation.risk in (None, Risk.READ)
