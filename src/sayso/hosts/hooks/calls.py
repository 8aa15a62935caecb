"""One tool call, through its events: before it runs, at the host's own prompt, and afterwards."""

import threading
import time
from collections.abc import Callable
from contextlib import nullcontext

from msgspec import Struct

from sayso.base.terms import Reason, Verdict
from sayso.base.text import shortened, visible
from sayso.core.call import Call
from sayso.core.decision import Decision
from sayso.gate.approvals.host_dialog import may_go_to_host, record_host_approval
from sayso.gate.backend import RunHandle
from sayso.gate.engine import own_files
from sayso.gate.engine.engine import Engine
from sayso.gate.project import Project
from sayso.hosts.hooks.codex import PATCH, patch_within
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
_MOST_QUESTIONS_SHOWN = 8
# Of the client's time, so that the agent hears how to get approval rather than of a time-out.
_SHARE_FOR_WAITING = 0.8


class _Pending(Struct, frozen=True):
    decision: str
    in_dialog: bool = False
    targets: list[str] = []
    skips_prompt: bool = False


class ToolCall:
    def __init__(self, session: Session, notes: Notes, host: Host, event: Event) -> None:
        self._session = session
        self._notes = notes
        self._host = host
        self._event = event
        self._backend = session.gate.backend
        self._project = session.gate.project
        self._key = host.name, event.session_id, event.agent_id, host.call_key(event)

    def before(self, invocation: Invocation, watch: Watcher | None) -> Output:
        host, event, began = self._host, self._event, time.monotonic()
        self._notes.drop(self._key)
        run, call = self._session.run(), host.call(event)
        if self._is_allowed_already(run, call):
            return {}
        decision = self._backend.authorize(run, call)
        if decision.filters_result and decision.verdict is not Verdict.DENY:
            if decision.allowed:
                self._backend.finish(run, decision.id or "", "not run: a hook cannot filter")
            return host.answer(event, "deny", _CANNOT_FILTER)
        if decision.verdict is Verdict.ASK and self._backend.attended(run):
            left = invocation.seconds * _SHARE_FOR_WAITING - (time.monotonic() - began)
            decision = self._answered(run, call, decision, left, watch)
        if decision.allowed:
            self._note_allowed(call, decision)
            return host.allow(event, call, decision)
        if (
            decision.verdict is Verdict.ASK
            and self._project
            and may_go_to_host(self._project, decision)
            and host.has_dialog(event, invocation.environ, invocation.parent)
        ):
            self._notes.put(self._key, _Pending(decision.id or "", in_dialog=True))
            _note_files(self._project, run, call, decision)
            return host.answer(event, "ask", _question(decision))
        return host.answer(event, "deny", self._refusal(decision))

    def at_prompt(self) -> Output:
        """The host would ask about a call that Sayso has just allowed."""
        pending = self._notes.get(self._key, _Pending)
        if pending is None or not pending.skips_prompt:
            return {}
        return self._host.specific(self._event, decision={"behavior": "allow"})

    def after(self) -> None:
        if (pending := self._notes.take(self._key, _Pending)) is None:
            return
        if patch := patch_within(self._host.call(self._event)):
            self._notes.drop(self._patch_key(patch))  # the shell ran it, so no second event follows
        run, decision, project = self._session.run(), pending.decision, self._project
        with project.store.write() if project else nullcontext():
            if pending.in_dialog and project:
                own_files.note_result(project, run.run.id, decision)
                decision = record_host_approval(project, run.run, decision, self._host.name)
            self._backend.finish(run, decision, self._host.failure(self._event))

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

    def _note_allowed(self, call: Call, decision: Decision) -> None:
        # The prompt may be for leaving the sandbox, which is all that holds such a command in.
        unconfined = call.tool == "shell.execute" and left_to_mode(decision)
        self._notes.put(self._key, _Pending(decision.id or "", skips_prompt=not unconfined))
        if patch := patch_within(call):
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
        unmapped = decision.operation is None and decision.reason in _MAPPING_HELPS
        if unmapped and trusted:
            return (
                f"{decision.message} The policy does not know this tool; the user can settle that "
                f"with `sayso map {visible(self._event.tool_name)} --risk R`."
            )
        if decision.reason is Reason.RUN_ENDED:
            return f"{decision.message} Stop, and tell the user."
        return decision.message


def _note_files(project: Project, run: RunHandle, call: Call, decision: Decision) -> None:
    """For `cleanup: own-files`. Once the call has run, it is too late to see which were new."""
    if project.policy().cleans_own_files:
        with project.store.write():
            case = Engine(project).case(run, call, None, dry_run=True)
            own_files.note_writes(project, case, decision.id or "")


def _question(decision: Decision) -> str:
    asked = (f"{shortened(q.text, 200)} ({'; '.join(q.why)})" for q in decision.questions)
    lines = list(dict.fromkeys(asked))
    if len(lines) > _MOST_QUESTIONS_SHOWN:
        lines[_MOST_QUESTIONS_SHOWN:] = [f"and {len(lines) - _MOST_QUESTIONS_SHOWN} more"]
    lines[0] = f"Sayso asks: {lines[0]}"
    if decision.rememberable:
        rules = shortened(", ".join(f"{r.operation} {r.match}" for r in decision.remember), 200)
        lines += [f"To always allow {rules}:", f"sayso rules add --from {decision.request}"]
    else:
        lines.append(f"In full: sayso approve {decision.request}")
    return "\n".join(map(visible, lines))
