"""What `sayso can` tells a caller that holds only a run's token."""

from sayso.base.terms import Reason
from sayso.core.capabilities import Capability


def agent_view(found: list[Capability]) -> list[Capability]:
    """No more than the agent would learn by checking calls of its own."""
    reached = (c for c in found if c.reason not in (Reason.NO_PERMISSION, Reason.OUT_OF_SCOPE))
    return [Capability(each.operation, each.verdict, each.reason) for each in reached]
