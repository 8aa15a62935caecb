"""The gate in front of the function tools of the OpenAI Agents SDK."""

import asyncio
import copy
import inspect
import json
from collections.abc import Iterable
from typing import Any

from agents import (
    AgentBase,
    FunctionTool,
    RunContextWrapper,
    Tool,
    ToolApprovalItem,
    ToolGuardrailFunctionOutput,
    ToolOutputGuardrail,
    ToolOutputGuardrailData,
)
from agents.function_schema import function_schema
from agents.result import RunResultBase
from agents.tool import (
    maybe_invoke_function_tool_failure_error_function,
    set_function_tool_failure_error_function,
)
from agents.tool_context import ToolContext
from agents.util._approvals import evaluate_function_tool_approval
from pydantic import BaseModel

from sayso.base.errors import InputError
from sayso.core.decision import Decision, Denied
from sayso.gate.library.gate import Gate
from sayso.gate.library.run import Run
from sayso.gate.library.tools import FAILED, finished, recording_failure
from sayso.hosts.frameworks import pausing
from sayso.hosts.frameworks.pausing import Pause


def guard(gate: Gate | Run, tools: Iterable[Tool]) -> list[Tool]:
    """Copies of the tools that run only when the gate allows, and interrupt when it asks."""
    return [_Guard(gate, tool).guarded() for tool in tools]


def request_of(result: RunResultBase, item: ToolApprovalItem) -> str | None:
    """The request behind one of `result.interruptions`, as `sayso approve` takes it."""
    ledger = _Ledger(result.context_wrapper, item.qualified_name or "")
    pause = ledger.pause(item.call_id or "")
    return pause.request if pause else None


class _Refusal(str):
    """What the model is told in place of a result."""


class _Guard:
    def __init__(self, gate: Gate | Run, tool: Tool) -> None:
        if not isinstance(tool, FunctionTool):
            raise InputError(f"`{tool.name}` is not a function tool, so Sayso cannot guard it")
        self._gate = gate
        self._tool = tool
        self._name = tool.qualified_name
        # The SDK turns a tool's exception into text, which would be recorded as a success.
        self._raising = set_function_tool_failure_error_function(copy.copy(tool), None)
        self._parameters = _parameters_of(tool)

    def guarded(self) -> FunctionTool:
        tool = copy.copy(self._tool)
        tool.is_enabled = self._is_enabled
        tool.needs_approval = self._needs_approval
        tool.on_invoke_tool = self._invoke
        others = tool.tool_output_guardrails or []
        tool.tool_output_guardrails = [ToolOutputGuardrail(_pass_on_refusal, "sayso"), *others]
        return tool

    async def _is_enabled(self, context: RunContextWrapper[Any], agent: AgentBase[Any]) -> bool:
        # The SDK tells a tool nothing of a rejection, but it does ask this before every turn.
        for pause, reason in _Ledger(context, self._name).take_rejected():
            run = pausing.run_of(self._gate, self._name)
            await asyncio.to_thread(pausing.refuse, run, pause, reason)
        setting = self._tool.is_enabled
        enabled = setting(context, agent) if callable(setting) else setting
        return bool(await enabled if inspect.isawaitable(enabled) else enabled)

    async def _needs_approval(
        self, context: RunContextWrapper[Any], args: dict[str, Any], call_id: str
    ) -> bool:
        text = json.dumps(args)
        try:
            if await asyncio.to_thread(self._pauses, _Ledger(context, self._name), text, call_id):
                return True
        except (Denied, ValueError):
            return False  # `_invoke` meets the same trouble, and tells the model
        own = await evaluate_function_tool_approval(self._tool, context, text, call_id)
        return own.outcome != "invoke"

    def _pauses(self, ledger: "_Ledger", text: str, call_id: str) -> bool:
        run = pausing.run_of(self._gate, self._name)
        call = pausing.call_of(run, self._name, self._validated(text))
        if pause := pausing.pause_ahead(run, call):
            ledger.keep(call_id, pause)
        return pause is not None

    async def _invoke(self, context: ToolContext[Any], text: str) -> Any:
        try:
            args = self._validated(text)
        except ValueError:
            return _Refusal(pausing.UNFIT)
        try:
            run = pausing.run_of(self._gate, self._name)
            decision = await self._authorize(run, context, args)
            if not decision.allowed:
                return _Refusal(decision.message)
            return await self._run(run, decision, context, text)
        except Denied as denied:
            return _Refusal(denied)

    async def _authorize(self, run: Run, context: ToolContext[Any], args: Any) -> Decision:
        ledger, call_id = _Ledger(context, self._name), context.tool_call_id
        if pause := ledger.take(call_id):
            call, approved = pausing.call_of(run, self._name, args), ledger.approves(call_id)
            return await asyncio.to_thread(pausing.resume, run, pause, call, approved=approved)
        return await run.authorize_async(self._name, args, wait=0)

    async def _run(self, run: Run, decision: Decision, context: ToolContext[Any], text: str) -> Any:
        try:
            with recording_failure(run, decision):
                result = await self._raising.on_invoke_tool(context, text)
        except Exception as error:
            told = await maybe_invoke_function_tool_failure_error_function(
                function_tool=self._tool, context=context, error=error
            )
            if told is None:
                raise
            return _Refusal(FAILED) if decision.filters_result else told
        return await asyncio.to_thread(finished, run, decision, result)

    def _validated(self, text: str) -> Any:
        """The arguments as the function gets them: converted, and with their defaults."""
        args = json.loads(text or "{}")
        return dict(self._parameters.model_validate(args)) if self._parameters else args


def _parameters_of(tool: FunctionTool) -> type[BaseModel] | None:
    """None for a tool that was not made from a function, and reads its own JSON."""
    if (function := getattr(tool, "__wrapped__", None)) is None:
        return None
    if not inspect.isroutine(function):
        function = function.__call__
    schema = function_schema(function, use_docstring_info=False, strict_json_schema=False)
    return schema.params_pydantic_model


def _pass_on_refusal(data: ToolOutputGuardrailData) -> ToolGuardrailFunctionOutput:
    """A refusal is not held to the tool's output schema."""
    if isinstance(data.output, _Refusal):
        return ToolGuardrailFunctionOutput.reject_content(str(data.output))
    return ToolGuardrailFunctionOutput.allow()


class _Ledger:
    """The SDK's private record of approvals.

    Nothing else that a tool can reach is saved with a `RunState`, so pauses are kept in it too,
    under a name that no tool can have. Nor does anything else tell a yes to one call from
    `always_approve`.
    """

    def __init__(self, context: RunContextWrapper[Any], tool: str) -> None:
        self._context = context
        self._key = f"sayso pauses of {tool}"
        self._tool = tool

    def keep(self, call_id: str, pause: Pause) -> None:
        entry = self._context._get_or_create_approval_entry(self._key)
        entry.rejection_messages[call_id] = pause.dump()

    def pause(self, call_id: str) -> Pause | None:
        return Pause.load(self._pauses().get(call_id))

    def take(self, call_id: str) -> Pause | None:
        return Pause.load(self._pauses().pop(call_id, None))

    def approves(self, call_id: str) -> bool:
        return any(call_id in entry.approved for entry in self._context._approvals.values())

    def take_rejected(self) -> list[tuple[Pause, str]]:
        context, tool = self._context, self._tool
        rejected = [id_ for id_ in self._pauses() if context.is_tool_approved(tool, id_) is False]
        reasons = ((self.take(id_), context.get_rejection_message(tool, id_)) for id_ in rejected)
        return [(pause, reason or "") for pause, reason in reasons if pause]

    def _pauses(self) -> dict[str, str]:
        entry = self._context._approvals.get(self._key)
        return entry.rejection_messages if entry else {}
