"""What is particular to the OpenAI Agents SDK."""

import asyncio

import pytest
from agents import Agent, RunConfig, RunContextWrapper, Runner, WebSearchTool, function_tool
from agents.testing import ScriptedModel, assistant_message, function_call
from pydantic import BaseModel

from sayso import SaysoError
from sayso.openai_agents import guard, request_of
from tests.frameworks.drivers import hr_tools


def write(comment, employee=100):
    args = {"employeeId": employee, "comment": comment}
    return function_call("write_evaluation", args, call_id=comment)


def agent_with(gate, tools, *turns):
    model = ScriptedModel([*turns, [assistant_message("done")]])
    return Agent("hr", model=model, tools=guard(gate, tools))


def go(agent, given="go"):
    return asyncio.run(Runner.run(agent, given, run_config=RunConfig(tracing_disabled=True)))


def test_always_approve_covers_only_the_call_that_was_shown(run):
    ran = []
    turns = [write("shown"), write("beside it")], [write("later"), write("stranger", 200)]
    agent = agent_with(run, map(function_tool, hr_tools(ran)), *turns)
    state = go(agent).to_state()
    state.approve(state.get_interruptions()[0], always_approve=True)
    assert go(agent, state).final_output == "done"
    assert ran == [("write", 100, "shown")]


def test_a_resume_without_an_answer_stays_paused_on_the_same_request(run):
    ran = []
    agent = agent_with(run, map(function_tool, hr_tools(ran)), [write("good")])
    first = go(agent)
    again = go(agent, first.to_state())
    requests = [request_of(each, *each.interruptions) for each in (first, again)]
    assert (ran, requests[0][:4], requests[1]) == ([], "req-", requests[0])


def test_a_tool_keeps_its_own_settings(run):
    ran = []
    read, write_, _ = hr_tools(ran)
    tools = [function_tool(read, needs_approval=True), function_tool(write_, is_enabled=False)]
    call = function_call("read_evaluation", {"employeeId": 100}, call_id="1")
    agent = agent_with(run, tools, [call])
    assert (len(go(agent).interruptions), ran) == (1, [])
    assert [tool.name for tool in agent.model.last_call.tools] == ["read_evaluation"]


class Saved(BaseModel):
    ok: bool


class Writer:
    async def __call__(self, context: RunContextWrapper, employeeId: int, comment: str) -> Saved:
        return Saved(ok=True)


def test_a_denial_need_not_fit_the_output_schema(run):
    tool = function_tool(Writer(), name_override="write_evaluation", output_type=Saved)
    agent = agent_with(run, [tool], [write("good", 200)])
    go(agent)
    assert "no access" in agent.model.last_call.input[-1]["output"]


def test_a_hosted_tool_is_not_passed_off_as_guarded(run):
    with pytest.raises(SaysoError, match="not a function tool"):
        guard(run, [WebSearchTool()])
