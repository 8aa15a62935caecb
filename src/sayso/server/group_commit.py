"""Commits work in groups: one sync for many decisions, and no reply before it."""

import asyncio
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import Any, TypeVar

from sayso.server.metrics import Metrics

T = TypeVar("T")
Shared = dict[Any, Any]
"""For what the members of one group have read, which nobody can change until it ends."""
Work = Callable[[Shared], Any]

_LARGEST_GROUP = 64
_TURNS_TO_ARRIVE = 3  # of the event loop, from bytes on a socket to work in the queue


class GroupCommit:
    """A group is whatever has arrived since the last one. No call waits on a timer."""

    def __init__(
        self, write: Callable[[], AbstractContextManager[object]], metrics: Metrics
    ) -> None:
        self._transaction = write
        self._metrics = metrics
        self._waiting: deque[tuple[Work, asyncio.Future[Any]]] = deque()
        self._writer = ThreadPoolExecutor(1, "sayso-writer")
        self._draining: asyncio.Task[None] | None = None

    def commit(self, work: Callable[[Shared], T]) -> asyncio.Future[T]:
        """`work` may be run again. The whole group waits for it, so it must be quick."""
        future: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._waiting.append((work, future))
        self._draining = self._draining or asyncio.create_task(self._drain())
        return future

    async def _drain(self) -> None:
        loop, waiting = asyncio.get_running_loop(), self._waiting
        try:
            while waiting:
                await self._gather()
                group = [waiting.popleft() for _ in range(min(len(waiting), _LARGEST_GROUP))]
                works = [work for work, _ in group]
                results = await loop.run_in_executor(self._writer, self._write, works)
                for (_, future), result in zip(group, results, strict=True):
                    if not future.done():
                        failed = isinstance(result, Exception)
                        (future.set_exception if failed else future.set_result)(result)
        finally:
            self._draining = None

    async def _gather(self) -> None:
        """Takes in what has reached the sockets already, since each commit has a fixed cost."""
        known = 0
        while known < len(self._waiting) < _LARGEST_GROUP:
            known = len(self._waiting)
            for _ in range(_TURNS_TO_ARRIVE):
                await asyncio.sleep(0)

    def _write(self, works: list[Work]) -> list[Any]:
        """Each result, or the exception in its place."""
        results: list[Any] = []
        shared: Shared = {}
        begun = False
        try:
            with self._transaction():
                begun = True
                for work in works:
                    results.append(work(shared))
        except Exception as error:
            # A commit that failed may yet have happened, so it is never made again.
            if not begun or len(results) == len(works):
                return [error] * len(works)
            # It was rolled back, and one caller's fault must not refuse the others.
            at = len(results)
            others = works[:at] + works[at + 1 :]
            results = self._write(others) if others else []
            return [*results[:at], error, *results[at:]]
        self._metrics.commits.inc()
        return results
