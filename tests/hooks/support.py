"""Plays a host: sends events to the installed hook, and reads answers as the host would."""

import itertools
import json
import os
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

from sayso.gate.admin.trust import accept
from sayso.gate.approvals.listeners import listening
from sayso.gate.project import Project
from sayso.hosts.hooks import residents, settings
from sayso.hosts.hooks.answering import Hooks
from sayso.hosts.hooks.confining import script
from sayso.hosts.hooks.hosts import HOSTS
from sayso.policy.loading import read_policy
from tests.workspace import PERSON

NAMES = {
    "gemini": {"PreToolUse": "BeforeTool", "PostToolUse": "AfterTool", "Bash": "run_shell_command"}
    | {"UserPromptSubmit": "BeforeAgent"}
}


class Reply:
    def __init__(self, status, stdout, stderr=""):
        self.status, self.stdout, self.stderr = status, stdout, stderr
        self.output = json.loads(stdout or "{}")
        self.specific = self.output.get("hookSpecificOutput", {})
        # None leaves the call to the host.
        self.verdict = self.specific.get("permissionDecision") or self.output.get("decision")
        self.reason = self.specific.get("permissionDecisionReason") or self.output.get("reason")
        self.notice = self.output.get("systemMessage", "")

    @property
    def runs(self):
        blocked = self.status == 2 and self.stderr
        return not blocked and self.verdict in (None, "allow")


class InProcess:
    """The code that answers, without the two processes around it."""

    def __init__(self, name, workspace):
        self.name, self.workspace = name, workspace
        self.session, self.env, self.seconds = "session-1", {}, 60
        self._calls, self._hooks = itertools.count(), None

    def send(self, payload):
        self._hooks = self._hooks or Hooks()
        variables = [f"{name}={value}" for name, value in self.env.items()]
        head = "\0".join([self.name, str(self.seconds), "0", *variables])
        reply = self._hooks.answer(f"{head}\0\0{json.dumps(payload)}".encode()).decode()
        return Reply(int(reply[0]), *reply[1:-1].split("\n", 1))

    def payload(self, event, **fields):
        names = NAMES.get(self.name, {})
        if "tool_name" in fields:
            fields["tool_name"] = names.get(fields["tool_name"], fields["tool_name"])
        common = {"session_id": self.session, "cwd": str(self.workspace.folder)}
        if self.name != "gemini":
            common |= {"permission_mode": "default", "tool_use_id": f"call-{next(self._calls)}"}
        return common | {"hook_event_name": names.get(event, event)} | fields

    def event(self, event, **fields):
        return self.send(self.payload(event, **fields))

    def start(self, source="startup", **fields):
        return self.event("SessionStart", source=source, **fields)

    def tool(self, tool, arguments, **fields):
        self.last = self.payload("PreToolUse", tool_name=tool, tool_input=arguments, **fields)
        return self.send(self.last)

    def shell(self, command, **fields):
        return self.tool("Bash", {"command": command}, **fields)

    def then(self, event="PostToolUse", **fields):
        """A later event of the last call."""
        name = NAMES.get(self.name, {}).get(event, event)
        return self.send(self.last | {"hook_event_name": name} | fields)


class Installed(InProcess):
    """The command that `sayso install` wrote, through a shell."""

    def __init__(self, name, workspace, server=None):
        super().__init__(name, workspace)
        settings.install(HOSTS[name], server)
        script.install(HOSTS[name])
        self.file = Path(settings.settings_file(HOSTS[name]))

    def command(self, event):
        groups = json.loads(self.file.read_text())["hooks"].get(event)
        deadline = f" {settings.OWN_DEADLINE} ", f" {self.seconds} "
        return groups and groups[-1]["hooks"][0]["command"].replace(*deadline)

    def spawn(self, event, prefix=""):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = prefix + self.command(event)
        return subprocess.Popen(command, shell=True, env=os.environ | self.env, **pipes)

    def send_bytes(self, data, event):
        with self.spawn(event) as process:
            stdout, stderr = process.communicate(data, timeout=120)
        return Reply(process.returncode, stdout.decode(), stderr.decode())

    def send(self, payload):
        return self.send_bytes(json.dumps(payload).encode(), payload["hook_event_name"])

    def resident(self):
        """Its process id, once it takes calls."""
        eventually(lambda: list(self.workspace.home.glob("resident/*.sock")))
        return eventually(lambda: residents.running(str(self.workspace.home)))[0]


def trust(workspace, file=None):
    project = Project.open(file or workspace.policy)
    accept(project, read_policy(project.policy_file), PERSON)


def decisions(workspace):
    return workspace.records("decision")


def open_request(workspace):
    return eventually(lambda: [r for r in decisions(workspace) if "request" in r])[-1]["request"]


@contextmanager
def inbox_open(workspace):
    with listening(workspace.project().store, None):
        yield


def eventually(look):
    deadline = time.monotonic() + 60
    while not (found := look()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found
