"""The adapters beside a framework's other parts."""

import pydantic_ai
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from pydantic_ai.models.test import TestModel as CallsEveryTool

from sayso.langchain import SaysoMiddleware
from sayso.pydantic_ai import SaysoCapability
from tests.frameworks.drivers import hr_tools


def test_an_edit_in_langchains_own_review_is_checked(run):
    class Model(GenericFakeChatModel):
        def bind_tools(self, tools, **_):
            return self

    ran, name, thread = [], "read_evaluation", {"configurable": {"thread_id": "1"}}
    call = AIMessage("", tool_calls=[{"name": name, "args": {"employeeId": 100}, "id": "1"}])
    agent = create_agent(
        Model(messages=iter([call, "done"])),
        hr_tools(ran),
        middleware=[HumanInTheLoopMiddleware({name: True}), SaysoMiddleware(run)],
        checkpointer=InMemorySaver(),
    )
    agent.invoke({"messages": [("user", "go")]}, thread)
    edit = {"type": "edit", "edited_action": {"name": name, "args": {"employeeId": 200}}}
    result = agent.invoke(Command(resume={"decisions": [edit]}), thread)
    assert (ran, "no access" in str(result["messages"][-2].content)) == ([], True)


def test_a_toolset_given_to_one_pydantic_run_is_guarded(run, hr):
    ran = []
    agent = pydantic_ai.Agent(CallsEveryTool(), capabilities=[SaysoCapability(run)])
    agent.run_sync("go", toolsets=[pydantic_ai.FunctionToolset(hr_tools(ran)[:1])])
    assert (ran, [each["reason"] for each in hr.records("decision")]) == ([], ["not_related"])
