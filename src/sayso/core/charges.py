"""What one call takes from a limit."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct

from sayso.policy.company_data import ONE, Limit


class Charge(Struct, frozen=True):
    counter: str
    """A digest of the limit's name and of whose it is."""
    amount: int
    targets: tuple[str, ...]
    """Digests, if it counts distinct targets. Those counted already then add nothing."""
    window: float | None
    run: str
    """For a child run, the top of its tree, whose end is that of a charge without a window."""
    run_expires: float


Reading = tuple[int, int]
"""How much has been used, and how much a charge would add."""


class Tally(Struct):
    """One limit as a call finds it. A limit for each target has a charge for each."""

    limit: Limit
    charges: list[Charge]
    evidence: dict[str, Any]
    past: bool = False

    def is_past(self, read: Callable[[Charge], Reading]) -> bool:
        """Reads it, and puts the figures in the evidence."""
        used = adds = 0
        for charge in self.charges:
            found = read(charge)
            if found[0] + found[1] >= used + adds:
                used, adds = found
        if not self.limit.secret:
            self.evidence["used"], self.evidence["adds"] = shown(used), shown(adds)
        return adds > 0 and used + adds > self.limit.most


def shown(millionths: int) -> int | float:
    return millionths / ONE if millionths % ONE else millionths // ONE
