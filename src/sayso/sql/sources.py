"""What each query in a statement selects from, and the column names that each source offers."""

from collections.abc import Callable, Iterator
from typing import Any

from msgspec import Struct
from sqlglot import exp

from sayso.base.errors import InputError
from sayso.base.text import shortened
from sayso.sql.dialects import column_of, name_of, table_of
from sayso.sql.functions import ROW_FUNCTION_COLUMNS
from sayso.sql.schema import Schema

SCOPES = (exp.Select, exp.Insert, exp.Update, exp.Delete)


class Source(Struct, frozen=True):
    alias: str
    node: Any
    table: str | None = None
    """The schema's table or view that it may be."""
    query: Any = None
    """The subquery or the CTE that it may be. A CTE that has a table's name counts as both."""


class Sources:
    def __init__(self, schema: Schema, columns_of: Callable[[str], set[str]]) -> None:
        self._schema = schema
        self._columns_of = columns_of
        self._by_scope: dict[int, list[Source]] = {}
        self._outputs: dict[int, set[str]] = {}

    def name(self, identifier: Any) -> str:
        return name_of(self._schema.dialect, *_spelling(identifier))

    def column(self, identifier: Any) -> str:
        return column_of(self._schema.dialect, *_spelling(identifier))

    def table(self, node: exp.Table) -> str:
        return table_of(self._schema.dialect, list(map(self.name, node.parts)))

    def tables_in(self, tree: Any) -> Iterator[str]:
        for node in tree.find_all(exp.Table):
            is_name = all(isinstance(each, exp.Identifier) for each in node.parts)
            if is_name and (self.table(node) in self._schema.tables or not self._cte(node)):
                yield self.table(node)

    def of(self, scope: Any) -> list[Source]:
        if id(scope) not in self._by_scope:
            found = self._by_scope[id(scope)] = list(map(self._source, _items(scope)))
            if isinstance(scope, exp.Insert) and scope.args.get("conflict"):
                found.append(Source("excluded", found[0].node, found[0].table))
        return self._by_scope[id(scope)]

    def offered(self, source: Source) -> set[str]:
        if renamed := self.renamed(source.node):
            return renamed
        if source.query is not None:
            return self.renamed(source.query) or self.outputs(source.query)
        if source.table:
            return self._columns_of(source.table)
        return {source.alias, *ROW_FUNCTION_COLUMNS}

    def renamed(self, node: Any) -> set[str]:
        """The names in `AS x (a, b)`."""
        alias = node.args.get("alias")
        listed = alias.columns if alias else ()
        return {self.column(c.this if isinstance(c, exp.ColumnDef) else c) for c in listed}

    def outputs(self, query: Any) -> set[str]:
        while isinstance(query, exp.Subquery | exp.CTE | exp.SetOperation | exp.Lateral):
            query = query.this
        if id(query) in self._outputs:
            return self._outputs[id(query)]
        names = self._outputs[id(query)] = set()  # first, since a CTE may select from itself
        if isinstance(query, exp.Values):
            width = len(query.expressions[0].expressions) if query.expressions else 0
            names.update(f"column{number + 1}" for number in range(width))
        elif isinstance(query, SCOPES):
            shown = query if isinstance(query, exp.Select) else query.args.get("returning")
            for item in shown.expressions if shown else ():
                names.update(self._names_of(query, item))
        return names

    def _names_of(self, scope: Any, item: Any) -> Iterator[str]:
        if isinstance(item, exp.Alias):
            yield self.column(item.args["alias"])
        elif isinstance(item, exp.Anonymous):
            yield item.name.lower()  # as PostgreSQL names it
        elif isinstance(item, exp.Column) and not item.is_star:
            yield self.column(item.this)
        elif isinstance(item, exp.Column | exp.Star):
            only = self.name(item.args["table"]) if isinstance(item, exp.Column) else None
            for source in self.of(scope):
                yield from tuple(self.offered(source)) if only in (None, source.alias) else ()

    def _source(self, node: Any) -> Source:
        given = node.args.get("alias")
        alias = self.name(given.this) if given and given.this else ""
        if not isinstance(node, exp.Table) or isinstance(node.this, exp.Func):
            if isinstance(node, exp.Table) and node.args.get("db"):
                raise InputError("a function of another schema cannot be checked")
            inner = node.this if isinstance(node, exp.Table | exp.Lateral) else node
            if isinstance(inner, exp.Func):
                return Source(alias or inner.name.lower(), node)
            return Source(alias, node, query=node)
        name, cte = self.table(node), self._cte(node)
        known = name in self._schema.tables
        if not known and cte is None:
            raise InputError(f"the schema has no table `{shortened(name, 100)}`")
        return Source(alias or self.name(node.this), node, name if known else None, cte)

    def _cte(self, table: exp.Table) -> Any:
        """Only one that is surely in sight, or it could stand in for a table that is not listed."""
        if table.args.get("db") or (table.arg_key == "this" and _is_written(table)):
            return None
        wanted, inner = self.name(table.this), table
        while (outer := inner.parent) is not None:
            visible = []
            if isinstance(outer, exp.With):
                everything = outer.recursive or self._schema.dialect == "sqlite"
                visible = outer.expressions[: None if everything else inner.index]
            elif (clause := outer.args.get("with_")) and clause is not inner:
                visible = clause.expressions
            for cte in visible:
                if self.name(cte.args["alias"].this) == wanted:
                    return cte
            inner = outer  # type: ignore[assignment]
        return None


def joined(node: Any) -> Iterator[Any]:
    """A table or a subquery, and all that is joined to it, through any brackets."""
    inner = node
    while isinstance(inner, exp.Subquery):
        if inner is not node and inner.args.get("joins"):
            break
        inner = inner.this
    if inner is not node and isinstance(inner, exp.Table | exp.Subquery):
        if node.args.get("alias"):
            raise InputError("a join in brackets cannot be given a name", "name each table instead")
        yield from joined(node.this)
    else:
        yield node
    for join in node.args.get("joins") or ():
        yield from joined(join.this)


def _items(scope: Any) -> Iterator[Any]:
    get = scope.args.get
    target = scope.this.this if isinstance(scope.this, exp.Schema) else scope.this
    listed = [target, get("from_") and get("from_").this, *(get("using") or ())]
    for node in filter(None, [*listed, *(join.this for join in get("joins") or ())]):
        yield from joined(node)


def _is_written(table: exp.Table) -> bool:
    return isinstance(table.parent, exp.Insert | exp.Update | exp.Delete | exp.Schema)


def _spelling(identifier: Any) -> tuple[str, bool]:
    if not isinstance(identifier, exp.Identifier):
        raise InputError("something other than a name stands where a name must")
    return identifier.name, identifier.quoted
