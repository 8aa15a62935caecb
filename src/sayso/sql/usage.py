"""What some SQL does. Importing this does not load the parser."""

from msgspec import Struct

from sayso.base.errors import InputError
from sayso.base.terms import RISK_ORDER, Risk


class UnfollowedViewError(InputError):
    def __init__(self, view: str, inner: str) -> None:
        super().__init__(f"the view `{view}` cannot be followed")
        self.inner = inner
        """Why not. It tells of the view's definition, so it is not for an agent."""


class Usage(Struct):
    reads: set[str] = set()
    writes: set[str] = set()
    columns: set[tuple[str, str]] = set()
    """Each table and column that is used in any way: shown, compared, sorted by or set."""
    risk: Risk = Risk.READ
    wipes: set[str] = set()
    """The tables that it drops, or of which it deletes or overwrites every row."""

    def raise_to(self, risk: Risk) -> None:
        self.risk = max(self.risk, risk, key=RISK_ORDER)
