"""Finds the columns that a statement uses.

A name counts for one table only where it can mean nothing else. Otherwise it counts for every
table in the statement that it could mean, so that no subtlety of scope can hide a column.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from sqlglot import exp

from sayso.base.errors import InputError
from sayso.base.text import shortened
from sayso.sql.sources import SCOPES, Source, Sources

Use = tuple[str, str]
_SEE_EVERY_SOURCE = {"expressions", "where", "group", "having", "order", "returning"}
_ROW_IDS = {"rowid", "oid", "_rowid_", "_rowid"}  # other names for a primary key


class Columns:
    def __init__(
        self, tree: Any, sources: Sources, columns_of: Callable[[str], set[str]], dialect: str
    ) -> None:
        self._sources = sources
        self._columns_of = columns_of
        self._dialect = dialect
        self._all = [each for scope in tree.find_all(*SCOPES) for each in sources.of(scope)]
        self._by_table = {each.table: each for each in self._all}

    def used_by(self, node: Any) -> Iterator[Use]:
        """Through this node alone, not what lies below it."""
        if isinstance(node, exp.Column):
            yield from () if self._is_unit(node) else self._named(node)
        elif isinstance(node, exp.Star) and not isinstance(node.parent, exp.Column):
            if not (isinstance(node.parent, exp.Anonymous) and node.parent.name.lower() == "count"):
                yield from self.whole(self._beside(node))
        elif isinstance(node, exp.Join):
            yield from self._joined_on(node)
        elif isinstance(node, exp.Table) and self._sources.renamed(node):
            own = [each for each in self._all if each.node is node]
            yield from () if isinstance(node.parent, exp.Insert) else self.whole(own)

    def anywhere(self, name: str) -> Iterator[Use]:
        return self._among(list(self._by_table.values()), name)

    def whole(self, sources: list[Source]) -> Iterator[Use]:
        for table in filter(None, (each.table for each in sources)):
            yield from ((table, name) for name in self._columns_of(table))

    def _among(self, sources: list[Source], name: str) -> Iterator[Use]:
        return ((s.table, name) for s in sources if s.table and name in self._columns_of(s.table))

    def _beside(self, node: Any) -> list[Source]:
        return self._sources.of(scope) if (scope := node.find_ancestor(*SCOPES)) else []

    def _is_unit(self, node: exp.Column) -> bool:
        """The keyword in MySQL's `TIMESTAMPDIFF(YEAR, a, b)`."""
        call = node.parent.name.lower() if isinstance(node.parent, exp.Anonymous) else ""
        takes_one = self._dialect == "mysql" and call in ("timestampdiff", "timestampadd")
        return takes_one and node.index == 0

    def _named(self, node: exp.Column) -> Iterator[Use]:
        sources = self._sources
        alias = sources.name(node.args["table"]) if node.args.get("table") else None
        scopes = list(_scopes_around(node))
        near = [[s for s in sources.of(scope) if alias in (None, s.alias)] for scope, _ in scopes]
        seen = [source for each in near for source in each]
        everywhere = [s for s in self._all if alias in (None, s.alias)] if alias else None
        if node.is_star:
            if not seen:
                raise _unknown(node)
            yield from self.whole(everywhere or [])
            return
        name = sources.column(node.this)
        certain = scopes and scopes[0][1] in _SEE_EVERY_SOURCE
        offering = [s for s in near[0] if name in sources.offered(s)] if certain else []
        if any(s.table and s.query is None and not sources.renamed(s.node) for s in offering):
            yield from self._among(offering, name)
            return
        # PostgreSQL takes `row.f` for the call `f(row)`, so no source of that name may lack it.
        test = all if alias else any
        found = offering or (seen and test(name in sources.offered(each) for each in seen))
        rows = [] if alias or self._dialect != "postgres" else self._called(name)
        if not (found or rows or (alias is None and self._is_output(node, name, scopes))):
            raise _unknown(node)
        if name in _ROW_IDS:
            raise _unknown(node)
        yield from self.whole(rows)
        yield from self._among(everywhere, name) if everywhere else self.anywhere(name)

    def _called(self, alias: str) -> list[Source]:
        return [each for each in self._all if each.alias == alias]

    def _is_output(self, node: exp.Column, name: str, scopes: list[tuple[Any, str]]) -> bool:
        """As in `SELECT a + b AS total … ORDER BY total`."""
        union = node.find_ancestor(exp.SetOperation, exp.Subquery, *SCOPES)
        if isinstance(union, exp.SetOperation | exp.Subquery):
            return any(name in self._sources.outputs(each) for each in union.find_all(exp.Select))
        return any(
            name == self._sources.column(item.args["alias"])
            for scope, clause in scopes
            for item in (scope.expressions if clause != "expressions" else ())
            if isinstance(item, exp.Alias)
        )

    def _joined_on(self, join: exp.Join) -> Iterator[Use]:
        beside = self._beside(join)
        names = [
            self._sources.column(each.this if isinstance(each, exp.Column) else each)
            for each in join.args.get("using") or ()
        ]
        if join.method == "NATURAL":
            counts = Counter(name for each in beside for name in self._sources.offered(each))
            names += [name for name, count in counts.items() if count > 1]
            if any(each.query is not None or not each.table for each in beside):
                yield from self.whole(beside)  # the database may name their columns otherwise
        for name in names:
            yield from self._among(beside, name)


def _scopes_around(node: Any) -> Iterator[tuple[Any, str]]:
    """From the inside out, each with the clause of it that holds the node."""
    hidden = False
    while (outer := node.parent) is not None:
        # Neither a CTE nor a subquery in FROM sees the tables of the query that holds it.
        in_from = isinstance(outer, exp.From | exp.Join) and node.arg_key == "this"
        hidden |= isinstance(node, exp.Subquery) and in_from and _is_query(node)
        if isinstance(outer, SCOPES):
            inserted = isinstance(outer, exp.Insert) and node.arg_key == "expression"
            if not (hidden or inserted or node.arg_key == "with_"):
                yield outer, node.arg_key
            hidden = False
        node = outer


def _is_query(subquery: exp.Subquery) -> bool:
    return not subquery.args.get("joins") and isinstance(
        subquery.this, exp.Select | exp.SetOperation
    )


def _unknown(node: exp.Column) -> InputError:
    name = shortened(".".join(part.name for part in node.parts), 100)
    fix = "write text in single quotes" if node.this.args.get("quoted") else ""
    return InputError(f"the schema has no column `{name}` there", fix)
