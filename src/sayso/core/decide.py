"""The one path that every call takes. It does no I/O of its own."""

from contextlib import suppress
from operator import attrgetter

from sayso.base.addresses import UNTOLD
from sayso.base.errors import InputError
from sayso.base.terms import RISK_ORDER, Reason, Verdict
from sayso.base.text import shortened
from sayso.core.access import first_role, relation_path, scope_gap, target_name
from sayso.core.approval import check_approval
from sayso.core.arguments import plain_arguments
from sayso.core.call import Call, RunState
from sayso.core.case import Case, Refusal
from sayso.core.decision import Decision
from sayso.core.facts import Facts
from sayso.core.guard import guard_objection
from sayso.core.levels import choose_level
from sayso.core.limits import check_limits
from sayso.core.matching import matched_targets
from sayso.core.modes import check_mode
from sayso.core.pins import pin_problem
from sayso.core.splitting import parts_of
from sayso.core.summary import summarise
from sayso.core.unaccepted import check_unaccepted_denials
from sayso.policy.compiled import Operation, Policy

MAX_TARGETS = 10_000

_DENY, _ERROR, _NOT_RELATED = Verdict.DENY, Reason.ERROR, Reason.NOT_RELATED
_risk_of = attrgetter("risk")


def decide(policy: Policy, run: RunState, call: Call, facts: Facts, *, dry_run: bool) -> Case:
    # The decision starts as a denial, and only the last step can change that.
    decision = Decision(_DENY, _ERROR)
    case = Case(policy, run, call, facts, decision, dry_run)
    try:
        _check_operation(case)
        if policy.pins is not None:
            _check_pin(case)
        _check_input(case)
        _check_permission(case)
        _check_delegation(case)
        _check_targets(case)
        _check_conditions(case)
        if policy.unaccepted:
            check_unaccepted_denials(case)
        _check_denials(case)
        mode = check_mode(case)
        if policy.sandbox:
            choose_level(case)
        if policy.limits:
            check_limits(case)
        check_approval(case, mode)
    except Refusal as refusal:
        decision.reason, why = refusal.args
        decision.message = f"Sayso refused this call: {why}."
    except Exception as error:
        decision.verdict, decision.reason, decision.approval = Verdict.DENY, Reason.ERROR, None
        detail = shortened(str(error) or type(error).__name__, 500)
        decision.checks.append({"step": "error", "ok": False, "detail": detail})
        decision.message = "Sayso refused this call: it could not be checked."
    if facts.looked_up:
        steps = [check["step"] for check in decision.checks]
        place = steps.index("target") if "target" in steps else -1
        decision.checks[place:place] = facts.looked_up.evidence()
    decision.summary = summarise(case)
    return case


def _check_operation(case: Case) -> None:
    call, policy, decision = case.call, case.policy, case.decision
    found = policy.operations_for(call.kind, call.tool)
    if len(found) == 1:
        case.operation = operation = found[0]
        decision.operation = operation.name
        if operation.results is not None:
            decision.filters_result = True
        decision.checks.append({"step": "operation", "ok": True})
    elif not found and policy.asks_about_unmapped and call.kind == "tool":
        case.operation = Operation(call.tool)
        decision.checks.append({"step": "operation", "ok": True, "unmapped": True})
    else:
        problem = "could mean several operations" if found else "is not in the policy"
        message = f"the {call.kind} `{shortened(call.tool, 200)}` {problem}"
        with suppress(InputError):  # for the record, which a later policy may judge again
            case.args = plain_arguments(call.args)
        raise case.refuse("operation", Reason.UNMAPPED_TOOL, message)


def _check_pin(case: Case) -> None:
    if problem := pin_problem(case.policy, case.call):
        with suppress(InputError):
            case.args = plain_arguments(case.call.args)
        message = f"{problem}. Tell the user, who can review it with `sayso pin`"
        raise case.refuse("pin", Reason.TOOL_CHANGED, message)


def _check_input(case: Case) -> None:
    call, check = case.call, case.operation.input_problem
    given = case.policy.resource_arguments(call.tool) if call.kind == "resource" else call.args
    try:
        case.args = plain_arguments(given)
    except InputError as error:
        raise case.refuse("input", Reason.INVALID_ARGUMENTS, error.cause) from None
    if check and (problem := check(case.args)):
        raise case.refuse("input", Reason.INVALID_ARGUMENTS, f"its arguments do not fit: {problem}")
    case.decision.checks.append({"step": "input", "ok": True})


def _check_permission(case: Case) -> None:
    permission = case.operation.permission
    if permission is None:
        return
    held = first_role(case.operation.roles, case.run, case.facts)
    if held is None:
        message = f"the user does not have the permission `{permission}`"
        raise case.refuse("permission", Reason.NO_PERMISSION, message, permission=permission)
    role, path = held
    evidence = {"step": "permission", "ok": True, "permission": permission, "role": role}
    case.decision.checks.append(evidence | {"path": list(path)} if path else evidence)


def _check_delegation(case: Case) -> None:
    run = case.run
    if run.stopped:
        message = "the run was stopped. Do no more, and tell the user"
        raise case.refuse("delegation", Reason.STOPPED, message)
    if not run.live(case.facts.now):
        message = "the run has ended" if run.ended else "the run has expired"
        raise case.refuse("delegation", Reason.RUN_ENDED, message)
    if gap := scope_gap(case.policy, run, case.operation.permission):
        raise case.refuse("delegation", Reason.OUT_OF_SCOPE, gap)
    case.decision.checks.append({"step": "delegation", "ok": True})


def _check_targets(case: Case) -> None:
    decision, wanted = case.decision, _named_targets(case)
    if looked_up := case.facts.looked_up:
        looked_up.expect(decision.targets)
    for name, relation in wanted:
        path = relation_path(case.run, relation, name, case.facts)
        if path is None:
            # The same words whether or not the target exists.
            message = "the user has no access to what it names"
            raise case.refuse("target", _NOT_RELATED, message, target=name, relation=relation)
        decision.checks.append(
            {"step": "target", "ok": True, "target": name, "relation": relation, "path": [*path]}
        )
    if sql := case.operation.sql:
        from sayso.core.statements import check_statement

        check_statement(case, sql)
    if looked_up:
        looked_up.confirm()
    parts = case.parts = parts_of(case)
    decision.risk = parts[0].risk if len(parts) == 1 else max(map(_risk_of, parts), key=RISK_ORDER)


def _named_targets(case: Case) -> dict[tuple[str, str], None]:
    """Each target with the relation that it needs, once, in order."""
    names: dict[str, None] = {}
    wanted: dict[tuple[str, str], None] = {}
    for target in case.operation.targets:
        for value in target.source.values(case.args):
            if (name := target_name(target.type, value)) is None:
                message = f"`{target.source.text}` does not hold the id of any {target.type}"
                raise case.refuse("target", Reason.NO_TARGET, message)
            names[name] = wanted[name, target.relation] = None
        if len(names) > MAX_TARGETS:
            message = f"it names more than {MAX_TARGETS:,} targets"
            raise case.refuse("target", Reason.INVALID_ARGUMENTS, message)
    case.decision.targets = [*names]
    return wanted


def _check_conditions(case: Case) -> None:
    for name, condition in case.operation.conditions:
        for target in case.decision.targets or [""]:
            for agent in case.run.agents:
                if not case.holds(condition, target, agent):
                    message = f"the condition `{name}` does not hold"
                    evidence = {"condition": name, "target": target}
                    raise case.refuse("conditions", Reason.CONDITION_FAILED, message, **evidence)
        case.decision.checks.append({"step": "conditions", "ok": True, "condition": name})


def _check_denials(case: Case) -> None:
    policy = case.policy
    for part in case.parts:
        if part.command or part.file:
            if objection := guard_objection(case, part):
                raise case.refuse("denials", Reason.POLICY_DENIED, objection, part=part.text)
            if policy.shell_allow is not None and (program := part.unlisted(policy.shell_allow)):
                message = f"`{shortened(program, 200)}` is not among the programs that may run"
                raise case.refuse("denials", Reason.POLICY_DENIED, message, part=part.text)
        for denial in policy.denials:
            if matched_targets(denial.matcher, case, part):
                message = denial.reason
                if denial.matcher.destinations and UNTOLD in case.decision.destinations:
                    message += " (an address that is not written out could be such a place)"
                raise case.refuse("denials", Reason.POLICY_DENIED, message, part=part.text)
    case.decision.checks.append({"step": "denials", "ok": True})
