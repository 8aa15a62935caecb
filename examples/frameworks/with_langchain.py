"""A refund waits for your yes. The model is scripted, so this needs no key."""

from pathlib import Path

from langchain.agents import create_agent
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from sayso import Gate
from sayso.langchain import SaysoMiddleware


def refund(order: str, amount: int) -> str:
    """Refunds an order."""
    print(f"Refunded {amount} on {order}.")
    return "refunded"


class ScriptedModel(GenericFakeChatModel):
    def bind_tools(self, tools, **_):
        return self


gate = Gate.open(Path(__file__).with_name("sayso.yaml"))
call = {"name": "refund", "args": {"order": "A-17", "amount": 40}, "id": "1"}
model = ScriptedModel(messages=iter([AIMessage("", tool_calls=[call]), "Done."]))
agent = create_agent(
    model, [refund], middleware=[SaysoMiddleware(gate)], checkpointer=InMemorySaver()
)

with gate.start(user="dana", agent="assistant"):
    thread = {"configurable": {"thread_id": "1"}}
    result = agent.invoke({"messages": [("user", "Refund order A-17.")]}, thread)
    while "__interrupt__" in result:
        replies = {}
        for pause in result["__interrupt__"]:
            yes = input(f"{pause.value['action_requests'][0]['description']}? [y/N] ") == "y"
            replies[pause.id] = {"decisions": [{"type": "approve" if yes else "reject"}]}
        result = agent.invoke(Command(resume=replies), thread)
    print(result["messages"][-1].content)
