"""Checks and compiles one operation."""

from collections.abc import Sequence

from sayso.base.errors import InputError
from sayso.base.typography import check_as_typed
from sayso.policy.company_data import Sql
from sayso.policy.compiled import FileArgument, Operation, Role, Target
from sayso.policy.condition_slips import asks_if_present, check_arguments, check_targets
from sayso.policy.context import Context
from sayso.policy.inputs import compile_input
from sayso.policy.joined import JoinedId, is_joined
from sayso.policy.patterns import ArgumentPath
from sayso.policy.results import compile_results
from sayso.policy.schema_slips import check_listed, slips
from sayso.policy.spec import OperationSpec, TargetSpec


def compile_operation(context: Context, name: str, roles: list[Role]) -> Operation:
    spec = context.spec.operations[name]
    here = ("operations", name)

    def argument(text: str, *place: str | int) -> ArgumentPath:
        with context.at(*here, *place):
            check_as_typed(text)
            if is_joined(text):
                raise InputError("only a target joins arguments", "name one argument, without `{}`")
            path = ArgumentPath(text)
            check_listed(path, spec.input)
            return path

    def target(listed: TargetSpec, *place: str | int) -> Target:
        with context.at(*here, *place, "relation"):
            context.check_relation(listed.type, listed.relation)
        if not is_joined(listed.source):
            return Target(argument(listed.source, *place, "from"), listed.type, listed.relation)
        with context.at(*here, *place, "from"):
            check_as_typed(listed.source)
            joined = JoinedId(listed.source)
            for path in joined.paths:
                check_listed(path, spec.input)
        return Target(joined, listed.type, listed.relation)

    with context.at(*here):
        _check_points_at_something(name, spec)
    input_problem = None
    if spec.input is not None:
        for place, slip in slips(spec.input):
            with context.at(*here, "input", *place):
                raise slip
        with context.at(*here, "input"):
            input_problem = compile_input(spec.input)
    if isinstance(spec.target, list):
        targets = tuple(target(each, "target", at) for at, each in enumerate(spec.target))
    else:
        targets = (target(spec.target, "target"),) if isinstance(spec.target, TargetSpec) else ()
    files = tuple(
        FileArgument(argument(each.source, "files", at), each.access, each.optional)
        for at, each in enumerate(spec.files or ())
    )
    redact = tuple(argument(text, "redact", at) for at, text in enumerate(spec.redact))
    with context.at(*here, "when"):
        conditions = context.when(spec.when)
        for entry, condition in conditions:
            # One named condition may serve several operations, and test which arguments it has.
            shared = entry in context.conditions and asks_if_present(condition)
            users = (
                [op for op in context.spec.operations.values() if entry in _listed(op.when)]
                if shared
                else [spec]
            )
            check_arguments(condition, [each.input for each in users])
    sql = None
    if spec.sql:
        from sayso.policy.sql import compile_sql

        sql = compile_sql(context, name, spec.sql, argument(spec.sql.source, "sql", "from"))
    named: Sequence[Target | Sql] = (*targets, sql) if sql else targets
    with context.at(*here, "approvers"):
        approvers = context.approvers(spec.approvers, (each.type for each in named))
        if approvers and approvers.relation:
            _check_approver_relation(context, approvers.relation, named)
    results = (
        None if spec.results is None else compile_results(context, name, spec.results, targets)
    )
    sources = [each.source for each in files]
    for each in targets:
        sources += each.source.paths if isinstance(each.source, JoinedId) else [each.source]
    shown_already = [path.argument for path in sources if len(path.steps) == 1]
    operation = Operation(
        name=name,
        permission=spec.permission,
        roles=tuple(role for role in roles if spec.permission in role.permissions),
        risk=spec.risk,
        input_problem=input_problem,
        listed=frozenset((spec.input or {}).get("properties") or ()),
        targets=targets,
        files=files,
        command=argument(spec.command, "command") if spec.command else None,
        url=argument(spec.url, "url") if spec.url else None,
        sql=sql,
        conditions=conditions,
        remember=spec.remember,
        redact=redact,
        approvers=approvers,
        results=results,
        unsummarised=frozenset([*shown_already, *(path.argument for path in redact)]),
    )
    with context.at(*here, "when"):
        for _, condition in conditions:
            check_targets(condition, [operation])
    return operation


def _listed(when: list[str] | str) -> list[str]:
    return [when] if isinstance(when, str) else when


def _check_points_at_something(name: str, spec: OperationSpec) -> None:
    if not (spec.target or spec.files or spec.command or spec.url or spec.sql):
        raise InputError(
            f"the operation `{name}` has neither `target` nor `files`",
            "say which argument names the data, or write `target: none` if none does",
        )


def _check_approver_relation(
    context: Context, relation: str, targets: Sequence[Target | Sql]
) -> None:
    if not targets:
        raise InputError("`approvers.relation` needs a target", "name a `role` instead")
    for target in targets:
        context.check_relation(target.type, relation)
