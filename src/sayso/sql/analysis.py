"""Works out what statements read and write, or raises InputError where that cannot be told."""

from collections import Counter
from contextlib import suppress
from itertools import zip_longest
from typing import Any

from sqlglot import exp
from sqlglot.tokenizer_core import Token, TokenType

from sayso.base.errors import InputError
from sayso.base.terms import Risk
from sayso.base.text import shortened
from sayso.sql.columns import Columns
from sayso.sql.dialects import column_of
from sayso.sql.functions import PURE_FUNCTIONS
from sayso.sql.parsing import check_length, checked_tokens, parse, unsupported
from sayso.sql.schema import Schema
from sayso.sql.sources import SCOPES, Sources, joined
from sayso.sql.usage import UnfollowedViewError, Usage

_QUERIES = (*SCOPES, exp.SetOperation, exp.Subquery, exp.Values)
_REFUSED = {
    exp.Into: "SELECT INTO",
    exp.Merge: "MERGE",
    exp.Dot: "a name after a bracket, or a function of another schema",
    exp.Pivot: "PIVOT",
    exp.Operator: "OPERATOR()",
    exp.Command: "this statement",
    exp.DDL: "this statement",
}


class Analyser:
    """Safe to share between threads. `functions` are those that the policy vouches for."""

    def __init__(self, schema: Schema, functions: frozenset[str] = frozenset()) -> None:
        self.schema = schema
        self._callable = (PURE_FUNCTIONS - schema.functions) | functions
        self._views: dict[str, tuple[set[str], Usage] | InputError] = {}
        for name, table in schema.tables.items():
            if table.query is not None:
                self._load_view(name)

    def usage(self, *texts: str) -> Usage:
        check_length(texts)
        usage = Usage()
        try:
            for text in texts:
                if not self._analyse(checked_tokens(text, self.schema.dialect), text, usage):
                    raise InputError("it holds no statement")
        except RecursionError:
            raise InputError("the SQL is nested too deeply") from None
        return usage

    def tables_named(self, *texts: str) -> set[str]:
        """Those on which a refusal by `usage` may rest, whether or not the schema has them."""
        names: set[str] = set()
        dialect, sources = self.schema.dialect, Sources(self.schema, self.columns_of)
        with suppress(InputError, RecursionError):
            check_length(texts)
            for text in texts:
                for tree in parse(checked_tokens(text, dialect), text, dialect):
                    names.update(sources.tables_in(tree))
        return names

    def columns_of(self, name: str) -> set[str]:
        table = self.schema.tables[name]
        if table.incomplete:
            raise InputError(f"the schema does not list all the columns of `{name}`")
        return set(table.columns) if table.query is None else self._view(name)[0]

    def _view(self, name: str) -> tuple[set[str], Usage]:
        if isinstance(found := self._load_view(name), InputError):
            raise UnfollowedViewError(name, getattr(found, "inner", found.cause))
        return found

    def _load_view(self, name: str) -> tuple[set[str], Usage] | InputError:
        """A view that cannot be read is refused when it is used, and spoils no other."""
        if name not in self._views:
            self._views[name] = InputError("it selects from itself")
            table, usage = self.schema.tables[name], Usage()
            try:
                outputs = self._analyse(table.query or [], self.schema.text, usage)
                self._views[name] = set(table.columns) or set().union(*outputs), usage
            except InputError as error:
                self._views[name] = error
        return self._views[name]

    def _analyse(self, tokens: list[Token], text: str, usage: Usage) -> list[set[str]]:
        """Returns each statement's output columns."""
        outputs, trees = [], parse(tokens, text, self.schema.dialect)
        for tree in trees:
            sources = Sources(self.schema, self.columns_of)
            if isinstance(tree, exp.Drop | exp.TruncateTable):
                self._wipe(tree, sources, usage)
            elif isinstance(tree, _QUERIES):
                self._query(tree, sources, usage)
            else:
                raise unsupported(tree.name if isinstance(tree, exp.Command) else tree.key)
            outputs.append(sources.outputs(tree))
        self._add_unparsed_names(tokens, trees, usage)
        self._add_implied(usage)
        return outputs

    def _query(self, tree: Any, sources: Sources, usage: Usage) -> None:
        nodes = list(tree.walk())
        for node in nodes:
            self._check_node(node)
        columns = Columns(tree, sources, self.columns_of, self.schema.dialect)
        placed = set()
        for scope in (node for node in nodes if isinstance(node, SCOPES)):
            written = [] if isinstance(scope, exp.Select) else self._change(scope, sources, usage)
            placed |= {id(each.node) for each in sources.of(scope)}
            placed |= set(map(id, scope.args.get("tables") or ()))
            usage.reads |= {
                each.table
                for each in sources.of(scope)
                if each.table and not any(each.node is node for node in written)
            }
        for node in nodes:
            if isinstance(node, exp.Table) and id(node) not in placed:
                raise InputError("a table is named in a place that cannot be checked")
            used = set(columns.used_by(node))
            usage.columns |= used
            usage.reads |= set() if _is_assigned(node) else {table for table, _ in used}

    def _check_node(self, node: Any) -> None:
        if isinstance(node, exp.Anonymous) and not (
            isinstance(node.this, str) and node.this.lower() in self._callable
        ):
            raise InputError(
                f"the function `{shortened(node.name, 100)}` is not known to be harmless"
            )
        if isinstance(node, exp.In) and node.args.get("field"):
            raise InputError("`IN` needs a list or a subquery in brackets")
        if isinstance(node, exp.Dot) and isinstance(node.parent, exp.DataType):
            return  # `::public.stage`, as pg_dump writes a type in a view
        for kind, what in _REFUSED.items():
            if isinstance(node, kind) and not isinstance(node, exp.Insert):
                raise InputError(f"{what} cannot be checked")

    def _change(self, scope: Any, sources: Sources, usage: Usage) -> list[Any]:
        """Returns the nodes of the tables that it only writes."""
        listed = scope.this.expressions if isinstance(scope.this, exp.Schema) else None
        nodes = list(joined(scope.this if listed is None else scope.this.this))
        # MySQL's joined forms can change any of their tables.
        many = len(nodes) > 1 or (self.schema.dialect == "mysql" and scope.args.get("using"))
        targets = [s for s in sources.of(scope) if many or s.node is nodes[0]]
        tables = {each.table for each in targets if each.table}
        if not tables or (many and any(each.query is not None for each in targets)):
            raise InputError("only a table of the schema can be changed")
        usage.writes |= tables
        replaces = str(scope.args.get("alternative")).lower() == "replace"
        deletes = replaces or isinstance(scope, exp.Delete)
        every_row = not isinstance(scope, exp.Insert) and not _is_narrowed(scope)
        usage.raise_to(Risk.DESTRUCTIVE if deletes or every_row else Risk.WRITE)
        usage.wipes |= tables if every_row else set()
        if isinstance(scope, exp.Insert):
            (table,) = tables
            names = set(map(sources.column, listed or ())) or sources.renamed(nodes[0])
            if unknown := names - self.columns_of(table):
                raise InputError(f"the schema has no column `{min(unknown)}` in `{table}`")
            usage.columns |= {(table, name) for name in names or self.columns_of(table)}
        if deletes or not isinstance(scope, exp.Insert) or scope.args.get("conflict"):
            self._cascade(tables, "DELETE" if deletes else "UPDATE", usage)
        return [] if many else nodes

    def _wipe(self, tree: Any, sources: Sources, usage: Usage) -> None:
        get = tree.args.get
        if get("kind") not in (None, "TABLE") or get("is_database"):
            raise unsupported(f"{tree.key} {get('kind') or 'database'}")
        if get("cascade") or str(get("option")).lower() == "cascade":
            raise InputError("CASCADE cannot be checked", "name each table")
        tables = set(map(sources.table, tree.find_all(exp.Table)))
        if unknown := tables - self.schema.tables.keys():
            raise InputError(f"the schema has no table `{shortened(min(unknown), 100)}`")
        usage.writes |= tables
        usage.wipes |= tables
        usage.risk = Risk.DESTRUCTIVE
        self._cascade(tables, "DELETE", usage)

    def _cascade(self, tables: set[str], event: str, usage: Usage) -> None:
        reached, left = set(tables), list(tables)
        while left:
            table = left.pop()
            for on, child in self.schema.tables[table].cascades:
                if child not in reached and (on == event or table not in tables):
                    reached.add(child)
                    left.append(child)
        usage.writes |= reached

    def _add_unparsed_names(self, tokens: list[Token], trees: list[Any], usage: Usage) -> None:
        """A word that the parser took for a keyword may be a column to the database."""
        dialect = self.schema.dialect
        spelled = Counter(
            column_of(dialect, token.text, token.token_type is TokenType.IDENTIFIER)
            for token, following in zip_longest(tokens, tokens[1:])
            if token.token_type is not TokenType.STRING
            and not (following and following.token_type is TokenType.L_PAREN)
        )
        spelled.subtract(
            column_of(dialect, node.name, node.quoted)
            for tree in trees
            for node in tree.find_all(exp.Identifier)
            if isinstance(node.parent, exp.Column | exp.Alias | exp.Table | exp.TableAlias)
        )
        for table in usage.reads | usage.writes:
            if not self.schema.tables[table].incomplete:
                usage.columns |= {(table, n) for n in self.columns_of(table) if spelled[n] > 0}

    def _add_implied(self, usage: Usage) -> None:
        """What lies behind views, partitions and generated columns."""
        for name in usage.reads | usage.writes:
            if self.schema.tables[name].query is not None:
                behind = self._view(name)[1]
                usage.reads |= behind.reads
                usage.writes |= behind.reads if name in usage.writes else set()
                usage.columns |= behind.columns
        for tables in (usage.reads, usage.writes):
            tables |= {whole for name in tables for whole in self._wholes(name)}
        usage.columns |= {(whole, c) for name, c in usage.columns for whole in self._wholes(name)}
        left = list(usage.columns)
        while left:
            table, name = left.pop()
            columns = self.schema.tables[table].columns
            for each in columns.get(name, set()) & columns.keys():
                if (table, each) not in usage.columns:
                    usage.columns.add((table, each))
                    left.append((table, each))

    def _wholes(self, name: str) -> list[str]:
        """The tables whose rows a partition holds."""
        found = [name]
        while (parent := self.schema.tables[found[-1]].parent) and parent not in found:
            found.append(parent)
        return found[1:]


def _is_narrowed(scope: Any) -> bool:
    where = scope.args.get("where")
    return bool(where and _narrows(where.this))


def _narrows(test: Any) -> bool:
    """`1 = 1`, `id = id` and `id = 7 OR true` narrow nothing."""
    test = test.unnest()
    if isinstance(test, exp.And | exp.Or):
        return (any if isinstance(test, exp.And) else all)(map(_narrows, test.flatten()))
    return bool(test.find(exp.Column)) and not (
        isinstance(test, exp.EQ) and test.left == test.right
    )


def _is_assigned(node: Any) -> bool:
    """The left side of a SET."""
    equals = node.parent
    in_set = isinstance(equals, exp.EQ) and isinstance(equals.parent, exp.Update)
    return in_set and node.arg_key == "this" and equals.arg_key == "expressions"
