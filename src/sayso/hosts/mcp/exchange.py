"""One request of a client's, from its arrival to its reply."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msgspec import Struct

from sayso.core.call import Call
from sayso.hosts.mcp.messages import Message, RequestId, Send

if TYPE_CHECKING:
    from sayso.gate.library.asking import Asking
    from sayso.gate.library.run import Run
    from sayso.hosts.mcp.admitted import Admitted

_NO_CALL = Call("", {})


class Exchange(Struct, eq=False):
    id: RequestId
    """The client's. The server sees `number`, which is never used twice."""
    number: int
    scope: object
    """Tells apart clients that share a relay, and may use the same ids."""
    method: str
    params: Message
    run: Run
    send: Send
    stateless: bool
    traceparent: str | None = None
    """From an HTTP header."""
    call: Call = _NO_CALL
    """What it asks to have done, once its parameters have been checked."""
    admitted: Admitted | None = None
    task_owner: Admitted | None = None
    """The call that started the task which this request is about."""
    asking: Asking | None = None
    forwarded: bool = False
