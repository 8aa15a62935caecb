"""The gate as hooks of the Claude Agent SDK."""

import asyncio
import copy
import json
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import msgspec
from claude_agent_sdk import (
    CanUseTool,
    ClaudeAgentOptions,
    HookCallback,
    HookMatcher,
    PermissionResult,
    PermissionResultAllow,
    PermissionResultDeny,
    ToolPermissionContext,
)

from sayso.base.errors import InputError
from sayso.base.reading import parse_json
from sayso.base.terms import Verdict
from sayso.core.call import Call
from sayso.core.decision import Decision, Denied
from sayso.gate.library.adapters import RunAdapter
from sayso.gate.library.gate import Gate
from sayso.gate.library.run import Run
from sayso.gate.library.tools import finished
from sayso.hosts.frameworks import pausing
from sayso.hosts.hooks.claude import Claude, search_words, translate
from sayso.hosts.hooks.host import Event
from sayso.hosts.hooks.tools import BOOKKEEPING

CHANGED = "Sayso refused this call: the application changed it after it was checked."
UNFILTERABLE = "Sayso refused this call: it can filter only the results of MCP tools here."
# A person answers inside the hook, which the SDK would otherwise give one minute.
_PATIENCE = 24 * 60 * 60


def guard(gate: Gate | Run, options: ClaudeAgentOptions | None = None) -> ClaudeAgentOptions:
    """A copy of the options, under which a tool runs only when the gate allows.

    An `ask` goes to `can_use_tool`, which must put it to a person.
    """
    options = options or ClaudeAgentOptions()
    session = _Session(gate, options.can_use_tool)
    hooks = dict(options.hooks or {})
    hooks["PreToolUse"] = [
        replace(matcher, hooks=[_without_edits(hook) for hook in matcher.hooks])
        for matcher in hooks.get("PreToolUse", ())
    ]
    ours: dict[Any, HookCallback] = {
        "PreToolUse": session.before,
        "PostToolUse": session.after,
        "PostToolUseFailure": session.after_failure,
    }
    for event, hook in ours.items():
        matcher = HookMatcher(hooks=[hook], timeout=_PATIENCE, on_failure="block")
        hooks[event] = [*hooks.get(event, ()), matcher]
    ask = session.can_use_tool if options.can_use_tool else None
    return replace(options, hooks=hooks, can_use_tool=ask)


def request_of(context: ToolPermissionContext) -> str | None:
    """The request that `can_use_tool` is asked about. None if the question is Claude's own."""
    return context.request if isinstance(context, _Question) else None


@dataclass
class _Question(ToolPermissionContext):  # type: ignore[misc, unused-ignore]
    request: str = ""


class _Admitted(NamedTuple):
    run: Run
    call: Call
    decision: Decision
    given: dict[str, Any]
    """The tool's input, of which `call` is the translation."""


class _Session:
    def __init__(self, gate: Gate | Run, ask: CanUseTool | None) -> None:
        self._gate = gate
        self._ask = ask
        self._admitted: dict[str | None, _Admitted] = {}

    async def before(self, event: Any, call_id: str | None, _: object) -> Any:
        try:
            outcome = await self._decide(pausing.run_of(self._gate, event["tool_name"]), event)
        except Denied as denied:
            return _refusal(str(denied))
        if isinstance(outcome, PermissionResultDeny):
            stop = {"continue_": False, "stopReason": outcome.message} if outcome.interrupt else {}
            return _refusal(f"{pausing.SAID_NO} {outcome.message}".rstrip()) | stop
        if not outcome.decision.allowed:
            return _refusal(outcome.decision.message)
        self._admitted[call_id] = outcome
        if outcome.decision.filters_result and "mcp_server" not in event:
            await self._not_run(call_id, "its result could not be filtered")
            return _refusal(UNFILTERABLE)
        if outcome.given != event["tool_input"]:
            return _output("PreToolUse", permissionDecision="allow", updatedInput=outcome.given)
        return Claude().allow(msgspec.convert(event, Event), outcome.call, outcome.decision)

    async def can_use_tool(
        self, name: str, given: dict[str, Any], context: ToolPermissionContext
    ) -> PermissionResult:
        """Claude still asks about some calls that a hook allowed, such as a write under `.git`."""
        reply, wanted = await self._put(name, given, context)
        if admitted := self._admitted.get(context.tool_use_id):
            # The user's reply to a question or a plan comes back as an edit of its input.
            is_dialog = admitted.call.tool == BOOKKEEPING
            if wanted not in (None, admitted.given) and not is_dialog:
                reply = PermissionResultDeny(message=CHANGED)
            if not isinstance(reply, PermissionResultAllow):
                await self._not_run(context.tool_use_id, "the application refused or changed it")
        return reply

    async def after(self, event: Any, call_id: str | None, _: object) -> Any:
        if (admitted := self._admitted.pop(call_id, None)) is None:
            return {}
        run, decision = admitted.run, admitted.decision
        if not decision.filters_result:
            await asyncio.to_thread(run.finish, decision)
            return {}
        try:
            data = _data_in(event["tool_response"])
            kept = await asyncio.to_thread(finished, run, decision, data)
            text = json.dumps(kept, ensure_ascii=False)
        except Exception as error:  # were this hook to fail, the model would get the whole result
            text = str(error) if isinstance(error, Denied) else "Sayso withheld the result."
        return _output("PostToolUse", updatedMCPToolOutput=[{"type": "text", "text": text}])

    async def after_failure(self, event: Any, call_id: str | None, _: object) -> Any:
        await self._fail(call_id, pausing.TOOL_ERROR)
        return {}

    async def _decide(self, run: Run, event: Any) -> _Admitted | PermissionResultDeny:
        name, given = event["tool_name"], event["tool_input"]
        gate, call = RunAdapter(run), _call(run, event, given)
        decision = await asyncio.to_thread(gate.authorize, call)
        if decision.verdict is Verdict.ASK and (gate.has_approver or not self._ask):
            decision = await gate.asking().settle_async(call, decision)
        if not self._ask or (pause := pausing.pause_on(call, decision)) is None:
            return _Admitted(run, call, decision, given)
        # Asked from here rather than by answering `ask`. Any PermissionRequest hook could answer
        # that in the person's place, and the call would run without a second decision.
        question = _Question(
            tool_use_id=event["tool_use_id"],
            agent_id=event.get("agent_id"),
            title=pause.description,
            decision_reason=pause.description,
            display_name=name,
            request=pause.request,
        )
        reply, wanted = await self._put(name, given, question)
        if wanted is None:
            reply = reply if isinstance(reply, PermissionResultDeny) else PermissionResultDeny()
            await asyncio.to_thread(pausing.refuse, run, pause, reply.message)
            return reply
        call = _call(run, event, wanted)
        decision = await asyncio.to_thread(pausing.resume, run, pause, call, approved=True)
        return _Admitted(run, call, decision, wanted)

    async def _put(
        self, name: str, given: dict[str, Any], context: ToolPermissionContext
    ) -> tuple[PermissionResult, dict[str, Any] | None]:
        """The application's reply and, if that is a yes, the input that it wants to run."""
        assert self._ask
        shown = copy.deepcopy(given)
        reply = await self._ask(name, shown, context)
        if not isinstance(reply, PermissionResultAllow):
            return reply, None
        return reply, shown if reply.updated_input is None else reply.updated_input

    async def _not_run(self, call_id: str | None, why: str) -> None:
        await self._fail(call_id, f"not run: {why}")

    async def _fail(self, call_id: str | None, error: str) -> None:
        if admitted := self._admitted.pop(call_id, None):
            await asyncio.to_thread(admitted.run.finish, admitted.decision, error)


def _call(run: Run, event: Any, given: dict[str, Any]) -> Call:
    call = RunAdapter(run).call(*translate(event["tool_name"], given), event["cwd"])
    return msgspec.structs.replace(call, search=search_words(event["tool_name"], given))


def _data_in(response: Any) -> Any:
    """None if it cannot be read, so that the gate records why it is withheld."""
    match response:
        case str(text) | [{"type": "text", "text": str(text)}]:
            with suppress(InputError):
                return parse_json(text)
    return None


def _without_edits(hook: HookCallback) -> HookCallback:
    """Hooks run side by side, so the gate would never see what this one made of the call."""

    async def checked(event: Any, call_id: str | None, context: Any) -> Any:
        output: Any = await hook(event, call_id, context)
        wanted = (output or {}).get("hookSpecificOutput", {}).get("updatedInput")
        return output if wanted is None else _refusal(CHANGED)

    return checked


def _refusal(reason: str) -> dict[str, Any]:
    return _output("PreToolUse", permissionDecision="deny", permissionDecisionReason=reason)


def _output(event: str, **fields: Any) -> dict[str, Any]:
    return {"hookSpecificOutput": {"hookEventName": event, **fields}}
