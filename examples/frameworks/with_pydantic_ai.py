"""A refund waits for your yes. The model is scripted, so this needs no key."""

from pathlib import Path

from pydantic_ai import Agent, DeferredToolRequests, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from sayso import Gate
from sayso.pydantic_ai import SaysoCapability


def refund(order: str, amount: int) -> str:
    """Refunds an order."""
    print(f"Refunded {amount} on {order}.")
    return "refunded"


gate = Gate.open(Path(__file__).with_name("sayso.yaml"))
script = iter([ToolCallPart("refund", {"order": "A-17", "amount": 40}), TextPart("Done.")])
agent = Agent(
    FunctionModel(lambda messages, info: ModelResponse([next(script)])),
    tools=[refund],
    capabilities=[SaysoCapability(gate)],
    output_type=[str, DeferredToolRequests],
)

with gate.start(user="dana", agent="assistant"):
    result = agent.run_sync("Refund order A-17.")
    while isinstance(paused := result.output, DeferredToolRequests):
        approvals = {
            call.tool_call_id: input(f"{call.tool_name} {call.args}? [y/N] ") == "y"
            for call in paused.approvals
        }
        result = agent.run_sync(
            message_history=result.all_messages(),
            deferred_tool_results=paused.build_results(approvals=approvals),
        )
    print(result.output)
