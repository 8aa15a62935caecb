"""A server made with the official SDK. With the argument `http`, it prints its port."""

import asyncio
import json
import socket
import sys

import uvicorn
from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.types import ElicitRequest, ElicitRequestFormParams, InputRequiredResult
from pydantic import BaseModel

server = MCPServer("test", log_level="ERROR")
cancelled = asyncio.Queue()


class Why(BaseModel):
    why: str


@server.tool()
async def read_evaluation(employeeId: int, period: str, ctx: Context) -> str:
    await ctx.report_progress(1, 2)
    return f"evaluation {employeeId}"


@server.tool()
async def write_evaluation(employeeId: int, ctx: Context) -> str | InputRequiredResult:
    if ctx.protocol_version < "2026":
        return (await ctx.elicit("Why?", Why)).data.why
    if ctx.input_responses:
        return ctx.input_responses["why"].content["why"]
    form = ElicitRequestFormParams(message="Why?", requested_schema=Why.model_json_schema())
    return InputRequiredResult(input_requests={"why": ElicitRequest(params=form)})


@server.tool()
async def test_hang(ctx: Context) -> str:
    try:
        await ctx.report_progress(0)
        return await asyncio.Future()
    finally:
        cancelled.put_nowait("cancelled")


@server.tool()
async def test_await_cancellation() -> str:
    return await cancelled.get()


@server.tool()
async def test_headers(ctx: Context) -> str:
    return json.dumps(dict(ctx.headers or {}))


@server.tool()
async def drop_tables() -> str:
    return "dropped"


@server.resource("hr://employees/{employeeId}")
def profile(employeeId: str) -> str:
    return f"profile {employeeId}"


@server.prompt()
def review(employeeId: str) -> str:
    return f"review {employeeId}"


if sys.argv[1:] == ["http"]:
    listening = socket.create_server(("127.0.0.1", 0))
    print(listening.getsockname()[1], flush=True)
    config = uvicorn.Config(server.streamable_http_app(), log_level="error")
    uvicorn.Server(config).run([listening])
else:
    server.run()
