"""The official filesystem server behind the gate, under the example's policy."""

import asyncio
import json
import shutil

import pytest
from mcp import Client

from tests.mcp.processes import DANA, EXAMPLES, gated
from tests.node_tools import npm_package

PACKAGE, VERSION = "@modelcontextprotocol/server-filesystem", "2026.8.31"


@pytest.mark.long
def test_a_refused_call_never_reaches_the_filesystem_server(workspace, tmp_path, monkeypatch):
    program = npm_package(PACKAGE, VERSION) / "node_modules" / PACKAGE / "dist" / "index.js"
    shutil.copy(EXAMPLES / "filesystem" / "sayso.yaml", workspace.policy)
    notes, diary = workspace.write("notes.md", "hello"), workspace.write("private/diary.md", "shh")
    outside, secret = workspace.write("../outside.md", "out"), workspace.write(".env", "KEY=1")
    link, new = workspace.folder / "link.md", workspace.folder / "new.md"
    link.symlink_to(diary)
    heard = tmp_path / "heard.jsonl"
    # The server itself would allow every one of these paths.
    server = ["sh", "-c", 'tee "$0" | node "$1" "$2"', heard, program, tmp_path]
    monkeypatch.chdir(tmp_path)

    # The server exits at a message of over 10 MiB, so the proxy must not make this one longer.
    read, write = "read_text_file", {"path": new, "content": "메모 ok!" * 1_000_000}
    stopped = [
        (read, {"path": diary}, "policy_denied"),
        (read, {"path": link}, "policy_denied"),
        (read, {"path": f"{workspace.folder}/x/../private/diary.md"}, "policy_denied"),
        ("read_multiple_files", {"paths": [notes, diary]}, "policy_denied"),
        ("list_directory", {"path": diary.parent}, "policy_denied"),
        ("move_file", {"source": diary, "destination": new}, "policy_denied"),
        ("move_file", {"source": diary.parent, "destination": new}, "policy_denied"),
        ("write_file", {"path": workspace.policy, "content": ""}, "policy_denied"),
        (read, {"path": "private/diary.md"}, "invalid_arguments"),
        (read, {"path": "~/notes.md"}, "invalid_arguments"),
        (read, {"path": secret}, "needs_approval"),
        (read, {"path": outside}, "needs_approval"),
        ("write_file", write, "needs_approval"),
    ]

    async def session():
        async with Client(gated("--policy", workspace.policy, *DANA, "--", *server)) as client:

            def call(tool, arguments):
                return client.call_tool(tool, json.loads(json.dumps(arguments, default=str)))

            assert len((await client.list_tools()).tools) == 14
            assert (await call(read, {"path": notes})).content[0].text == "hello"
            for tool, arguments, reason in stopped:
                decision = (await call(tool, arguments)).meta["sayso/decision"]
                assert decision["reason"] == reason, (tool, arguments.get("path"))
            assert not new.exists()
            workspace.approve(decision["request"])
            assert not (await call("write_file", write)).is_error

    asyncio.run(session())
    assert new.stat().st_size == 10_000_000
    messages = map(json.loads, heard.read_text().splitlines())
    reached = [each["params"] for each in messages if each.get("method") == "tools/call"]
    assert [(each["name"], each["arguments"]["path"]) for each in reached] == [
        (read, str(notes)),
        ("write_file", str(new)),
    ]
