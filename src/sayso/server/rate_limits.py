"""How many requests a second one caller may make of one replica."""

from collections.abc import Callable
from time import monotonic

_BURST = 5.0  # seconds' worth of requests, which may all come at once
_SWEEP_AT = 50_000


class RateLimits:
    """A token bucket for each caller, kept as the time at which it will be full again.

    Used from the event loop only.
    """

    def __init__(self, per_second: int, clock: Callable[[], float] = monotonic) -> None:
        self._cost = 1 / per_second
        self._clock = clock
        self._full_at: dict[str, float] = {}
        self._sweep_at = _SWEEP_AT

    def wait_for(self, caller: str) -> float:
        """Counts a request and gives 0, or gives the seconds until there is room for one."""
        now = self._clock()
        full_at = self._full_at.get(caller, now)
        full_at = (full_at if full_at > now else now) + self._cost
        if full_at - now > _BURST:
            return full_at - now - _BURST
        self._full_at[caller] = full_at
        if len(self._full_at) > self._sweep_at:
            self._full_at = {name: at for name, at in self._full_at.items() if at > now}
            self._sweep_at = _SWEEP_AT + len(self._full_at)
        return 0
