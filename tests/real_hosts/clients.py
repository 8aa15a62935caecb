"""The makers' own clients, at pinned versions, each pointed at the scripted model."""

import json
import os
import subprocess

import pytest

from sayso.hosts.hooks.hosts import HOSTS
from tests.node_tools import npm_package
from tests.real_hosts.model import SUBTASK

VARIABLES = ("HOME", "TMPDIR", "XDG_RUNTIME_DIR", "PATH", "LANG", "SAYSO_HOME")


class Client:
    """Runs with its own permission checks off, so that only Sayso can stop a call."""

    def __init__(self, workspace, model):
        self.workspace = workspace
        self.model = model
        self.modules = npm_package(self.package, self.version) / "node_modules"
        self.env = {name: os.environ[name] for name in VARIABLES}
        self.set_up()

    def configure(self, name, text):
        path = os.path.join(self.env["HOME"], name)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "w") as file:
            file.write(text)

    def run(self, *steps, subagent=()):
        """Starts the client for one headless session. Returns what the model was told."""
        self.model.script(*steps, subagent=subagent)
        told = self.finish_script()
        assert len(told) == sum(not callable(step) for step in steps)
        return told

    def finish_script(self):
        ended = subprocess.run(
            self.command(),
            cwd=self.workspace.folder,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=180,
        )
        # A session that broke off also leaves no file, and must not pass for a refusal.
        script = self.model.agent
        if script.error:
            raise script.error
        assert script.finished.is_set(), ended.stdout + ended.stderr
        return script.told

    def wait_for_subagent(self):
        assert self.model.subagent.finished.wait(90)


def claude_variables(model):
    quiet = ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER")
    api = {"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": "dummy"}
    return api | dict.fromkeys(quiet, "1")


class Claude(Client):
    name, package, version = "claude", "@anthropic-ai/claude-code", HOSTS["claude"].tested
    hooks_file, names_subagents = ".claude/settings.json", True
    dialog = "Do you want to proceed?"

    def set_up(self):
        self.env |= claude_variables(self.model)
        self.program = str(next(self.modules.glob("@anthropic-ai/claude-code-linux-*/claude")))
        self.flags = ["--permission-mode", "bypassPermissions"]

    def command(self):
        return [self.program, "-p", "go", *self.flags]

    def interactive(self):
        """In its default mode, past the questions of a first start."""
        answered = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": [self.env["ANTHROPIC_API_KEY"]]},
            "projects": {str(self.workspace.folder): {"hasTrustDialogAccepted": True}},
        }
        self.configure(".claude.json", json.dumps(answered))
        return [self.program, "--permission-mode", "default", "go"]

    def shell(self, command):
        return "Bash", {"command": command}

    def read(self, name):
        return "Read", {"file_path": str(self.workspace.folder / name)}

    def write(self, name):
        return "Write", {"file_path": str(self.workspace.folder / name), "content": "new\n"}

    def delegate(self):
        task = {"description": "help", "prompt": SUBTASK, "subagent_type": "general-purpose"}
        return "Agent", task | {"run_in_background": False}


CODEX_CONFIG = """\
model = "gpt-5.5"
model_provider = "mock"
notice.model_migrations = {{"gpt-5.5" = "gpt-6-sol"}}
check_for_update_on_startup = false
[analytics]
enabled = false
[features]
plugins = false
apps = false
[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
wire_api = "responses"
env_key = "MOCK_KEY"
[projects."{folder}"]
trust_level = "trusted"
"""


class Codex(Client):
    name, package, version = "codex", "@openai/codex", HOSTS["codex"].tested
    hooks_file, names_subagents = ".codex/hooks.json", True

    def set_up(self):
        self.env["MOCK_KEY"] = "dummy"
        config = CODEX_CONFIG.format(url=self.model.url, folder=self.workspace.folder)
        self.configure(".codex/config.toml", config)
        # The flag stands in for the person who trusts the hook in `/hooks`.
        self.flags = ["--dangerously-bypass-hook-trust", "-s", "danger-full-access"]

    def command(self):
        return [self.modules / ".bin/codex", "exec", *self.flags, "go"]

    def interactive(self):
        return [self.modules / ".bin/codex", *self.flags, "go"]

    def shell(self, command):
        return "exec_command", {"cmd": command, "login": False}

    def read(self, name):
        return self.shell(f"cat {name}")

    def write(self, name):
        return self.patch(f"*** Add File: {name}\n+new\n")

    def patch(self, *changes):
        return "apply_patch", f"*** Begin Patch\n{''.join(changes)}*** End Patch\n"

    def delegate(self):
        return "multi_agent_v1.spawn_agent", {"message": SUBTASK}


class Gemini(Client):
    name, package, version = "gemini", "@google/gemini-cli", HOSTS["gemini"].tested
    hooks_file, names_subagents = ".gemini/settings.json", False
    dialog = "Allow once"

    def set_up(self):
        self.env |= {
            "GOOGLE_GEMINI_BASE_URL": self.model.url,
            "GEMINI_API_KEY": "dummy",
            "GEMINI_CLI_NO_RELAUNCH": "true",
        }
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False},
        }
        self.configure(".gemini/settings.json", json.dumps(settings))
        # What Gemini saves when a person says that they trust the folder.
        trusted = {str(self.workspace.folder): "TRUST_FOLDER"}
        self.configure(".gemini/trustedFolders.json", json.dumps(trusted))
        self.program = [self.modules / ".bin/gemini", "-m", "gemini-2.5-flash"]

    def command(self):
        return [*self.program, "--approval-mode", "yolo", "-p", "go"]

    def interactive(self):
        return [*self.program, "--approval-mode", "yolo", "-i", "go"]

    def shell(self, command):
        return "run_shell_command", {"command": command}

    def read(self, name):
        return "read_file", {"file_path": name}

    def write(self, name):
        return "write_file", {"file_path": name, "content": "new\n"}

    def delegate(self):
        return "invoke_agent", {"agent_name": "generalist", "prompt": SUBTASK}


CLIENTS = [Claude, Codex, Gemini]


def only(*clients):
    return pytest.mark.parametrize("client", clients, ids=lambda each: each.name, indirect=True)
