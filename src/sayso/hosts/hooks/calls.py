"""One tool call, through its events: before it runs, at the host's own prompt, and afterwards."""

import threading
import time
from collections.abc import Callable

from msgspec import Struct

from sayso.base.terms import Reason, Verdict
from sayso.base.text import visible
from sayso.core.call import Call
from sayso.core.decision import Decision
from sayso.gate.backend import RunHandle
from sayso.hosts.hooks.codex import PATCH, patch_within
from sayso.hosts.hooks.confining.confiner import Confiner, Issued
from sayso.hosts.hooks.dialogs import Dialogs, dialog_text
from sayso.hosts.hooks.host import Event, Host, Output, left_to_mode
from sayso.hosts.hooks.notes import Notes
from sayso.hosts.hooks.sessions import Session
from sayso.hosts.hooks.wire import Invocation

Watcher = Callable[[threading.Event], None]
"""Sets the event once the hook's client has gone."""

_CANNOT_FILTER = (
    "Sayso refused this call: the policy filters its result, and a hook cannot. "
    "The user can put its server behind `sayso mcp`."
)
_MAPPING_HELPS = (Reason.NEEDS_APPROVAL, Reason.MODE_DENIED)
# Of the client's time, so that the agent hears how to get approval rather than of a time-out.
_SHARE_FOR_WAITING = 0.8


class _Pending(Struct, frozen=True):
    decision: str
    in_dialog: bool = False
    targets: list[str] = []
    skips_prompt: bool = False
    issued: Issued | None = None


class ToolCall:
    def __init__(
        self, session: Session, confiner: Confiner, notes: Notes, host: Host, event: Event
    ) -> None:
        self._confiner = confiner
        self._session = session
        self._notes = notes
        self._host = host
        self._event = event
        self._backend = session.gate.backend
        self._key = host.name, event.session_id, event.agent_id, host.call_key(event)

    def before(self, invocation: Invocation, watch: Watcher | None) -> Output:
        host, event, began = self._host, self._event, time.monotonic()
        self._notes.drop(self._key)
        run, call = self._session.run(), host.call(event)
        if self._is_allowed_already(run, call):
            return {}
        call = self._confiner.offered(call)
        decision = self._backend.authorize(run, call)
        if decision.filters_result and decision.verdict is not Verdict.DENY:
            if decision.allowed:
                self._backend.finish(run, decision.id or "", "not run: a hook cannot filter")
            return host.answer(event, "deny", _CANNOT_FILTER)
        if decision.verdict is Verdict.ASK and self._backend.attended(run):
            left = invocation.seconds * _SHARE_FOR_WAITING - (time.monotonic() - began)
            decision = self._answered(run, call, decision, left, watch)
        if decision.allowed:
            try:
                issued = self._confiner.issue(call, decision)
            except Exception:
                self._backend.finish(run, decision.id or "", "not run: it could not be confined")
                raise
            self._note_allowed(call, decision, issued)
            return self._confiner.rewritten(host.allow(event, call, decision), issued)
        if (
            decision.verdict is Verdict.ASK
            and host.has_dialog(event, invocation.environ, invocation.parent)
            and self._backend.offer_dialog(run, call, decision)
        ):
            issued = self._confiner.issue(call, decision)
            self._notes.put(self._key, _Pending(decision.id or "", in_dialog=True, issued=issued))
            Dialogs(self._notes, host, event).opened(decision.request or "")
            asking = host.answer(event, "ask", dialog_text(decision))
            return self._confiner.rewritten(asking, issued)
        return host.answer(event, "deny", self._refusal(decision))

    def at_prompt(self) -> Output:
        """The host would ask about a call that Sayso has just allowed."""
        pending = self._notes.get(self._key, _Pending)
        if pending is None or not pending.skips_prompt:
            return {}
        return self._host.specific(self._event, decision={"behavior": "allow"})

    def after(self, ticket: str | None) -> Output:
        """`ticket` is the one that the host's command named."""
        if (pending := self._notes.take(self._key, _Pending)) is None:
            return {}
        call = self._host.call(self._event)
        hint = pending.issued and self._confiner.afterwards(pending.issued, call, ticket)
        if patch := patch_within(call):
            self._notes.drop(self._patch_key(patch))  # the shell ran it, so no second event follows
        run, failure = self._session.run(), self._host.failure(self._event)
        if pending.in_dialog:
            self._backend.finish_dialog(run, pending.decision, self._host.name, failure)
        else:
            self._backend.finish(run, pending.decision, failure)
        return self._host.specific(self._event, additionalContext=hint) if hint else {}

    def _answered(
        self, run: RunHandle, call: Call, decision: Decision, seconds: float, watch: Watcher | None
    ) -> Decision:
        from sayso.gate.library.asking import Asking

        asking = Asking(self._backend, run, None, None)
        if watch:
            watch(asking.cancelled)
        deadline = threading.Timer(seconds, asking.cancelled.set)
        deadline.start()
        try:
            return asking.settle(call, decision)
        finally:
            deadline.cancel()

    def _note_allowed(self, call: Call, decision: Decision, issued: Issued | None) -> None:
        # The prompt may be for leaving Codex's sandbox, or come from a rule of the person's.
        unseen = call.tool == "shell.execute" and left_to_mode(decision)
        self._notes.put(
            self._key, _Pending(decision.id or "", skips_prompt=not unseen, issued=issued)
        )
        if not decision.sandbox and (patch := patch_within(call)):  # confined, it is one event
            pending = _Pending(decision.id or "", targets=decision.targets, skips_prompt=True)
            self._notes.put(self._patch_key(patch), pending)

    def _is_allowed_already(self, run: RunHandle, call: Call) -> bool:
        """Codex shows a patch sent through the shell twice, and one approval must do for both."""
        patch = call.args.get("patch") if call.tool == PATCH else None
        if not isinstance(patch, str):
            return False
        if (first := self._notes.take(self._patch_key(patch), _Pending)) is None:
            return False
        second = self._backend.check(run, call)
        if second.verdict is Verdict.DENY or not set(second.targets) <= set(first.targets):
            return False
        self._notes.put(self._key, first)
        return True

    def _patch_key(self, patch: str) -> object:
        """The two events have different call ids."""
        event = self._event
        return PATCH, event.session_id, event.agent_id, event.turn_id, patch.strip()

    def _refusal(self, decision: Decision) -> str:
        trusted = self._session.gate.trusted
        if decision.reason is Reason.ERROR and trusted:
            trusted.current()  # a broken policy is a cause that the agent can pass on
        if decision.reason is Reason.ERROR:
            self._session.failed()
        unmapped = decision.operation is None and decision.reason in _MAPPING_HELPS
        if unmapped and trusted:
            from sayso.policy.servers import mapping_hint

            return (
                f"{decision.message} The policy does not know this tool; the user can settle that "
                f"with `{visible(mapping_hint(self._event.tool_name))}`."
            )
        if decision.reason is Reason.RUN_ENDED:
            return f"{decision.message} Stop, and tell the user."
        return decision.message
