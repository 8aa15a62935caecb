"""The gate as middleware for LangChain agents, which pause through LangGraph."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Annotated, Any, NotRequired

from langchain.agents.middleware import AgentMiddleware, AgentState, ToolCallRequest
from langchain.agents.middleware.types import PrivateStateAttr
from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool
from langgraph.types import Command, interrupt
from pydantic import BaseModel, ValidationError

from sayso.base.terms import Reason, Verdict
from sayso.core.call import Call
from sayso.core.decision import Decision, Denied
from sayso.gate.library.gate import Gate
from sayso.gate.library.run import Run
from sayso.gate.library.tools import FAILED, recording_failure
from sayso.hosts.frameworks import pausing
from sayso.hosts.frameworks.pausing import Pause

_Result = ToolMessage | Command[Any]


class _State(AgentState[Any]):
    sayso_pauses: NotRequired[Annotated[dict[str, str], PrivateStateAttr]]


class SaysoMiddleware(AgentMiddleware[_State, Any, Any]):
    """List it last, so that no other middleware changes a call after it was checked.

    Whether a call pauses is fixed in the checkpoint. LangGraph runs a paused step again from its
    start, so working that out afresh could skip the interrupt, and with it the person's no.
    """

    state_schema = _State

    def __init__(self, gate: Gate | Run) -> None:
        super().__init__()
        self._gate = gate
        self._offered: dict[str, BaseTool] = {}

    def wrap_model_call(self, request: Any, handler: Callable[[Any], Any]) -> Any:
        self._note_tools(request.tools)
        return handler(request)

    async def awrap_model_call(self, request: Any, handler: Callable[[Any], Any]) -> Any:
        self._note_tools(request.tools)
        return await handler(request)

    def after_model(self, state: _State, runtime: Any) -> dict[str, Any] | None:
        pauses = {}
        for wanted in getattr(state["messages"][-1], "tool_calls", ()):
            if tool := self._offered.get(wanted["name"]):
                with suppress(Denied):  # the call's own turn meets it again, and tells the model
                    run = pausing.run_of(self._gate, tool.name)
                    if pause := pausing.pause_ahead(run, _call(run, tool, wanted)):
                        pauses[wanted["id"]] = pause.dump()
        return {"sayso_pauses": pauses} if pauses or state.get("sayso_pauses") else None

    async def aafter_model(self, state: _State, runtime: Any) -> dict[str, Any] | None:
        return await asyncio.to_thread(self.after_model, state, runtime)

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _Result]
    ) -> _Result:
        try:
            run = pausing.run_of(self._gate, request.tool_call["name"])
            if pause := _pause(request):
                request, decision = _resumed(
                    run, request, pause, interrupt(_question(request, pause))
                )
            else:
                call = _call(run, request.tool, request.tool_call)
                decision = run.authorize(call.tool, call.args, wait=0)
            if not decision.allowed:
                raise Denied(decision)
            with recording_failure(run, decision):
                result = handler(request)
            return _finished(run, decision, result)
        except Denied as denied:
            return _refusal(request, denied)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_Result]]
    ) -> _Result:
        try:
            run = pausing.run_of(self._gate, request.tool_call["name"])
            if pause := _pause(request):
                reply = interrupt(_question(request, pause))
                request, decision = await asyncio.to_thread(_resumed, run, request, pause, reply)
            else:
                call = _call(run, request.tool, request.tool_call)
                decision = await run.authorize_async(call.tool, call.args, wait=0)
            if not decision.allowed:
                raise Denied(decision)
            with recording_failure(run, decision):
                result = await handler(request)
            return await asyncio.to_thread(_finished, run, decision, result)
        except Denied as denied:
            return _refusal(request, denied)

    def _note_tools(self, tools: list[Any]) -> None:
        """`after_model` needs their schemas, and is not given them."""
        self._offered |= {tool.name: tool for tool in tools if isinstance(tool, BaseTool)}


def _call(run: Run, tool: BaseTool | None, wanted: Mapping[str, Any]) -> Call:
    """With the arguments as the tool gets them: converted, and with their defaults."""
    args, schema = wanted["args"], tool and tool.tool_call_schema
    if tool and isinstance(schema, type) and issubclass(schema, BaseModel):
        # The whole schema has the tool's own validators, but also any injected arguments.
        whole: Any = tool.get_input_schema()
        if getattr(whole, "model_fields", {}).keys() == schema.model_fields.keys():
            schema = whole
        try:
            args = dict(schema.model_validate(args))
        except ValidationError:
            raise _denied(Reason.INVALID_ARGUMENTS, pausing.UNFIT) from None
    return pausing.call_of(run, tool.name if tool else wanted["name"], args)


def _pause(request: ToolCallRequest) -> Pause | None:
    pauses = request.state.get("sayso_pauses", {}) if isinstance(request.state, dict) else {}
    return Pause.load(pauses.get(request.tool_call["id"]))


def _question(request: ToolCallRequest, pause: Pause) -> dict[str, Any]:
    """In the shape of `HumanInTheLoopMiddleware`, so that its front ends can show it."""
    name, args = request.tool_call["name"], request.tool_call["args"]
    return {
        "action_requests": [{"name": name, "args": args, "description": pause.description}],
        "review_configs": [
            {"action_name": name, "allowed_decisions": ["approve", "edit", "reject"]}
        ],
        "sayso_request": pause.request,
    }


def _resumed(
    run: Run, request: ToolCallRequest, pause: Pause, reply: Any
) -> tuple[ToolCallRequest, Decision]:
    name = request.tool_call["name"]
    match reply:
        case {"decisions": [{"type": "approve"}]}:
            pass
        case {"decisions": [{"type": "edit", "edited_action": {"args": args} as edit}]} if (
            edit.get("name", name) == name
        ):
            request = request.override(tool_call={**request.tool_call, "args": args})
        case {"decisions": [{"type": "reject", "message": str(reason)}]} if reason:
            pausing.refuse(run, pause, reason)
            raise _denied(Reason.REJECTED, f"{pausing.SAID_NO} {reason}")
        case _:  # anything that is not clearly a yes
            pausing.refuse(run, pause)
            raise _denied(Reason.REJECTED, pausing.SAID_NO)
    call = _call(run, request.tool, request.tool_call)
    return request, pausing.resume(run, pause, call, approved=True)


def _finished(run: Run, decision: Decision, result: _Result) -> _Result:
    failed = isinstance(result, ToolMessage) and result.status == "error"
    run.finish(decision, pausing.TOOL_ERROR if failed else None)
    if not decision.filters_result:
        return result
    if failed:
        raise _denied(Reason.ERROR, FAILED)
    content = result.content if isinstance(result, ToolMessage) else None
    with suppress(ValueError):
        content = json.loads(content) if isinstance(content, str) else content
    kept = json.dumps(run.filter(decision, content), ensure_ascii=False)
    assert isinstance(result, ToolMessage)  # `filter` withholds anything else
    return result.model_copy(update={"content": kept, "artifact": None})


def _denied(reason: Reason, message: str) -> Denied:
    return Denied(Decision(Verdict.DENY, reason, message=message))


def _refusal(request: ToolCallRequest, denied: Denied) -> ToolMessage:
    call = request.tool_call
    return ToolMessage(str(denied), name=call["name"], tool_call_id=call["id"], status="error")
