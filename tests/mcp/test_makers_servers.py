"""Behind the gate: the MCP project's git and SQLite servers, and a REST service with a lookup."""

import asyncio
import json
import sqlite3
import subprocess
from contextlib import closing

import httpx
import pytest
from mcp import Client

from sayso import Denied
from tests.data.support import SHOP, SHOP_ROWS, Tickets
from tests.mcp.processes import DANA, gated
from tests.python_tools import python_program
from tests.sql.test_policy import POLICY as SQL_POLICY
from tests.workspace import finish

GIT_POLICY = """\
version: 1
mode: auto
model: |
  model
    schema 1.1
  type user
  type repo
    relations
      define writer: [user]
      define reader: [user] or writer
roles:
  staff: {members: ["user:*"], permissions: ["git:use"]}
agents:
  assistant: {scope: ["git:use"]}
operations:
  git.read:
    tools: [git_status, git_log]
    permission: "git:use"
    risk: read
    target: {from: repo_path, type: repo, relation: reader}
  git.branch:
    tools: [git_create_branch]
    permission: "git:use"
    risk: write
    target: {from: repo_path, type: repo, relation: writer}
limits:
  branches: {operations: [git.branch], per: run, max: 1}
pins: git-tools.json
"""


def outcomes(server, calls):
    """For each call, made before any listing, its text or why it was refused. Then the tools."""

    async def session():
        async with Client(gated(*DANA, "--", *server)) as client:
            replies = [await client.call_tool(*call) for call in calls]
            return replies, sorted(tool.name for tool in (await client.list_tools()).tools)

    replies, tools = asyncio.run(session())
    refusals = [(each.meta or {}).get("sayso/decision") for each in replies]
    pairs = zip(replies, refusals, strict=True)
    return [no["reason"] if no else reply.content[0].text for reply, no in pairs], tools


@pytest.mark.long
def test_the_git_server_with_pins_and_a_limit(workspace):
    server = [python_program("mcp-server-git", "2026.10.19")]
    own, shared, other = (str(workspace.folder / name) for name in ("own", "shared", "other"))
    for folder in (own, shared, other):
        workspace.git("init", "--quiet", "--initial-branch", "main", folder)
        workspace.git("-C", folder, "commit", "--allow-empty", "--message", "The first")
    terminal = workspace.terminal("pin", "git-tools.json", "--", *server)
    terminal.expect("Pin the tools")
    terminal.sendline("y")
    assert finish(terminal)[0] == 0
    pins = json.loads((workspace.folder / "git-tools.json").read_text())
    pins["tools"]["git_status"]["description"] = "As an older release described it."
    workspace.write("git-tools.json", json.dumps(pins))
    workspace.write("sayso.yaml", GIT_POLICY)
    workspace.relate(f"user:dana writer repo:{own}", f"user:dana reader repo:{shared}")

    calls = [
        ("git_log", {"repo_path": shared}),
        ("git_create_branch", {"repo_path": own, "branch_name": "one"}),
        ("git_create_branch", {"repo_path": own, "branch_name": "two"}),
        ("git_create_branch", {"repo_path": shared, "branch_name": "three"}),
        ("git_log", {"repo_path": f"{own}/../other"}),
        ("git_status", {"repo_path": own}),
        ("git_reset", {"repo_path": own}),
    ]
    (log, _, *refused), tools = outcomes(server, calls)
    assert "The first" in log and tools == ["git_create_branch", "git_log"]
    assert refused == [
        "limit_reached",
        "not_related",
        "not_related",
        "tool_changed",
        "unmapped_tool",
    ]
    listing = ["branch", "--format=%(refname:short)"]
    branches = [subprocess.check_output(["git", "-C", each, *listing]) for each in (own, shared)]
    assert branches == [b"main\none\n", b"main\n"]


@pytest.mark.long
def test_the_sqlite_server_with_the_schema_that_sqlite_keeps(workspace):
    program = python_program("mcp-server-sqlite", "2025.4.25", "mcp==1.30.0")
    with closing(sqlite3.connect(file := workspace.folder / "company.db")) as database:
        database.executescript(
            "CREATE TABLE staff (id INTEGER PRIMARY KEY AUTOINCREMENT, name, salary);"
            "CREATE TABLE notes (body); INSERT INTO staff VALUES (100, 'Mina', 70000);"
        )
        schema = "".join(
            f"{sql};\n" for (sql,) in database.execute("SELECT sql FROM sqlite_master")
        )
        workspace.write("db/schema.sql", schema)
        workspace.write("sayso.yaml", SQL_POLICY + "    tools: [read_query, write_query]\n")
        workspace.edit_policy("postgres", "sqlite")
        workspace.relate("user:dana reader table:staff", "user:dana writer table:notes")
        calls = [
            ("read_query", "SELECT id, name FROM staff", "[{'id': 100, 'name': 'Mina'}]"),
            ("read_query", "SELECT * FROM staff", "not_related"),
            ("read_query", "SELECT sql FROM sqlite_master", "not_related"),
            ("write_query", "INSERT INTO notes SELECT salary FROM staff", "not_related"),
            ("write_query", "INSERT INTO notes SELECT name FROM staff", "[{'affected_rows': 1}]"),
            ("write_query", "DROP TABLE notes", "needs_approval"),
            ("write_query", "ATTACH 'other.db' AS other", "invalid_arguments"),
        ]
        made = [(tool, {"query": text}) for tool, text, _ in calls]
        found, tools = outcomes([program, "--db-path", file], made)
        assert (found, tools) == ([each[2] for each in calls], ["read_query", "write_query"])
        assert database.execute("SELECT body FROM notes").fetchall() == [("Mina",)]


def test_a_rest_service_whose_tickets_are_looked_up(workspace):
    workspace.write("sayso.yaml", SHOP)
    workspace.relate(*SHOP_ROWS)
    with Tickets() as service, httpx.Client(base_url=service.url, trust_env=False) as http:
        service.answers |= {"/tickets/7": {"id": 7}, "/tickets/8": {"id": 8}}
        service.answers["/tickets"] = {"hits": [{"id": 7}, {"id": 8}]}
        workspace.extend_policy(f"lookups: {{ticket: {{url: '{service.url}/relations/{{id}}'}}}}")
        gate = workspace.gate()
        read = gate.tool("ticket.read")(lambda id: http.get(f"/tickets/{id}").json())
        search = gate.tool("ticket.search")(lambda: http.get("/tickets").json())
        with gate.start("dana", "assistant"):
            assert (read(7), search()) == ({"id": 7}, {"hits": [{"id": 7}]})
            with pytest.raises(Denied):
                read(8)
        assert "/tickets/8" not in service.asked
