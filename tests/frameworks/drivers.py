"""Each framework's real agent loop, with its test model, behind one small interface.

A driver's model makes the given calls in one turn and then stops. `start` and `resume` return an
Outcome, whose `saved` state is all that the next driver, perhaps in another process, is given.
"""

import asyncio
import pickle
from dataclasses import dataclass


@dataclass
class Outcome:
    told: list[str]
    """What the model was given for its calls."""
    requests: list[str]
    """Sayso's requests, one for each paused call."""
    saved: object


def hr_tools(ran):
    def read_evaluation(employeeId: int, period: str = "2026-H1") -> str:
        """Reads an evaluation."""
        ran.append(("read", employeeId, period))
        return "meets expectations"

    def write_evaluation(employeeId: int, comment: str) -> str:
        """Writes an evaluation."""
        if comment == "crash":
            raise RuntimeError("the database is down")
        ran.append(("write", employeeId, comment))
        return "saved"

    def search_evaluations(readable: bool) -> object:
        """Finds evaluations."""
        hits = [{"employeeId": 100}, {"employeeId": 200}]
        return {"hits": hits, "total": 2} if readable else "100 and 200"

    return [read_evaluation, write_evaluation, search_evaluations]


class Driver:
    def __init__(self, gate):
        self.gate = gate
        self.ran = []
        self.tools = hr_tools(self.ran)


class OpenAIAgents(Driver):
    def start(self, *calls):
        from agents.testing import function_call

        made = [function_call(*call, call_id=f"call-{n}") for n, call in enumerate(calls)]
        return asyncio.run(self.go(self.agent(made), "go"))

    def resume(self, saved, answer):
        from agents import RunState

        async def resumed():
            agent = self.agent()
            state = await RunState.from_string(agent, saved)
            for item in state.get_interruptions():
                (state.approve if answer == "approve" else state.reject)(item)
            return await self.go(agent, state)

        return asyncio.run(resumed())

    def agent(self, *turns):
        from agents import Agent, function_tool
        from agents.testing import ScriptedModel, assistant_message

        from sayso.openai_agents import guard

        model = ScriptedModel([*filter(None, turns), [assistant_message("done")]])
        return Agent("hr", model=model, tools=guard(self.gate, map(function_tool, self.tools)))

    async def go(self, agent, given):
        from agents import RunConfig, Runner

        from sayso.openai_agents import request_of

        result = await Runner.run(agent, given, run_config=RunConfig(tracing_disabled=True))
        sent = agent.model.last_call.input if agent.model.last_call else []
        told = [item["output"] for item in sent if item.get("type") == "function_call_output"]
        requests = [request_of(result, item) for item in result.interruptions]
        return Outcome(told, requests, result.to_state().to_string())


class LangChain(Driver):
    def start(self, *calls):
        from langchain_core.messages import AIMessage

        made = [
            {"name": name, "args": args, "id": f"call-{n}"} for n, (name, args) in enumerate(calls)
        ]
        return self.go([AIMessage("", tool_calls=made)], {"messages": [("user", "go")]}, ())

    def resume(self, saved, answer):
        from langgraph.types import Command

        interrupts, stores = pickle.loads(saved)
        decision = {"type": answer}
        if isinstance(answer, dict):
            decision = {"type": "edit", "edited_action": {"args": answer}}
        replies = {each: {"decisions": [decision]} for each in interrupts}
        return self.go([], Command(resume=replies), stores)

    def go(self, turns, given, stores):
        from langchain.agents import create_agent
        from langchain_core.language_models import GenericFakeChatModel
        from langgraph.checkpoint.memory import InMemorySaver

        from sayso.langchain import SaysoMiddleware

        class Model(GenericFakeChatModel):
            def bind_tools(self, tools, **_):
                return self

        saver = InMemorySaver()
        kept = (saver.storage["1"], saver.writes, saver.blobs)
        for store, content in zip(kept, stores, strict=False):
            store.update(content)
        model, middleware = Model(messages=iter([*turns, "done"])), [SaysoMiddleware(self.gate)]
        agent = create_agent(model, self.tools, middleware=middleware, checkpointer=saver)
        result = self.invoke(agent, given, {"configurable": {"thread_id": "1"}})
        paused = result.get("__interrupt__", [])
        told = [message.content for message in result["messages"] if message.type == "tool"]
        saved = pickle.dumps(([each.id for each in paused], [dict(store) for store in kept]))
        return Outcome(told, [each.value["sayso_request"] for each in paused], saved)

    def invoke(self, agent, given, config):
        return agent.invoke(given, config)


class LangChainAsync(LangChain):
    def invoke(self, agent, given, config):
        return asyncio.run(agent.ainvoke(given, config))


class PydanticAI(Driver):
    def start(self, *calls):
        from pydantic_ai.messages import ToolCallPart

        made = [ToolCallPart(*call, tool_call_id=f"call-{n}") for n, call in enumerate(calls)]
        return self.go([made], user_prompt="go")

    def resume(self, saved, answer):
        from pydantic_ai import DeferredToolResults, ModelMessagesTypeAdapter, ToolApproved

        paused, history = saved
        edited = isinstance(answer, dict)
        reply = ToolApproved(override_args=answer) if edited else answer == "approve"
        return self.go(
            [],
            message_history=ModelMessagesTypeAdapter.validate_json(history),
            deferred_tool_results=DeferredToolResults(approvals=dict.fromkeys(paused, reply)),
        )

    def go(self, turns, **given):
        from pydantic_ai import Agent, DeferredToolRequests
        from pydantic_ai.messages import ModelResponse, TextPart
        from pydantic_ai.models.function import FunctionModel

        from sayso.pydantic_ai import SaysoCapability

        told = []

        def model(messages, _):
            parts = [part for message in messages for part in message.parts]
            told[:] = [str(part.content) for part in parts if part.part_kind in RETURNS]
            return ModelResponse(turns.pop(0) if turns else [TextPart("done")])

        agent = Agent(
            FunctionModel(model),
            tools=self.tools,
            capabilities=[SaysoCapability(self.gate)],
            output_type=[str, DeferredToolRequests],
        )
        result = asyncio.run(agent.run(**given))
        paused = getattr(result.output, "metadata", {})
        requests = [each["sayso_request"] for each in paused.values()]
        return Outcome(told, requests, (list(paused), result.all_messages_json()))


RETURNS = ("tool-return", "retry-prompt")
DRIVERS = [OpenAIAgents, LangChain, LangChainAsync, PydanticAI]
