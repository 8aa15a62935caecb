"""`sayso mcp --server`: a `sayso serve` decides and records."""

import asyncio

from mcp import Client

from sayso import Gate
from tests.mcp.processes import DANA, gated
from tests.mcp.wire import JOON, MINA, Wire, call, outcomes, refusal
from tests.server.serving import serving


def test_a_proxy_with_no_policy_or_state_follows_the_server(hr, upstream, tmp_path, monkeypatch):
    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()

    async def session(server):
        options = "--server", server.address, *DANA, "--url", upstream
        proxy = gated(*options, SAYSO_KEY=server.key(), SAYSO_HOME=str(elsewhere))
        async with Client(proxy) as client:
            assert "drop_tables" not in {tool.name for tool in (await client.list_tools()).tools}
            assert not (await client.call_tool("read_evaluation", MINA)).is_error
            assert (await client.call_tool("read_evaluation", JOON)).is_error
            headers = (await client.call_tool("test_headers")).content[0].text
            assert "mcp-method" in headers
            assert "authorization" not in headers and "sayso_" not in headers
            server.kill()
            unreached = await client.call_tool("read_evaluation", MINA)
            assert unreached.meta["sayso/decision"]["reason"] == "error"

    with serving(hr) as server:
        monkeypatch.chdir(elsewhere)
        asyncio.run(session(server))
    reasons = [record["reason"] for record in hr.records("decision")]
    assert (reasons, outcomes(hr)) == (["allowed", "not_related", "allowed"], ["success"] * 2)
    assert not any(elsewhere.iterdir())


def test_a_runs_token_is_enough_to_filter_and_to_continue_an_approved_call(hr):
    with serving(hr) as server, Gate.connect(server.address, wait=0) as gate:
        wire = Wire(gate.attach(hr.run().token), stateless=True)
        found = {"structuredContent": {"hits": [MINA, JOON]}}
        result = wire.served(call("evaluation.search", {}), found)
        assert result["structuredContent"] == {"hits": [MINA]}

        write, pause = call("write_evaluation", MINA), {"resultType": "input_required"}
        hr.approve(refusal(wire.stopped(write))["request"])
        state = wire.served(write, pause)["requestState"]
        wire.served(call("write_evaluation", MINA, requestState=state), {})
    assert outcomes(hr) == ["success", "success"]
