"""The first release's client takes a reason that it does not know for a broken server."""

from typing import Any

from sayso.base.terms import Reason

_NEAREST = {
    Reason.STOPPED: Reason.RUN_ENDED,
    Reason.LIMIT_REACHED: Reason.POLICY_DENIED,
    Reason.TOOL_CHANGED: Reason.POLICY_DENIED,
}


def as_understood(ruling: dict[str, Any], headers: dict[bytes, bytes]) -> dict[str, Any]:
    """That client is told by its lack of a `User-Agent`. The message still gives the real cause."""
    if ruling["reason"] in _NEAREST and b"user-agent" not in headers:
        return ruling | {"reason": _NEAREST[ruling["reason"]]}
    return ruling
