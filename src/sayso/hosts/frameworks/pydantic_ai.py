"""The gate as a capability of a Pydantic AI agent."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pydantic_ai import ApprovalRequired, RunContext
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
from pydantic_ai.exceptions import ModelRetry, ToolFailed
from pydantic_ai.messages import ModelMessage, ModelResponse, ToolReturnPart
from pydantic_ai.models import ModelRequestContext
from pydantic_ai.toolsets import AbstractToolset, ToolsetTool, WrapperToolset

from sayso.core.decision import Decision, Denied
from sayso.gate.library.gate import Gate
from sayso.gate.library.run import Run
from sayso.gate.library.tools import FAILED, finished, recording_failure
from sayso.hosts.frameworks import pausing
from sayso.hosts.frameworks.pausing import Pause

_PAUSES = "sayso_pauses"


@dataclass
class SaysoCapability(AbstractCapability[Any]):
    """Guards every tool that the agent runs. An `ask` becomes a deferred tool request."""

    gate: Gate | Run

    @classmethod
    def get_serialization_name(cls) -> None:
        return None

    def get_ordering(self) -> CapabilityOrdering:
        # Nearest to the tool, so that nothing changes a call after it was checked.
        return CapabilityOrdering(position="innermost")

    def get_wrapper_toolset(self, toolset: AbstractToolset[Any]) -> AbstractToolset[Any]:
        return _Guarded(toolset, self.gate)

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        """A call that a person denied never reaches the toolset, so its no is picked up here."""
        for part in _latest_returns(ctx.messages):
            pause = Pause.load(_pauses(ctx.messages).get(part.tool_call_id))
            if pause and part.outcome == "denied":
                run = pausing.run_of(self.gate, part.tool_name)
                await asyncio.to_thread(pausing.refuse, run, pause, str(part.content))
        return request_context


@dataclass
class _Guarded(WrapperToolset[Any]):
    gate: Gate | Run

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> Any:
        try:
            run = pausing.run_of(self.gate, name)
            decision = await _authorize(run, name, tool_args, ctx)
            if not decision.allowed:
                raise Denied(decision)
            with recording_failure(run, decision):
                result = await super().call_tool(name, tool_args, ctx, tool)
            return await asyncio.to_thread(finished, run, decision, result)
        except Denied as denied:
            raise ToolFailed(str(denied)) from None
        except (ModelRetry, ToolFailed):  # the two whose text reaches the model
            if decision.filters_result:
                raise ToolFailed(FAILED) from None
            raise


async def _authorize(run: Run, name: str, args: dict[str, Any], ctx: RunContext[Any]) -> Decision:
    call, call_id = pausing.call_of(run, name, args), ctx.tool_call_id or ""
    if pause := Pause.load(_pauses(ctx.messages).get(call_id)):
        approved = ctx.tool_call_approved
        return await asyncio.to_thread(pausing.resume, run, pause, call, approved=approved)
    decision = await run.authorize_async(name, call.args, wait=0)
    if (pause := pausing.pause_on(call, decision)) and (response := _response(ctx.messages)):
        pauses = _pauses(ctx.messages) | {call_id: pause.dump()}
        response.metadata = (response.metadata or {}) | {_PAUSES: pauses}
        raise ApprovalRequired({"sayso_request": pause.request, "description": pause.description})
    return decision


def _response(messages: list[ModelMessage]) -> ModelResponse | None:
    """It made the calls. Its metadata is saved with the history, and never sent to the model."""
    return next((each for each in reversed(messages) if isinstance(each, ModelResponse)), None)


def _pauses(messages: list[ModelMessage]) -> dict[str, str]:
    response = _response(messages)
    return dict((response.metadata or {}).get(_PAUSES, {})) if response else {}


def _latest_returns(messages: list[ModelMessage]) -> Iterator[ToolReturnPart]:
    for message in reversed(messages):
        if isinstance(message, ModelResponse):
            return
        yield from (part for part in message.parts if isinstance(part, ToolReturnPart))
