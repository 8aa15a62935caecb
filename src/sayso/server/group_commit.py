"""Commits work in groups: one sync for many decisions, and no reply before it."""

import asyncio
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, TypeVar

from sayso.server.metrics import Metrics

T = TypeVar("T")
Shared = dict[Any, Any]
"""For what the members of one group have read, which nobody can change until it ends."""
Work = Callable[[Shared], Any]

_LARGEST_GROUP = 64
_TURNS_TO_ARRIVE = 3  # of the event loop, from bytes on a socket to work in the queue


class _Member(NamedTuple):
    work: Work
    first: Callable[[], bool] | None
    future: asyncio.Future[Any]


class GroupCommit:
    """A group is whatever has arrived since the last one. No call waits on a timer."""

    def __init__(
        self, write: Callable[[], AbstractContextManager[object]], metrics: Metrics
    ) -> None:
        self._transaction = write
        self._metrics = metrics
        self._waiting: deque[_Member] = deque()
        self._writer = ThreadPoolExecutor(1, "sayso-writer")
        self._draining: asyncio.Task[None] | None = None

    def commit(
        self, work: Callable[[Shared], T], first: Callable[[], bool] | None = None
    ) -> asyncio.Future[T | None]:
        """`work` may be run again. The whole group waits for it, so it must be quick.

        `first` runs before the lock is taken. If it is false, the result is None and `work` is
        left out. A group's are run together, which costs far less than between reading requests.
        """
        future: asyncio.Future[T | None] = asyncio.get_running_loop().create_future()
        self._waiting.append(_Member(work, first, future))
        self._draining = self._draining or asyncio.create_task(self._drain())
        return future

    async def _drain(self) -> None:
        loop, waiting = asyncio.get_running_loop(), self._waiting
        try:
            while waiting:
                await self._gather()
                group = [waiting.popleft() for _ in range(min(len(waiting), _LARGEST_GROUP))]
                if not (group := [*filter(_is_ready, group)]):
                    continue
                works = [member.work for member in group]
                results = await loop.run_in_executor(self._writer, self._write, works)
                for (_, _, future), result in zip(group, results, strict=True):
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


def _is_ready(member: _Member) -> bool:
    if member.future.done():  # its caller has been cancelled
        return False
    try:
        if member.first is None or member.first():
            return True
        member.future.set_result(None)
    except Exception as error:
        member.future.set_exception(error)
    return False
