"""The official client and an SDK server, over each transport and in both protocol generations."""

import asyncio
import json
from contextlib import ExitStack

import pytest
from mcp import Client, MCPError
from mcp.types import ElicitResult

from tests.mcp.processes import DANA, SDK_SERVER, gated, listener, over_http
from tests.mcp.wire import JOON, MINA, PATIENCE, open_request, outcomes

VERSIONS = {"legacy": "2025-11-25", "auto": "2026-07-28"}
UPSTREAM_TOKEN = {"SAYSO_MCP_TOKEN": "the-proxys-own"}


async def said(client, tool, arguments=None, **options):
    return (await client.call_tool(tool, arguments, **options)).content[0].text


async def give_reason(context, params):
    return ElicitResult(action="accept", content={"why": "a good half year"})


async def tools_are_listed_and_decided(client):
    names = {tool.name for tool in (await client.list_tools()).tools}
    assert "read_evaluation" in names and "drop_tables" not in names
    calls = (said(client, "read_evaluation", each) for each in [MINA, JOON] * 5)
    refused = "Sayso refused this call: the user has no access to what it names."
    assert await asyncio.gather(*calls) == ["evaluation 100", refused] * 5
    assert (await client.call_tool("drop_tables")).is_error


async def resources_and_prompts_are_decided(client):
    assert (await client.read_resource("hr://employees/100")).contents[0].text == "profile 100"
    with pytest.raises(MCPError, match="no access"):
        await client.read_resource("hr://employees/200")
    prompt = await client.get_prompt("review", {"employeeId": "100"})
    assert prompt.messages[0].content.text == "review 100"
    with pytest.raises(MCPError, match="no access"):
        await client.get_prompt("review", {"employeeId": "200"})


async def progress_and_cancellation_pass(client):
    begun = asyncio.Event()

    async def progress(*_):
        begun.set()

    hanging = asyncio.create_task(said(client, "test_hang", progress_callback=progress))
    await begun.wait()
    hanging.cancel()
    assert await said(client, "test_await_cancellation") == "cancelled"


async def an_approved_call_may_ask_the_user(client, hr):
    writing = asyncio.create_task(said(client, "write_evaluation", {"employeeId": 100}))
    await asyncio.to_thread(lambda: hr.approve(open_request(hr)))
    assert await writing == "a good half year"


@pytest.mark.parametrize("mode", VERSIONS)
@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_a_whole_session(hr, request, transport, mode):
    async def session(server):
        async with (
            asyncio.timeout(2 * PATIENCE),
            Client(server, mode=mode, elicitation_callback=give_reason) as client,
        ):
            assert client.protocol_version == VERSIONS[mode]
            await tools_are_listed_and_decided(client)
            await resources_and_prompts_are_decided(client)
            await progress_and_cancellation_pass(client)
            await an_approved_call_may_ask_the_user(client, hr)
            return json.loads(await said(client, "test_headers"))

    with ExitStack() as stack:
        if transport == "stdio":
            asyncio.run(session(gated(*DANA, "--wait", "2m", "--", *SDK_SERVER)))
        else:
            options = ("--wait", "2m", "--url", request.getfixturevalue("upstream"))
            url, token = stack.enter_context(listener(*options, **UPSTREAM_TOKEN)), hr.run().token
            headers = asyncio.run(session(over_http(url, token)))
            assert headers["authorization"] == "Bearer the-proxys-own"
            assert token not in json.dumps(headers)

    allowed = [record for record in hr.records("decision") if record["verdict"] == "allow"]
    assert sorted(outcomes(hr)) == ["cancelled", *["success"] * (len(allowed) - 1)]
    assert [record["approval"] for record in allowed].count("HUMAN_APPROVED") == 1
