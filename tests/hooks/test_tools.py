"""What each host's built-in tools mean."""

import pytest

from tests.hooks.support import InProcess, decisions, trust


def patch(*lines):
    return {"command": "\n".join(["*** Begin Patch", *lines, "*** End Patch"])}


def judged(workspace, name, tool, arguments, **fields):
    InProcess(name, workspace).tool(tool, arguments, **fields)
    return decisions(workspace)[-1]


READ, LIST, WRITE = "filesystem.read", "filesystem.list", "filesystem.write"
TOOLS = {
    "claude": [
        ("Read", {"file_path": "README.md", "pages": "1"}, READ, "allowed"),
        ("Read", {"file_path": ".env"}, READ, "needs_approval"),
        ("Read", {"file_path": "/usr/lib/python3/dist-packages/six.py"}, READ, "allowed"),
        ("Read", {}, READ, "no_target"),
        ("Read", "README.md", READ, "no_target"),
        ("Grep", {"pattern": "x", "-n": True, "glob": "*.{ts,py}"}, READ, "allowed"),
        ("Grep", {"pattern": "x", "glob": "*.pem"}, READ, "needs_approval"),
        ("Grep", {"pattern": "x", "glob": ".env*"}, READ, "needs_approval"),
        ("Grep", {"pattern": "x", "glob": "*.py,**/.en? *.md"}, READ, "needs_approval"),
        ("Grep", {"pattern": "x", "glob": "*.{pem,py}"}, READ, "needs_approval"),
        ("Grep", {"pattern": "x", "glob": "**/*.{json,yaml} !.env*"}, READ, "allowed"),
        ("Glob", {"pattern": "**/.env*"}, LIST, "allowed"),
        ("Grep", {"pattern": "x", "glob": "!*.pem"}, READ, "allowed"),
        ("Grep", {"pattern": "x", "path": "/etc"}, READ, "needs_approval"),
        ("Glob", {"pattern": "src/**/*.py"}, LIST, "allowed"),
        ("Glob", {"pattern": "/etc/*"}, LIST, "needs_approval"),
        ("Glob", {"pattern": "{src,../..}/*"}, LIST, "needs_approval"),
        ("Write", {"file_path": "sayso.yaml", "content": ""}, WRITE, "policy_denied"),
        ("MultiEdit", {"file_path": "a", "edits": []}, WRITE, "needs_approval"),
        ("NotebookEdit", {"notebook_path": "a.ipynb", "new_source": ""}, WRITE, "needs_approval"),
        ("Monitor", {"command": "sayso mode auto"}, "shell.execute", "policy_denied"),
        ("Monitor", {"command": "ls", "ws": {"url": "ws://example.com"}}, None, "needs_approval"),
        ("Bash", {"command": "claude --bare -p hi"}, "shell.execute", "policy_denied"),
        ("WebFetch", {"url": "https://example.com", "prompt": "x"}, "web.fetch", "needs_approval"),
        ("WebSearch", {"query": "x"}, "web.search", "needs_approval"),
        ("ScheduleWakeup", {"prompt": "x"}, "agent.schedule", "needs_approval"),
        ("ScheduleWakeup", {"stop": True}, "agent.bookkeeping", "allowed"),
        ("EnterWorktree", {"name": "x"}, WRITE, "needs_approval"),
        ("ExitWorktree", {"action": "remove", "discard_changes": True}, None, "needs_approval"),
        ("TodoWrite", {"todos": []}, "agent.bookkeeping", "allowed"),
        ("BrandNew", None, None, "needs_approval"),
    ],
    "codex": [
        ("Bash", {"command": "ls"}, "shell.execute", "allowed"),
        ("apply_patch", patch("*** Add File: sayso.yaml"), "filesystem.patch", "policy_denied"),
        ("apply_patch", patch(), "filesystem.patch", "no_target"),
        ("view_image", {"path": "a.png"}, READ, "allowed"),
        ("update_plan", {"plan": []}, "agent.bookkeeping", "allowed"),
    ],
    "gemini": [
        ("run_shell_command", {"command": "cat a", "dir_path": "src"}, "shell.execute", "allowed"),
        ("Bash", {"command": "cat a", "dir_path": "/etc"}, "shell.execute", "needs_approval"),
        ("read_many_files", {"include": ["src/*.py", "README.md"]}, READ, "allowed"),
        ("read_many_files", {"include": ["README.md", "**/.env"]}, READ, "needs_approval"),
        ("read_many_files", {"include": [".env*"]}, READ, "needs_approval"),
        ("read_many_files", {"include": ["src/**/*"]}, READ, "allowed"),
        ("grep_search", {"pattern": "x"}, READ, "allowed"),
        ("glob", {"pattern": "*", "dir_path": ".."}, LIST, "needs_approval"),
        ("list_directory", {"dir_path": "src"}, LIST, "allowed"),
        ("replace", {"file_path": "src/app.py", "old_string": "a"}, WRITE, "needs_approval"),
        ("replace", {"file_path": "app.py", "old_string": "a"}, WRITE, "invalid_arguments"),
        ("web_fetch", {"prompt": "read file:///etc/passwd"}, "web.fetch", "no_target"),
        ("web_fetch", {"prompt": "no address"}, "web.fetch", "no_target"),
        ("write_todos", {"todos": []}, "agent.bookkeeping", "allowed"),
    ],
}


@pytest.mark.parametrize("name", TOOLS)
def test_built_in_tools(trusted, name):
    for tool, arguments, *expected in TOOLS[name]:
        record = judged(trusted, name, tool, arguments)
        assert [record["operation"], record["reason"]] == expected, (tool, arguments)


def test_every_file_of_a_patch_is_judged(trusted):
    lines = ["*** Add File: a b", "+*** Add File: content", "*** Update File: README.md\r"]
    lines += ["*** Move to: docs/README.md", "  *** Delete File: src/app.py"]
    record = judged(trusted, "codex", "apply_patch", patch(*lines))
    names = [each.removeprefix(f"{trusted.folder}/") for each in record["targets"]]
    assert names == ["a b", "README.md", "docs/README.md", "src/app.py"]
    assert record["risk"] == "destructive"


def test_every_address_of_a_fetch_is_judged(trusted):
    prompt = "compare https://a.example/x with (http://b.example:81)."
    record = judged(trusted, "gemini", "web_fetch", {"prompt": prompt})
    assert record["targets"] == ["https://a.example", "http://b.example:81"]


def test_a_tool_that_is_elsewhere_is_not_taken_for_a_built_in(trusted):
    remote = judged(trusted, "codex", "Bash", {"command": "ls"}, tool_target_is_remote=True)
    server = judged(trusted, "gemini", "glob", {"pattern": "*"}, mcp_context={"server_name": "s"})
    assert remote["risk"] == server["risk"] == "unknown"


def test_an_unmapped_tool_names_the_command_that_settles_it(host):
    assert "sayso map mcp__a__b --risk" in host.tool("mcp__a__b", {}).reason


def test_a_bare_shell_is_asked_about_even_under_bypass(codex):
    for command in ("bash", "python3"):
        assert not codex.shell(command, permission_mode="bypassPermissions").runs


def test_claude_keeps_the_prompts_that_are_about_something_else(claude):
    assert claude.shell("ls").verdict == "allow"
    assert claude.tool("ExitPlanMode", {"plan": "x"}, permission_mode="plan").output == {}
    assert claude.tool("Bash", {"command": "ls", "dangerouslyDisableSandbox": True}).output == {}
    assert claude.shell("touch a", permission_mode="auto").output == {}


def test_claude_may_write_its_plan_in_plan_mode_and_nothing_else(claude, user_home):
    plans = user_home / ".claude/plans"
    plans.mkdir(parents=True)
    (plans / "link.md").symlink_to(claude.workspace.folder / "README.md")
    how = {"permission_mode": "plan", "transcript_path": f"{user_home}/.claude/projects/p/s.jsonl"}
    verdicts = [
        claude.tool("Write", {"file_path": f"{plans}/{name}", "content": ""}, **how).verdict
        for name in ("plan.md", "link.md", "../CLAUDE.md", "run.sh")
    ]
    assert verdicts == [None, "deny", "deny", "deny"]


def test_an_installed_skill_may_be_read_but_not_changed(claude, user_home):
    skill = f"{user_home}/.claude/skills/pdf"
    calls = [("Read", "SKILL.md"), ("Read", ".env"), ("Write", "SKILL.md"), ("Read", "../../x")]
    verdicts = [claude.tool(tool, {"file_path": f"{skill}/{name}"}).verdict for tool, name in calls]
    assert verdicts == ["allow", "ask", "ask", "ask"]


def test_claude_may_research_its_plan(claude):
    claude.workspace.remember("https://a.example", operation="web.fetch")
    fetches = (("WebFetch", {"url": f"https://{name}.example/"}) for name in "ab")
    verdicts = [claude.tool(*each, permission_mode="plan").verdict for each in fetches]
    assert verdicts == ["allow", "ask"]
    assert "sayso map mcp__a__b" in claude.tool("mcp__a__b", {}, permission_mode="plan").reason
    assert claude.workspace.as_person("mode", "read-only")[0] == 0
    assert claude.tool("WebSearch", {"query": "x"}, permission_mode="plan").verdict == "deny"


def test_gemini_may_use_its_plans_and_read_its_saved_output(gemini, user_home):
    own = user_home / ".gemini/tmp/app"
    how = {"transcript_path": f"{own}/chats/session.jsonl"}
    runs = {
        ("write_file", "session-1/plans/a.md"): True,
        ("write_file", "session-1/plans/../../../../GEMINI.md"): False,
        ("read_file", "tool-outputs/session-1/shell.txt"): True,
        ("write_file", "tool-outputs/session-1/shell.txt"): False,
        ("read_file", "chats/other.jsonl"): False,
    }
    assert {c: gemini.tool(c[0], {"file_path": f"{own}/{c[1]}"}, **how).runs for c in runs} == runs


def test_a_tool_whose_result_must_be_filtered_does_not_run(hr):
    hr.edit_policy("  assistant:", "  claude:")
    trust(hr)
    assert "sayso mcp" in InProcess("claude", hr).tool("evaluation.search", {}).reason
    assert hr.records("result")[-1]["outcome"] == "failure"
