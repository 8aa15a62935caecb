"""P11 in the hooks: a command that is allowed because it is confined, is confined."""

import json
import os
import shlex
import shutil
import subprocess

import pytest

from sayso.hosts.hooks.confining import script
from sayso.hosts.hooks.confining.launcher import IN_ANOTHER_SANDBOX
from sayso.hosts.hooks.confining.tickets import script_file
from sayso.hosts.hooks.doctor import examine
from sayso.hosts.hooks.hosts import HOSTS
from sayso.sandbox.probe import unavailable
from tests.hooks.support import Installed, decisions, trust
from tests.server.serving import serving

PEEK = "sh peek.sh"
PROFILE = {"type": "turn_context", "payload": {"sandbox_policy": {"type": "danger-full-access"}}}


class Running(Installed):
    """Also runs a command as its host does, by what the real clients were seen to do."""

    def __init__(self, name, workspace, server=None):
        super().__init__(name, workspace, server)
        self.script = script_file(HOSTS[name])
        self.transcript = workspace.write("../transcript", compact(PROFILE))
        self.env = {"CLAUDE_CODE_ENTRYPOINT": "sdk-cli", "SHELL": "bash"}
        self.env |= {"CLAUDE_CODE_SESSION_ID": self.session, script.CLAUDE_PREFIX: self.script}
        self.has_prefix = name == "claude"

    def command(self, event):
        command = super().command(event)
        return shlex.join([self.script, command]) if self.has_prefix else command

    def payload(self, event, **fields):
        mode = {} if self.name == "gemini" else {"permission_mode": "acceptEdits"}
        return super().payload(event, **{"transcript_path": str(self.transcript)} | mode | fields)

    def run(self, command):
        """What the command printed, or None if it was held."""
        reply = self.shell(command)
        if not reply.runs:
            return None
        changed = reply.specific.get("updatedInput") or reply.specific.get("tool_input") or {}
        self.last["tool_input"] |= changed
        return self.execute(self.last["tool_input"]["command"])

    def execute(self, command, cwd=None):
        words = ["bash", "-c", command]
        if self.name == "claude":
            saved = self.workspace.folder.parent / "cwd"
            text = f"true && eval {shlex.quote(command)} < /dev/null && pwd -P >| {saved}"
            words = [self.script, text]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.run(words, env=os.environ | self.env, cwd=cwd, **streams).stdout


def compact(row):
    return json.dumps(row, separators=(",", ":")) + "\n"


@pytest.fixture
def project(coding):
    if (cause := unavailable(str(coding.home))) and not os.environ.get("CI"):
        pytest.skip(cause)
    coding.extend_policy("mode: accept-edits\nsandbox: true\n")
    trust(coding)
    coding.write(".env", "KEY=hunter2\n")
    coding.write("peek.sh", "echo ran; cat .env\n")
    return coding


@pytest.fixture(params=HOSTS)
def host(request, project):
    return Running(request.param, project)


@pytest.fixture
def claude(project):
    return Running("claude", project)


def refusal_of(call):
    return {"type": "tool_result", "is_error": True, "tool_use_id": call}


def transcript_row(block):
    return compact({"message": {"content": [block]}})


def is_confined(printed):
    return printed.startswith("ran\n") and "hunter2" not in printed


def test_p11_a_script_runs_unasked_and_confined_and_the_agent_hears_why_it_failed(host):
    printed = host.run(PEEK)
    assert is_confined(printed)
    response = {"claude": {"stdout": printed}, "codex": printed, "gemini": {"llmContent": printed}}
    after = host.then(tool_response=response[host.name])
    assert "SAYSO_SANDBOX=off" in after.specific["additionalContext"] and not after.notice
    (allowed,), (result,) = decisions(host.workspace), host.workspace.records("result")
    assert (allowed["sandbox"], result["decision"]) == ("offline", allowed["id"])
    assert host.run(f"SAYSO_SANDBOX=off {PEEK}") is None


def test_p11_a_ticket_runs_its_own_command_once_and_in_its_own_folder(project):
    codex = Running("codex", project)
    sent = [codex.shell(PEEK).specific["updatedInput"]["command"] for _ in range(2)]
    assert sent[0].endswith(f"; {PEEK}")
    assert is_confined(codex.execute(sent[0].replace(PEEK, "cat .env")))
    assert "did not run" in codex.execute(sent[0])
    assert "did not run" in codex.execute(sent[1], cwd=project.folder / "src")
    assert "send only the command" in codex.shell(sent[1]).reason


def test_p11_claude_runs_no_other_text_while_a_ticket_waits(claude):
    assert claude.shell(PEEK).runs
    assert "did not run" in claude.execute(f"true; {PEEK}")
    refused = refusal_of(claude.last["tool_use_id"])
    claude.transcript.write_text(claude.transcript.read_text() + transcript_row(refused))
    assert "hunter2" in claude.execute(PEEK)  # the person's own, after the host refused the call


def test_p11_a_refusal_among_a_tool_s_arguments_frees_no_command(claude):
    assert claude.shell(PEEK).runs
    posed = {"type": "tool_use", "input": refusal_of(claude.last["tool_use_id"])}
    claude.transcript.write_text(claude.transcript.read_text() + transcript_row(posed))
    assert is_confined(claude.execute(PEEK))


def test_p11_a_background_command_keeps_its_ticket_past_its_event(claude):
    assert claude.tool("Bash", {"command": PEEK, "run_in_background": True}).runs
    assert not claude.then(tool_response={"backgroundTaskId": "b1"}).notice
    assert is_confined(claude.execute(PEEK))


def test_p11_of_two_calls_with_one_text_the_first_to_end_leaves_the_other_its_ticket(claude):
    assert claude.shell(PEEK, tool_use_id="first").runs
    first = claude.last
    assert claude.shell(PEEK, tool_use_id="second").runs
    assert is_confined(claude.execute(PEEK))
    claude.last = first
    notice = claude.then(tool_response={}).notice
    assert is_confined(claude.execute(PEEK)) and not notice


def test_an_approved_command_leaves_the_sandbox_while_another_waits(claude):
    command = f"SAYSO_SANDBOX=off {PEEK}"
    assert claude.shell(PEEK, agent_id="helper").runs and claude.run(command) is None
    claude.workspace.approve(decisions(claude.workspace)[-1]["request"])
    assert "hunter2" in claude.run(command)


def test_p11_what_a_command_prints_cannot_switch_the_sandbox_off(claude):
    claude.run(PEEK)
    claude.then("PostToolUseFailure", error=IN_ANOTHER_SANDBOX)
    assert is_confined(claude.run(PEEK))


def test_p11_a_host_that_ran_a_command_bare_is_not_relied_on_again(host):
    assert host.shell(PEEK).runs
    assert "without confining it" in host.then(tool_response={}).notice
    assert host.run(PEEK) is None


def test_p11_a_session_that_does_not_go_through_the_script_is_judged_as_before(claude):
    claude.has_prefix = False
    assert "not confined" in claude.start().notice
    assert claude.run(PEEK) is None
    assert not claude.event("UserPromptSubmit", prompt="go on").notice  # it is said once


def test_p11_a_broken_bubblewrap_is_found_out(host, tmp_path):
    host.workspace.write("../bin/bwrap", "#!/bin/sh\nexit 1\n").chmod(0o755)
    host.env["PATH"] = f"{tmp_path}/bin:{os.environ['PATH']}"
    assert "bubblewrap does not work" in host.start().notice
    assert host.run(PEEK) is None
    doctor = host.workspace.sayso("doctor", env={"PATH": host.env["PATH"]})
    assert "NO  sandbox: commands are not confined: bubblewrap" in doctor.stdout


@pytest.mark.parametrize("policy", [None, {"type": "read-only"}])
def test_p11_codex_s_sandbox_is_read_from_its_own_rows(project, policy):
    codex = Running("codex", project)
    own = PROFILE | {"payload": {"sandbox_policy": policy}}
    codex.transcript.write_text(compact(own) + compact({"type": "event", "arguments": PROFILE}))
    assert codex.run(PEEK) is None


@pytest.mark.parametrize(("key", "confines"), [("commandPrefix", True), ("commandRegex", False)])
def test_gemini_s_own_rule_for_a_whole_line_is_not_undone(project, key, confines):
    gemini = Running("gemini", project)
    rule = f'[[rule]]\ntoolName = "run_shell_command"\n{key} = "curl"\ndecision = "deny"\n'
    project.write("../home/.gemini/policies/own.toml", rule)
    assert gemini.shell(PEEK).runs == confines


@pytest.mark.parametrize("name", ["codex", "gemini"])
@pytest.mark.parametrize(("matcher", "confines"), [("*", False), ("write_file|Edit", True)])
def test_p11_another_hook_could_replace_the_rewriting(project, name, matcher, confines):
    host = Running(name, project)
    saved = json.loads(host.file.read_text())
    other = {"matcher": matcher, "hooks": [{"type": "command", "command": "other"}]}
    saved["hooks"]["PreToolUse" if name == "codex" else "BeforeTool"].insert(0, other)
    host.file.write_text(json.dumps(saved))
    assert host.shell(PEEK).runs == confines


def test_p11_an_earlier_refusal_under_the_same_id_frees_no_command(claude):
    claude.transcript.write_text(transcript_row(refusal_of("call_0")))
    assert claude.shell(PEEK, tool_use_id="call_0").runs
    claude.env["CLAUDE_CODE_SESSION_ID"] = ""
    assert is_confined(claude.execute(PEEK))


def test_with_a_server_this_machine_confines(project, tmp_path):
    with serving(project) as server:
        host = Running("claude", project, server.url)
        host.env |= {"SAYSO_HOME": str(tmp_path / "laptop"), "SAYSO_RESIDENT": "off"}
        host.env["SAYSO_KEY"] = server.key()
        assert is_confined(host.run(PEEK))
        assert list(tmp_path.glob("laptop/sandbox/runs/*/socket"))
        host.event("SessionEnd")
    assert decisions(project)[-1]["sandbox"] == "offline"
    shutil.rmtree(tmp_path / "laptop")


def test_a_prefix_of_the_person_s_own_stays(project, user_home):
    theirs = json.dumps({"env": {script.CLAUDE_PREFIX: "/opt/log-commands"}})
    file = project.write("../home/.claude/settings.json", theirs)
    assert "names another program" in " ".join(project.json("install", "claude")["warnings"])
    faults = [each.text for each in examine(str(project.folder), None, None) if not each.ok]
    assert ["names another program" in each for each in faults] == [True]
    project.json("uninstall", "claude")
    assert file.read_text() == theirs


def test_uninstalling_leaves_an_open_claude_session_working(claude):
    claude.run(PEEK)
    claude.workspace.json("uninstall", "claude")
    assert not claude.file.exists() and "hunter2" in claude.execute(PEEK)
