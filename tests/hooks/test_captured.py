"""What the real hosts sent, replayed through the installed command."""

import json

import pytest

from tests.hooks.support import Installed, decisions
from tests.shared_data import SHARED_DATA, needs_shared_data

pytestmark = needs_shared_data

# The operation and the gate's verdict, then what the host is told.
EXPECTED = {
    "claude": {
        "Agent": ("agent.spawn", "allow", "allow"),
        "Bash": ("shell.execute", "ask", "ask"),
        "Bash-in-subagent": ("shell.execute", "allow", "allow"),
        "CronCreate": ("agent.schedule", "ask", "ask"),
        "Edit": ("filesystem.write", "allow", "allow"),
        "Read": ("filesystem.read", "allow", "allow"),
        "Write": ("filesystem.write", "allow", "allow"),
        "mcp__demo__do_it": (None, "ask", "ask"),
    },
    "codex": {
        "Bash": ("shell.execute", "ask", "deny"),
        "Bash-in-subagent": ("shell.execute", "ask", "deny"),
        "apply_patch": ("filesystem.patch", "ask", "deny"),
        "mcp__demo__do_it": (None, "ask", "deny"),
        "spawn_agent": ("agent.spawn", "allow", None),
    },
    "gemini": {
        "invoke_agent": ("agent.spawn", "allow", None),
        "mcp_demo_do_it": (None, "ask", "deny"),
        "read_file": ("filesystem.read", "allow", None),
        "replace": ("filesystem.write", "ask", "deny"),
        "run_shell_command": ("shell.execute", "ask", "deny"),
        "write_file": ("filesystem.write", "ask", "deny"),
    },
}


def captured(workspace, name, pattern):
    for file in sorted(SHARED_DATA.glob(f"hook-payloads/{name}-*/{pattern}")):
        text = file.read_text().replace("/home/user/project", str(workspace.folder))
        for each in text.splitlines() if file.suffix == ".jsonl" else [text]:
            yield file.stem.partition("-")[2], json.loads(each)


@pytest.mark.parametrize("name", EXPECTED)
def test_each_call_gets_its_answer_with_or_without_the_resident(trusted, name):
    host, seen = Installed(name, trusted), {}
    trusted.write("marker", "a\n")
    for tool, payload in captured(trusted, name, "[PB][re][ef]*Tool*.json"):
        reply, record = host.send(payload), decisions(trusted)[-1]
        assert reply.stderr == (reply.reason if reply.status else "")
        seen[tool] = record["operation"], record["verdict"], reply.verdict
        if len(seen) == 1:
            host.resident()
            assert host.send(payload).verdict == reply.verdict
    assert seen == EXPECTED[name]


@pytest.mark.parametrize("name", EXPECTED)
def test_whole_sessions_pass_without_a_fault(trusted, name):
    host, calls = Installed(name, trusted), 0
    host.start()
    host.resident()
    for _, payload in captured(trusted, name, "sequence-*.jsonl"):
        if host.command(event := payload["hook_event_name"]):
            reply = host.send(payload)
            assert reply.stderr == (reply.reason if reply.status else "")
            assert not reply.notice
            told = "opens nothing" in reply.specific.get("additionalContext", "")
            prompted = event in ("UserPromptSubmit", "BeforeAgent")
            assert told == (prompted and "CONFIRM" in payload["prompt"])
            calls += event in ("PreToolUse", "BeforeTool")
    decided = [each for each in decisions(trusted) if each["approval"] != "HOST_APPROVED"]
    assert len(decided) == calls > 0
    assert "error" not in {each["reason"] for each in decided}
    assert trusted.records("result")
    children = [each for each in trusted.records("run_started") if "parent" in each]
    assert len(children) == (name != "gemini")
