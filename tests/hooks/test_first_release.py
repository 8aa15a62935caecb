"""Hooks as the first release wrote them into a host's settings. This text never changes."""

import json
import sys

import pytest

from sayso.hosts.hooks import settings
from sayso.hosts.hooks.doctor import examine
from sayso.hosts.hooks.hosts import HOSTS
from tests.hooks.support import Installed, decisions, open_request, trust

COMMAND = "{python} -I -S {package}/sayso/hosts/hooks/client.py {host} 570 {state}"
EVENTS = {
    "claude": "SessionStart UserPromptSubmit PreToolUse PostToolUse PostToolUseFailure",
    "codex": "SessionStart UserPromptSubmit PreToolUse PermissionRequest PostToolUse",
    "gemini": "SessionStart BeforeAgent BeforeTool AfterTool",
}


def as_first_released(name, workspace):
    host = Installed(name, workspace)
    assert workspace.json("uninstall", name)["changed"]
    package = settings.CLIENT.rsplit("/", 4)[0]
    python = sys.executable.rstrip("0123456789.")
    command = COMMAND.format(python=python, package=package, host=name, state=workspace.home)
    hooks = {}
    for event in EVENTS[name].split():
        handler = {"type": "command", "command": command, "timeout": 600}
        if event in ("PreToolUse", "BeforeTool"):
            handler |= {"command": f"{command} || exit 2", "onFailure": "block"}
        if name == "gemini":
            handler |= {"timeout": 600_000, "name": "sayso"}
            handler.pop("onFailure", None)
        hooks[event] = [{"hooks": [handler]}]
    host.file.write_text(json.dumps({"hooks": hooks}))
    host.env |= {"SAYSO_RESIDENT": "off", "CLAUDE_CODE_ENTRYPOINT": "sdk-cli"}
    return host


@pytest.mark.parametrize("name", HOSTS)
def test_it_works_unchanged_and_takes_no_credit_for_a_sandbox(coding, name):
    coding.extend_policy("mode: accept-edits\nsandbox: true\n")
    trust(coding)
    host = as_first_released(name, coding)
    host.start()
    assert not host.shell("pytest", permission_mode="acceptEdits").runs
    coding.approve(open_request(coding))
    allowed = host.shell("pytest", permission_mode="acceptEdits")
    assert allowed.runs and "pytest" not in allowed.stdout
    host.then()
    assert [each.get("sandbox") for each in decisions(coding)] == [None, None]
    assert [each["outcome"] for each in coding.records("result")] == ["success"]
    faults = [each.text for each in examine(str(coding.folder), None, None) if not each.ok]
    assert not [each for each in faults if "was edited" in each or "probe" in each]
