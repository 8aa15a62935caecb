"""Tells an open page which requests wait. While it listens, callers wait for its person."""

import json
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import ExitStack, suppress

import anyio
from starlette.concurrency import run_in_threadpool
from starlette.responses import Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from sayso.base.errors import SaysoError
from sayso.gate.approvals.listeners import attending
from sayso.server.web.visit import Visit

MOST_STREAMS = 20
_LEAST_PAUSE = 0.1
_MOST_PAUSE = 2.0  # nothing announces a revoked session or a changed policy
_REST_PER_WORK = 100  # so that an idle page takes about a hundredth of a core from decisions
_KEEP_ALIVE = 15.0


def events(visit: Visit) -> Response:
    # Another page on this site could otherwise keep callers waiting in the person's name.
    if visit.request.headers.get("sec-fetch-site", "same-origin") != "same-origin":
        return visit.problem(403, "only the inbox itself listens here")
    return _Stream(visit)


def signed_in(_: Visit) -> Response:
    return Response(status_code=204)


class _Stream(StreamingResponse):
    def __init__(self, visit: Visit) -> None:
        unbuffered = {"X-Accel-Buffering": "no"}
        super().__init__(_messages(visit), headers=unbuffered, media_type="text/event-stream")
        self._visit = visit

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        site, name = self._visit.site, self._visit.person.name
        if site.streams[name] >= MOST_STREAMS:
            refusal = self._visit.problem(429, "you have too many inboxes open")
            return await refusal(scope, receive, send)
        site.streams[name] += 1
        stack = ExitStack()
        try:
            await run_in_threadpool(stack.enter_context, attending(site.home, self._visit.person))
            async with anyio.create_task_group() as group:
                group.start_soon(self._send_then_cancel, send, group.cancel_scope)
                # Noticed at once, not at the next write, or callers would wait for nobody.
                await self.listen_for_disconnect(receive)
                group.cancel_scope.cancel()
        finally:
            site.streams[name] -= 1
            with anyio.CancelScope(shield=True):
                await run_in_threadpool(stack.close)

    async def _send_then_cancel(self, send: Send, scope: anyio.CancelScope) -> None:
        with suppress(OSError):
            await self.stream_response(send)
        scope.cancel()


async def _messages(visit: Visit) -> AsyncIterator[str]:
    service, sent, sent_at = visit.site.service, None, 0.0
    shared: dict[str, bool] = {}
    costs = deque([0.0], maxlen=2)
    with suppress(SaysoError):  # the browser connects again
        while not service.stopping:
            change = service.next_change
            waiting, cost = await run_in_threadpool(_waiting, visit, shared)
            costs.append(cost)
            if waiting is None:
                return  # the page then asks whether it is still signed in
            if waiting != sent or time.monotonic() - sent_at > _KEEP_ALIVE:
                sent, sent_at = waiting, time.monotonic()
                yield f"data: {json.dumps(waiting)}\n\n"
            # By the lesser of two, since loading a policy once is no reason to rest.
            await anyio.sleep(min(max(_LEAST_PAUSE, min(costs) * _REST_PER_WORK), _MOST_PAUSE))
            await service.changed(_MOST_PAUSE, change)


def _waiting(visit: Visit, shared: dict[str, bool]) -> tuple[dict[str, int] | None, float]:
    """How many have said yes to each request, and the processor time that it took to find out.

    None once the session is over. `shared` notes which need several people: no other is read twice.
    """
    began, waiting = time.thread_time(), visit.site.waiting
    if (person := visit.session_holder()) is None:
        return None, 0.0
    yeses = dict.fromkeys(waiting.ids(person), 0)
    for gone in shared.keys() - yeses.keys():
        del shared[gone]
    for each in yeses:
        if shared.get(each, True) and (request := waiting.find(person, each)):
            shared[each], yeses[each] = request.needed > 1, len(request.yeses)
    return yeses, time.thread_time() - began
