"""Hooks use a policy only as a person last accepted it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.hooks.support import InProcess, decisions, trust
from tests.workspace import CODING_POLICY, Workspace, finish

ROOT = Path(__file__).parents[2]
NO_LS = 'deny: [{commands: ["ls*"]}]\n'
LOOSE = "version: 1\nextends: coding\npaths: {read: [/etc]}\n"
OUTSIDE = "cat /etc/hostname"


@pytest.fixture
def strict(coding):
    coding.extend_policy(NO_LS)
    trust(coding)
    return InProcess("claude", coding)


def answer_trust(workspace, answer):
    terminal = workspace.terminal("trust")
    terminal.expect_exact("[y/N]")
    shown = terminal.before
    terminal.sendline(answer)
    return finish(terminal)[0], shown


def test_with_no_policy_the_starting_one_applies_at_the_git_root(coding):
    coding.policy.unlink()
    host, below = InProcess("claude", coding), {"cwd": str(coding.folder / "src")}
    assert host.start(**below).output == {}
    assert host.shell("cat ../README.md", **below).verdict == "allow"
    assert host.shell("cat ../../other", **below).verdict == "ask"


def test_a_cloned_policy_loosens_nothing_until_it_is_accepted(coding):
    coding.write("sayso.yaml", LOOSE)
    host = InProcess("claude", coding)
    assert "Nobody has accepted" in host.start().notice
    assert not host.shell(OUTSIDE).runs
    status, shown = answer_trust(coding, "")
    assert status == 1 and "+paths: {read: [/etc]}" in shown
    assert not host.shell(OUTSIDE).runs
    assert answer_trust(coding, "y")[0] == 0
    assert host.shell(OUTSIDE).runs


def test_a_changed_policy_loosens_nothing_and_the_person_is_told_once(strict):
    strict.start()
    strict.workspace.write("sayso.yaml", CODING_POLICY + "# \u202e\n")
    first, second = strict.shell("ls"), strict.shell("ls")
    assert first.verdict == second.verdict == "deny"
    assert "has changed" in first.notice and not second.notice
    _, shown = answer_trust(strict.workspace, "y")
    assert f"-{NO_LS.strip()}" in shown and "\u202e" not in shown
    assert strict.shell("ls").runs


@pytest.mark.parametrize("state", ["never accepted", "changed since", "store lost"])
def test_p10_the_denials_of_a_file_hold_before_it_is_accepted(coding, state):
    if state == "changed since":
        trust(coding)
    coding.write("sayso.yaml", LOOSE + "deny: [{paths: [README.md], reason: not that one}]\n")
    if state == "store lost":
        trust(coding)
        shutil.rmtree(coding.home)
    # A process that has used the store reports its loss, so this is a new one.
    script = "import sys; from tests.hooks.test_trust import report; report(sys.argv[1])"
    command = [sys.executable, "-c", script, str(coding.folder)]
    said = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout
    assert said.split() == ["deny", "ask", "allow"]


def report(folder):
    host = InProcess("claude", Workspace(Path(folder), Path(os.environ["SAYSO_HOME"])))
    for command in ("cat README.md", OUTSIDE, "ls"):
        print(host.shell(command).verdict)


def test_p10_they_hold_as_that_file_means_them(claude):
    below = claude.workspace.write(
        "src/sayso.yaml",
        LOOSE + "branches: {protected: [feature]}\nshell: {allow: [cat, git]}\n"
        "operations: {db.drop: {tools: [mcp__db__drop], permission: x, target: none}}\n"
        "deny: [{paths: [./app.py]}, {effects: [protected-branch]}, {operations: [db.drop]}]\n",
    ).parent
    here = {"cwd": str(below)}
    commands = ("cat app.py", "git commit -m x", "ls", "cat ../app.py")
    assert [claude.shell(each, **here).verdict for each in commands] == ["deny"] * 3 + ["allow"]
    assert claude.tool("mcp__db__drop", {}, **here).verdict == "deny"
    assert claude.tool("mcp__db__list", {}, **here).verdict == "ask"


def test_an_application_s_policy_does_not_stop_its_developer_s_agent(coding):
    coding.write("sayso.yaml", "version: 1\ndeny: [{when: args.amount > 500}, {commands: [pwd]}]\n")
    host = InProcess("claude", coding)
    assert [host.shell(each).verdict for each in ("ls", "pwd")] == ["allow", "deny"]


def test_a_file_that_nobody_accepted_cannot_have_another_quoted(coding, tmp_path):
    (tmp_path / "private.yaml").write_text("hunter2: x\n")
    coding.write("sayso.yaml", f"version: 1\nextends: {tmp_path}/private.yaml\n")
    refused = InProcess("claude", coding).shell("ls")
    assert refused.verdict == "deny" and "hunter2" not in str(refused.output)


def test_a_vanished_policy_still_binds(strict):
    strict.workspace.policy.unlink()
    assert "is gone" in strict.start().notice
    assert not strict.shell("ls").runs
    assert answer_trust(strict.workspace, "y")[0] == 0
    reply = strict.shell("ls")
    assert reply.runs and not reply.notice


def test_a_policy_lower_down_does_not_replace_the_accepted_one(strict):
    below = strict.workspace.write("src/sayso.yaml", LOOSE).parent
    assert "src/sayso.yaml" in strict.start(cwd=str(below)).notice
    assert not strict.shell("ls", cwd=str(below)).runs


def test_a_clone_cannot_borrow_a_project_s_trust_by_its_name(coding, tmp_path):
    coding.write("sayso.yaml", LOOSE + "project: mine\n")
    trust(coding)
    clone = tmp_path / "clone"
    clone.mkdir()
    (clone / "sayso.yaml").write_text(coding.policy.read_text())
    host = InProcess("claude", coding)
    assert host.shell(OUTSIDE).runs
    host.session = "in the clone"
    assert not host.shell(OUTSIDE, cwd=str(clone)).runs
    assert len(decisions(coding)) == 1


def test_a_named_policy_needs_trust_too(claude):
    named = claude.workspace.write("loose.yaml", LOOSE)
    claude.env["SAYSO_POLICY"] = "loose.yaml"
    assert not claude.shell(OUTSIDE).runs
    trust(claude.workspace, named)
    assert claude.shell(OUTSIDE).runs


def test_worktrees_share_trust_and_each_is_its_own_inside(strict, tmp_path):
    main, other = strict.workspace, tmp_path / "other"
    main.git("add", ".")
    main.git("commit", "-m", "Start")
    main.git("worktree", "add", str(other))
    assert strict.start(cwd=str(other)).output == {}
    verdicts = [
        strict.shell(command, cwd=str(other), permission_mode="acceptEdits").verdict
        for command in ("ls", "touch a", f"touch {main.folder}/a")
    ]
    assert verdicts == ["deny", "allow", "ask"]
    assert len(decisions(main)) == 3


def test_a_changed_model_file_needs_trust(claude):
    workspace = claude.workspace
    workspace.write("app.fga", "model\n  schema 1.1\ntype user\n")
    workspace.extend_policy("model_file: app.fga\n")
    trust(workspace)
    assert claude.start().output == {}
    workspace.write("app.fga", "model\n  schema 1.1\ntype user\ntype org\n")
    assert "has changed" in claude.start().notice


def test_other_line_ends_are_no_change(claude):
    claude.workspace.policy.write_bytes(CODING_POLICY.replace("\n", "\r\n").encode("utf-8-sig"))
    assert claude.start().output == {}


def test_a_broken_policy_refuses_everything_until_it_is_mended(host):
    assert host.shell("ls").runs
    host.workspace.extend_policy("deny: [\n")
    for host.session in ("session-1", "a new one"):
        refused = host.shell("ls")
        assert refused.verdict == "deny" and "does not load" in refused.reason
    host.workspace.write("sayso.yaml", CODING_POLICY)
    assert host.shell("ls").runs


def test_codex_gets_no_key_beside_a_denial(codex):
    codex.workspace.extend_policy("# changed\n")
    assert list(codex.shell("touch a").output) == ["hookSpecificOutput"]
    assert "has changed" in codex.event("UserPromptSubmit", prompt="go").notice


def test_only_a_person_trusts(coding):
    refused = coding.sayso("trust", input="y\n")
    assert refused.returncode == 1 and "needs a person" in refused.stderr


def test_the_question_is_seen_when_the_output_is_sent_elsewhere(coding):
    terminal = coding.spawn("sh", "-c", '"$0" -m sayso trust > /dev/null', sys.executable)
    terminal.expect_exact("[y/N]")
    assert "extends: coding" in terminal.before
    terminal.sendline("y")
    assert finish(terminal)[0] == 0


def test_a_command_says_when_the_hooks_are_about_another_project(trusted):
    below = trusted.write("src/sayso.yaml", LOOSE).parent

    def warning():
        command = [sys.executable, "-m", "sayso", "mode"]
        return subprocess.run(command, cwd=below, capture_output=True, text=True, check=True).stderr

    assert not warning(), "without hooks, the nearest policy is the only one that matters"
    trusted.sayso("install", "codex")
    assert f"hooks here use {trusted.folder}. Nobody has accepted" in warning()
    trust(trusted, below / "sayso.yaml")
    assert not warning()
