"""Calls that a server has paused with `input_required`, and that the client will repeat.

The client gets a random `requestState` in place of the server's. It is good for one repeat of
that very call, so an approval covers the call to its end and nothing else.
"""

import json
import secrets
import threading
import time

from msgspec import Struct

from sayso.core.call import Call
from sayso.hosts.mcp.admitted import Admitted
from sayso.hosts.mcp.messages import INVALID_PARAMS, Message, ProtocolError, part

LIFETIME = 15 * 60.0
MOST_PAUSED = 1000


class _Paused(Struct, frozen=True):
    admitted: Admitted
    server_state: object
    questions: frozenset[str]
    expires: float


class Continuations:
    def __init__(self) -> None:
        self._paused: dict[str, _Paused] = {}
        self._lock = threading.Lock()

    def pause(self, admitted: Admitted, result: Message) -> Message:
        state = secrets.token_urlsafe(24)
        questions = frozenset(part(result, "inputRequests"))
        expires = time.monotonic() + LIFETIME
        with self._lock:
            self._paused[state] = _Paused(admitted, result.get("requestState"), questions, expires)
        self._drop(keep=MOST_PAUSED)
        return result | {"requestState": state}

    def resume(self, call: Call, params: Message) -> Admitted | None:
        """The call that this one repeats, if any. Puts the server's state back into `params`."""
        if "requestState" not in params and not params.get("inputResponses"):
            return None
        self._drop(keep=MOST_PAUSED)
        with self._lock:
            paused = self._paused.pop(params.pop("requestState", ""), None)
        if paused is None:
            cause = "its `requestState` is missing, used or expired; make the call afresh"
            raise ProtocolError(INVALID_PARAMS, cause)
        unasked = part(params, "inputResponses").keys() - paused.questions
        if unasked or _spelling(call) != _spelling(paused.admitted.call):
            paused.admitted.finish("not continued")
            raise ProtocolError(INVALID_PARAMS, "it does not repeat the call that was paused")
        if paused.server_state is not None:
            params["requestState"] = paused.server_state
        return paused.admitted

    def close(self) -> None:
        self._drop(keep=0)

    def _drop(self, keep: int) -> None:
        now, dropped = time.monotonic(), []
        with self._lock:
            for state, paused in list(self._paused.items()):
                if len(self._paused) > keep or paused.expires <= now:
                    dropped.append(self._paused.pop(state))
        for paused in dropped:
            paused.admitted.finish("not continued")


def _spelling(call: Call) -> str:
    """As JSON, since in Python 1, 1.0 and True are equal."""
    return json.dumps([call.kind, call.tool, call.args], sort_keys=True)
