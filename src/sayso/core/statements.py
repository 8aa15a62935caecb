"""The tables and columns of a call's SQL, each with the relation that the user needs to it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sayso.base.errors import InputError
from sayso.base.terms import Effect, Reason, Risk
from sayso.base.text import shortened
from sayso.core.access import relation_path, target_name
from sayso.core.case import Case, Refusal
from sayso.core.parts import Part
from sayso.shell.parts import Tag
from sayso.sql.usage import UnfollowedViewError, Usage

if TYPE_CHECKING:
    from sayso.policy.company_data import Sql

# The same words whether or not a table exists.
_NO_ACCESS = "the user may not use its tables in this way, or one of them does not exist"


def check_statement(case: Case, sql: Sql) -> None:
    usage = read_statement(case, sql)
    needed = [(table, sql.relation) for table in sorted(usage.reads)]
    needed += [(table, sql.write or sql.relation) for table in sorted(usage.writes)]
    for table, relation in dict.fromkeys(needed):
        _require(case, sql, table, relation, _NO_ACCESS)
    if usage.writes and sql.write is None:
        raise case.refuse("target", Reason.POLICY_DENIED, "this tool may only read")
    for table, column in sorted(usage.columns & sql.columns.keys()):
        # Named, so that the agent can ask again without it. The user may use the table by now.
        message = f"the user may not use the column `{table}.{column}`, by name or through `*`"
        _require(case, sql, table, sql.columns[table, column], message, column=column)


def read_statement(case: Case, sql: Sql) -> Usage:
    """Puts what it uses in the case, and its tables among the targets."""
    values = sql.source.values(case.args)
    if not all(type(value) is str for value in values):
        raise case.refuse("target", Reason.NO_TARGET, f"`{sql.source.text}` is not SQL")
    try:
        usage = case.statement = sql.analyser.usage(*values)
    except InputError as error:
        raise _unreadable(case, sql, values, error) from None
    case.decision.targets += [f"{sql.type}:{name}" for name in sorted(usage.reads | usage.writes)]
    return usage


def judge_statement(case: Case, sql: Sql, usage: Usage, part: Part) -> None:
    """A risk that the operation states does not pass for that of a wipe."""
    part.risk = case.operation.risk or usage.risk
    if usage.wipes:
        names = sorted(usage.wipes)
        part.risk = Risk.DESTRUCTIVE
        part.tags = tuple(Tag(Effect.DATABASE_DESTROY, f"{sql.type}:{name}") for name in names)
        part.note = f"it drops `{'`, `'.join(names)}`, or deletes or overwrites every row there"
    elif usage.writes:
        verb = "deletes or replaces" if usage.risk is Risk.DESTRUCTIVE else "writes"
        part.note = f"it {verb} rows of `{'`, `'.join(sorted(usage.writes))}`"


def _require(case: Case, sql: Sql, table: str, relation: str, message: str, **more: str) -> None:
    name = target_name(sql.type, table)
    evidence = {"target": name or table, "relation": relation, **more}
    if not name or (path := relation_path(case.run, relation, name, case.facts)) is None:
        raise case.refuse("target", Reason.NOT_RELATED, message, **evidence)
    case.decision.checks.append({"step": "target", "ok": True, **evidence, "path": [*path]})


def _unreadable(case: Case, sql: Sql, texts: list[str], error: InputError) -> Refusal:
    """The cause may tell of a table's columns, so it goes only to one who may use each table."""
    cause = shortened(f"{error.cause}; {error.fix}" if error.fix else error.cause, 500)
    whole = f"{cause}: {error.inner}" if isinstance(error, UnfollowedViewError) else cause
    if all(_may_use(case, sql, table) for table in sql.analyser.tables_named(*texts)):
        reason, message = Reason.INVALID_ARGUMENTS, f"its SQL cannot be checked: {cause}"
    else:
        reason, message = Reason.NOT_RELATED, _NO_ACCESS
    case.refuse("target", reason, f"its SQL cannot be checked: {whole}")
    return Refusal(reason, message)


def _may_use(case: Case, sql: Sql, table: str) -> bool:
    name = table in sql.analyser.schema.tables and target_name(sql.type, table)
    relations = filter(None, (sql.relation, sql.write))
    return bool(name and any(relation_path(case.run, r, name, case.facts) for r in relations))
