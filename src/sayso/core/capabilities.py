"""What a run could do, before any arguments are known. Nothing here permits a call."""

from msgspec import Struct

from sayso.base.terms import RISK_ORDER, Access, Effect, Mode, Reason, Risk, Verdict
from sayso.core.access import first_role, relation_path, scope_gap
from sayso.core.case import Case
from sayso.core.modes import mode_of, mode_runs
from sayso.core.parts import Part
from sayso.core.pins import pin_problem
from sayso.policy.compiled import Matcher, Operation

_RISKS = {Access.WRITE: Risk.WRITE, Access.DELETE: Risk.DESTRUCTIVE}


class Capability(Struct):
    """The best that a call of this operation could get."""

    operation: str
    verdict: Verdict = Verdict.DENY
    reason: Reason = Reason.ALLOWED
    role: str | None = None
    role_path: list[str] = []
    relations: list[str] = []
    path: list[str] = []
    depends_on: list[str] = []
    """What only a call's own arguments can settle."""


def could_use(case: Case) -> bool:
    """False only if every call of this tool would be refused."""
    policy, call = case.policy, case.call
    if pin_problem(policy, call):
        return False
    found = policy.operations_for(call.kind, call.tool)
    if not found and policy.asks_about_unmapped and call.kind == "tool":
        found = [Operation(call.tool)]
    return len(found) == 1 and capability(case, found[0]).verdict is not Verdict.DENY


def capability(case: Case, operation: Operation, target: str | None = None) -> Capability:
    found = Capability(operation.name, depends_on=_open_points(case, operation))
    found.reason = _refusal(case, operation, target, found) or Reason.ALLOWED
    if found.reason is Reason.ALLOWED:
        mode, risk = mode_of(case), _least_risk(operation)
        edit = mode is Mode.ACCEPT_EDITS and risk is Risk.WRITE and bool(operation.files)
        runs = edit or mode_runs(mode, Part(operation.name, "", risk, []))
        if runs and not operation.approvers:
            found.verdict = Verdict.ALLOW
        elif mode is Mode.READ_ONLY and not runs:
            found.reason = Reason.MODE_DENIED
        else:
            found.verdict, found.reason = Verdict.ASK, Reason.NEEDS_APPROVAL
    return found


def _refusal(
    case: Case, operation: Operation, target: str | None, found: Capability
) -> Reason | None:
    run, facts = case.run, case.facts
    if operation.permission is not None:
        if (held := first_role(operation.roles, run, facts)) is None:
            return Reason.NO_PERMISSION
        found.role, found.role_path = held[0], list(held[1])
    if not run.live(facts.now):
        return Reason.STOPPED if run.stopped else Reason.RUN_ENDED
    if scope_gap(case.policy, run, operation.permission):
        return Reason.OUT_OF_SCOPE
    for needed in operation.subjects:
        found.relations.append(f"{needed.type}#{needed.relation}")
        if target and target.startswith(f"{needed.type}:"):
            if (path := relation_path(run, needed.relation, target, facts)) is None:
                return Reason.NOT_RELATED
            found.path += path
    denied = any(_always_fits(denial.matcher, operation) for denial in case.policy.denials)
    return Reason.POLICY_DENIED if denied else None


def _always_fits(matcher: Matcher, operation: Operation) -> bool:
    narrowed = matcher.commands or matcher.paths or matcher.effects or matcher.conditions
    if narrowed or matcher.destinations or matcher.operations is None:
        return False
    return operation.name in matcher.operations


def _could_fit(matcher: Matcher | None, operation: Operation) -> bool:
    if matcher is None or (matcher.operations and operation.name not in matcher.operations):
        return False
    if operation.server_tool:
        return not matcher.commands
    if matcher.destinations and not (operation.command or operation.url):
        return False
    writes = any(each.access is Access.WRITE for each in operation.files)
    if writes and not matcher.commands and Effect.ENV_EDIT in matcher.effects:
        return True
    if matcher.commands or matcher.effects:
        return bool(operation.command or (operation.sql and not matcher.commands))
    return not matcher.paths or bool(operation.files or operation.command)


def _open_points(case: Case, operation: Operation) -> list[str]:
    policy = case.policy
    return [
        *(["the command"] if operation.command else ["the paths"] if operation.files else []),
        *(["the statement"] if operation.sql else []),
        *(f"limit {each.name}" for each in policy.limits.get(operation.name, ())),
        *(f"condition {name}" for name, _ in operation.conditions),
        *(
            f"denial: {each.reason}"
            for each in policy.denials
            if _could_fit(each.matcher, operation)
        ),
        *(
            f"exception {k.name}"
            for k in policy.exceptions.values()
            if _could_fit(k.matcher, operation)
        ),
    ]


def _least_risk(operation: Operation) -> Risk:
    if not (operation.files or operation.command or operation.sql):
        return operation.risk or Risk.UNKNOWN
    required = [f for f in operation.files if not f.optional] or operation.files[:1]
    risks = [_RISKS.get(file.access, Risk.READ) for file in required]
    return max([operation.risk or Risk.READ, *risks], key=RISK_ORDER)
