"""Threads for the API's slow work, of which no one caller gets more than a few."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from sayso.gate.lookups.answers import MOST_WAITING

T = TypeVar("T")

_THREADS = 64 + MOST_WAITING  # so that a lookup that hangs takes none from the other calls
_FOR_ONE_CALLER = 4
_QUICK = 0.003
_MOST_KNOWN_SLOW = 10_000


class Workers:
    """Used from the event loop, but for `timed`."""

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

    def was_quick(self, kind: Hashable) -> bool:
        return kind not in self._slow

    def try_here(self, kind: Hashable, work: Callable[[], bool]) -> bool:
        """On the loop, since a thread costs more than most decisions, unless its kind was slow."""
        if kind in self._slow:
            return False
        began = time.perf_counter()  # reading the processor time would cost a system call
        done = work()
        if time.perf_counter() - began > _QUICK:
            if len(self._slow) >= _MOST_KNOWN_SLOW:
                self._slow.clear()
            self._slow.add(kind)
        return done

    def timed(self, kind: Hashable, work: Callable[..., None], *arguments: Any) -> None:
        """On a thread. If it proves quick, its kind may be tried on the loop again."""
        began = time.thread_time()
        work(*arguments)
        if time.thread_time() - began < _QUICK:
            self._slow.discard(kind)
