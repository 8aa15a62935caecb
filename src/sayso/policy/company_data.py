"""Lookups, limits and SQL arguments: as a policy writes them, and as the decision reads them."""

from __future__ import annotations

from decimal import ROUND_CEILING, Decimal
from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Meta, Struct, field

from sayso.policy.patterns import ArgumentPath

if TYPE_CHECKING:
    from sayso.sql.analysis import Analyser

ONE = 1_000_000
"""Amounts are whole millionths, so that 0.1 and 0.2 add up to 0.3."""

Per = Literal["run", "user", "agent", "target"]


class LookupSpec(Struct, forbid_unknown_fields=True):
    """Where one object's relationships are fetched, and how long an answer is kept."""

    url: str | None = None
    keep: str | None = None
    timeout: str | None = None
    token: str | None = None


class Lookup(Struct, frozen=True):
    url: str | None = None
    """None if only the application's own function can answer."""
    keep: float = 0.0
    timeout: float = 3.0
    token: str | None = None
    """The name of the variable that holds the bearer token."""


class SqlSpec(Struct, forbid_unknown_fields=True):
    """The argument that holds SQL, and the relations needed to the tables that it uses."""

    source: str = field(name="from")
    dialect: Literal["sqlite", "postgres", "mysql"]
    schema: str
    read: str
    write: str | None = None
    columns: dict[str, str] = {}
    functions: list[str] = []
    type: str = "table"


class Sql(Struct, frozen=True):
    source: ArgumentPath
    analyser: Analyser
    type: str
    relation: str
    """Needed to read a table."""
    write: str | None
    columns: dict[tuple[str, str], str]


class LimitSpec(Struct, forbid_unknown_fields=True):
    """The most calls of these operations, or the largest `sum`, or the most `distinct` targets."""

    operations: Annotated[list[str], Meta(min_length=1)]
    per: Per | Annotated[list[Per], Meta(min_length=1)]
    max: Annotated[float, Meta(ge=0)]
    window: str | None = None
    sum: str | None = None
    distinct: Literal["targets"] | None = None
    then: Literal["deny", "ask"] = "deny"


class Limit(Struct, frozen=True, cache_hash=True):
    name: str
    operations: frozenset[str]
    per: tuple[Per, ...]
    most: int
    window: float | None
    """None for as long as the run lasts."""
    sum: ArgumentPath | None
    distinct: bool
    asks: bool
    secret: bool
    """What it sums is redacted, so the record must not show the total."""


def millionths(number: int | float | str) -> int:
    return int((Decimal(str(number)) * ONE).to_integral_value(ROUND_CEILING))
