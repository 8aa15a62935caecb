"""What a server last said that its tools are, for the gate to hold against the policy's pins."""

import time
from collections.abc import Iterable

from msgspec.structs import replace

from sayso.base.terms import Reason
from sayso.core.call import Call
from sayso.core.decision import Decision
from sayso.gate.library.run import Run
from sayso.hosts.mcp.admitted import foresee
from sayso.hosts.mcp.messages import Message
from sayso.hosts.mcp.methods import call_of
from sayso.policy.pins import UNSEEN, digest_of

FRESH_FOR = 60.0
"""A server need not say when a tool changes."""
_MOST_KNOWN = 10_000
_BEFORE_THE_PIN = (Reason.UNMAPPED_TOOL, Reason.ERROR)


class Definitions:
    def __init__(self) -> None:
        self._seen: dict[str, tuple[str, float]] = {}
        self._pinned: bool | None = None

    def note(self, tools: Iterable[Message]) -> dict[str, str]:
        """Each name's digest. A name that is listed in two ways fits no pin."""
        digests: dict[str, str] = {}
        for tool in tools:
            digest = digest_of(tool)
            digests[tool["name"]] = (
                digest if digests.get(tool["name"], digest) == digest else UNSEEN
            )
        if len(self._seen) > _MOST_KNOWN:
            self.forget()
        self._seen.update({name: (each, time.monotonic()) for name, each in digests.items()})
        return digests

    def forget(self, name: str | None = None) -> None:
        if name is None:
            self._seen = {}
        else:
            self._seen.pop(name, None)

    def has(self, name: str) -> bool:
        return name in self._seen

    def attached_to(self, call: Call) -> Call:
        if call.kind != "tool":
            return call
        return replace(call, definition=self._seen.get(call.tool, (UNSEEN,))[0])

    def must_list(self, run: Run, name: str) -> bool:
        """Only to spare a server the question if nothing is pinned. A wrong no ends in a denial."""
        seen = self._seen.get(name)
        if seen and time.monotonic() - seen[1] < FRESH_FOR:
            return False
        if self._pinned is None:
            reason = foresee(run, replace(call_of("tool", name), definition=UNSEEN)).reason
            self._pinned = None if reason in _BEFORE_THE_PIN else reason is Reason.TOOL_CHANGED
        return bool(self._pinned)

    def learn_from(self, decision: Decision) -> None:
        """The policy may have gained its pins since."""
        if decision.reason is Reason.TOOL_CHANGED:
            self._pinned = True
