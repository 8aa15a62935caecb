"""An operation's `sql`: the argument that holds a statement, and who may use which table."""

from __future__ import annotations

import re
from functools import lru_cache
from importlib.util import find_spec
from typing import TYPE_CHECKING

from sayso.base.errors import InputError
from sayso.base.spelling import choices
from sayso.policy.company_data import Sql, SqlSpec
from sayso.policy.patterns import ArgumentPath
from sayso.sql.dialects import column_of, name_of, table_of

if TYPE_CHECKING:
    from sayso.policy.context import Context
    from sayso.sql.analysis import Analyser
    from sayso.sql.schema import Schema


def compile_sql(context: Context, operation: str, spec: SqlSpec, source: ArgumentPath) -> Sql:
    here = ("operations", operation, "sql")
    with context.at(*here):
        _check_other_keys(context, operation, spec)
        if find_spec("sqlglot") is None:
            raise InputError("`sql` needs an extra", "in Sayso's clone, pip install '.[sql]'")
    for key, relation in (("read", spec.read), ("write", spec.write or spec.read)):
        with context.at(*here, key):
            context.check_relation(spec.type, relation)
    functions = frozenset(context.read_each(spec.functions, _function, *here, "functions"))
    with context.at(*here, "schema"):
        if not (files := context.attached(f"sql {operation}")):
            raise InputError("the schema was not read", "`sql` belongs in a project's own policy")
        analyser = _analyser(*files[0], spec.dialect, functions)
    columns: dict[tuple[str, str], str] = {}
    for name, relation in spec.columns.items():
        with context.at(*here, "columns", name):
            context.check_relation(spec.type, relation)
            if columns.setdefault(_column(analyser, name), relation) != relation:
                raise InputError(f"the column `{name}` is listed twice", "keep one entry")
    return Sql(source, analyser, spec.type, spec.read, spec.write, columns)


def _check_other_keys(context: Context, operation: str, spec: SqlSpec) -> None:
    around = context.spec.operations[operation]
    if around.results is not None:
        raise InputError(
            "`sql` cannot go with `results`, since a statement can give any row any id",
            "remove `results`, and let the database's row security choose the rows",
        )
    if around.files or around.command or around.url:
        fix = "give each its own operation"
        raise InputError("`sql` cannot go with `files`, `command` or `url`", fix)
    if around.remember == "targets":
        fix = "remove `remember`, so that a rule is for one statement"
        raise InputError("a rule for a table would cover every statement on it", fix)
    if around.risk == "read" and spec.write:
        fix = "remove `risk`, and each statement gives its own"
        raise InputError("an operation of `risk: read` cannot have `sql.write`", fix)


def _function(name: str) -> list[str]:
    if not re.fullmatch(r"\w+", name):
        raise InputError(f"`{name}` is not a function's bare name", "write it like fiscal_year")
    return [name.lower()]


@lru_cache(maxsize=16)
def _analyser(file: str, text: str, dialect: str, functions: frozenset[str]) -> Analyser:
    """Kept, since several operations share a schema, and it outlasts edits to the policy."""
    from sayso.sql.analysis import Analyser
    from sayso.sql.schema import Schema

    return Analyser(Schema(text, dialect, file), functions)


def _column(analyser: Analyser, text: str) -> tuple[str, str]:
    written, _, name = text.rpartition(".")
    if not written:
        raise InputError(f"`{text}` does not say which table", "write it like staff.salary")
    schema = analyser.schema
    table = _table(schema, written)
    known = analyser.columns_of(table)
    for quoted in (True, False):
        if (column := column_of(schema.dialect, name, quoted)) in known:
            return table, column
    raise InputError(f"the schema has no column `{name}` in `{table}`", choices(name, known))


def _table(schema: Schema, text: str) -> str:
    for quoted in (True, False):
        names = [name_of(schema.dialect, each, quoted) for each in text.split(".")]
        if (table := table_of(schema.dialect, names)) in schema.tables:
            return table
    raise InputError(f"the schema has no table `{text}`", choices(text, schema.tables))
