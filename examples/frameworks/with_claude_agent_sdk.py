"""A refund waits for your yes. This one calls a model, so it needs ANTHROPIC_API_KEY."""

import asyncio
from pathlib import Path

from claude_agent_sdk import (
    ClaudeAgentOptions,
    PermissionResultAllow,
    PermissionResultDeny,
    ResultMessage,
    create_sdk_mcp_server,
    query,
    tool,
)

from sayso import Gate
from sayso.claude_agent_sdk import guard


@tool("refund", "Refunds an order.", {"order": str, "amount": int})
async def refund(args):
    print(f"Refunded {args['amount']} on {args['order']}.")
    return {"content": [{"type": "text", "text": "refunded"}]}


async def ask_a_person(name, args, context):
    yes = await asyncio.to_thread(input, f"{name} {args}? [y/N] ") == "y"
    return PermissionResultAllow() if yes else PermissionResultDeny()


gate = Gate.open(Path(__file__).with_name("sayso.yaml"))
options = ClaudeAgentOptions(
    tools=[],
    mcp_servers={"shop": create_sdk_mcp_server("shop", tools=[refund])},
    can_use_tool=ask_a_person,
    setting_sources=[],
)


async def main() -> None:
    with gate.start(user="dana", agent="assistant"):
        async for message in query(prompt="Refund 40 on A-17.", options=guard(gate, options)):
            if isinstance(message, ResultMessage):
                print(message.result)


asyncio.run(main())
