"""Threads for the API's slow work, of which no one caller gets more than a few."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")

_THREADS = 64
_FOR_ONE_CALLER = 4
_QUICK = 0.002  # seconds of processor time
_MOST_KNOWN_SLOW = 10_000


class Workers:
    """Used from the event loop only."""

    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(_THREADS, "sayso-worker")
        self._turns: dict[Hashable, asyncio.Semaphore] = {}
        self._wanted: Counter[Hashable] = Counter()
        self._slow: set[Hashable] = set()

    async def run(self, caller: Hashable, work: Callable[..., T], *arguments: Any) -> T:
        turns = self._turns.get(caller) or asyncio.Semaphore(_FOR_ONE_CALLER)
        self._turns[caller] = turns
        self._wanted[caller] += 1
        try:
            async with turns:
                loop = asyncio.get_running_loop()
                return await loop.run_in_executor(self._threads, work, *arguments)
        finally:
            self._wanted[caller] -= 1
            if not self._wanted[caller]:
                del self._wanted[caller], self._turns[caller]

    def try_here(self, kind: Hashable, work: Callable[[], bool]) -> bool:
        """On the loop, since a thread costs more than most decisions, unless its kind was slow."""
        return kind not in self._slow and self.timed(kind, work)

    def timed(self, kind: Hashable, work: Callable[..., T], *arguments: Any) -> T:
        """On any thread."""
        began = time.thread_time()
        result = work(*arguments)
        if time.thread_time() - began < _QUICK:
            self._slow.discard(kind)
        else:
            if len(self._slow) >= _MOST_KNOWN_SLOW:
                self._slow.clear()
            self._slow.add(kind)
        return result
