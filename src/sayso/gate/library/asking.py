"""Carries an `ask` through to its answer: from the application's approver, or from an inbox."""

from __future__ import annotations

import contextvars
import os
import threading
import time
from collections.abc import Awaitable
from typing import TYPE_CHECKING, Any

import msgspec

from sayso.approval.approver import Answer, Approver, as_answer
from sayso.base.errors import RefusedError, SaysoError
from sayso.base.terms import Verdict
from sayso.base.warn import warn
from sayso.core.call import Call
from sayso.core.decision import Decision
from sayso.gate.backend import Backend, RunHandle
from sayso.gate.machine import file_stamp

if TYPE_CHECKING:
    import asyncio

_SLICE = 1.0
_MOST_ROUNDS = 20
_MOST_RENEWALS = 10  # a file that never stops changing must not use up the rounds


class Asking:
    """`wait` is in seconds. None waits only while somebody has an inbox open."""

    def __init__(
        self, backend: Backend, handle: RunHandle, approver: Approver | None, wait: float | None
    ) -> None:
        self._backend = backend
        self._handle = handle
        self._approver = approver
        self._deadline = None if wait is None else time.monotonic() + wait
        self._loop: asyncio.AbstractEventLoop | None = None
        self._asked: Any = None
        self._renewals = 0
        self.cancelled = threading.Event()

    def settle(self, call: Call, decision: Decision) -> Decision:
        """The call is decided again after each answer, since rights may have gone meanwhile."""
        for _ in range(_MOST_ROUNDS):
            request = decision.request
            if decision.verdict is not Verdict.ASK or request is None:
                break
            try:
                answered = (self._approver and self.put(request)) or self._wait(request, call)
            except SaysoError as error:
                warn(f"the request {request} was not answered: {error}")
                break
            if not answered or self.cancelled.is_set():
                break
            resumed = msgspec.structs.replace(call, resumes=request)
            decision = self._backend.authorize(self._handle, resumed)
        return decision

    async def settle_async(self, call: Call, decision: Decision) -> Decision:
        import asyncio
        from concurrent.futures import ThreadPoolExecutor

        self._loop = asyncio.get_running_loop()
        # A thread of its own: a person can take minutes, and the loop's pool is small.
        pool = ThreadPoolExecutor(1, "sayso-ask")
        try:
            context = contextvars.copy_context()
            return await self._loop.run_in_executor(pool, context.run, self.settle, call, decision)
        finally:
            self.cancelled.set()
            if self._asked:
                self._asked.cancel()
            pool.shutdown(wait=False)

    def put(self, request: str) -> bool:
        """Whether the request is settled now, by this approver or by anybody else."""
        backend, handle = self._backend, self._handle
        try:
            backend.answer(handle, request, self._reply(backend.show(handle, request)))
        except RefusedError as error:
            if not backend.wait(handle, request, 0):
                warn(f"the approver's answer does not settle {request}: {error}")
                return False
        return True

    def _reply(self, shown: Any) -> Answer:
        try:
            decide: Any = getattr(self._approver, "decide", self._approver)
            reply = decide(shown)
            answer = as_answer(self._finished(reply) if isinstance(reply, Awaitable) else reply)
        except Exception as error:
            warn(f"the approver raised {type(error).__name__}, which means no")
            return Answer.no()
        # The person said yes; all that P5 forbids is remembering it.
        once = answer.choice == "always" and not shown.rememberable
        return Answer.once(by=answer.by) if once else answer

    def _finished(self, reply: Awaitable[Any]) -> Any:
        import asyncio
        from concurrent.futures import ThreadPoolExecutor

        async def awaited() -> Any:
            return await reply

        if self._loop:
            self._asked = asyncio.run_coroutine_threadsafe(awaited(), self._loop)
            return self._asked.result()
        with ThreadPoolExecutor(1) as pool:  # this thread may be running a loop already
            return pool.submit(asyncio.run, awaited()).result()

    def _wait(self, request: str, call: Call) -> bool:
        """Whether to decide again: it is settled, or its diff is out of date."""
        backend, handle, stamps = self._backend, self._handle, _stamps(call)
        while not self.cancelled.is_set():
            if self._deadline is None:
                left = _SLICE if backend.attended(handle) else 0
            else:
                left = self._deadline - time.monotonic()
            if backend.wait(handle, request, max(0, min(left, _SLICE))):
                return True
            if left <= 0:
                break
            if self._renewals < _MOST_RENEWALS and _stamps(call) != stamps:
                self._renewals += 1
                return True
        return False


def _stamps(call: Call) -> list[str]:
    """Of each file that a write may be about. Only the caller is sure to be on its machine."""
    if not isinstance(call.args, dict) or "content" not in call.args:
        return []
    texts = (text for name, text in call.args.items() if name != "content" and type(text) is str)
    return [file_stamp(os.path.join(call.cwd or "", text)) for text in texts]
