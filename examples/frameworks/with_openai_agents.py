"""A refund waits for your yes. The model is scripted, so this needs no key."""

import asyncio
from pathlib import Path

from agents import Agent, Runner, function_tool, set_tracing_disabled
from agents.testing import ScriptedModel, assistant_message, function_call

from sayso import Gate
from sayso.openai_agents import guard


@function_tool
def refund(order: str, amount: int) -> str:
    """Refunds an order."""
    print(f"Refunded {amount} on {order}.")
    return "refunded"


set_tracing_disabled(True)
gate = Gate.open(Path(__file__).with_name("sayso.yaml"))
call = function_call("refund", {"order": "A-17", "amount": 40}, call_id="1")
model = ScriptedModel([[call], [assistant_message("Done.")]])
agent = Agent("assistant", model=model, tools=guard(gate, [refund]))


async def main() -> None:
    with gate.start(user="dana", agent="assistant"):
        result = await Runner.run(agent, "Refund order A-17.")
        while result.interruptions:
            state = result.to_state()
            for item in result.interruptions:
                yes = input(f"{item.name} {item.arguments}? [y/N] ") == "y"
                (state.approve if yes else state.reject)(item)
            result = await Runner.run(agent, state)
        print(result.final_output)


asyncio.run(main())
