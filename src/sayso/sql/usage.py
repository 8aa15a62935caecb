"""What some SQL does. Importing this does not load the parser."""

from msgspec import Struct

from sayso.base.terms import RISK_ORDER, Risk


class Usage(Struct):
    reads: set[str] = set()
    writes: set[str] = set()
    columns: set[tuple[str, str]] = set()
    """Each table and column that is used in any way: shown, compared, sorted by or set."""
    risk: Risk = Risk.READ
    wipes: bool = False
    """It drops a table, or deletes or overwrites all of its rows."""

    def raise_to(self, risk: Risk) -> None:
        self.risk = max(self.risk, risk, key=RISK_ORDER)
