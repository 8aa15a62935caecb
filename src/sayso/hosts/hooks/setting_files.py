"""Where a host finds settings: the user's, the project's and the machine's."""

import os
import sys
from glob import glob
from typing import Any

from sayso.base.errors import InputError
from sayso.base.places import worktree_of
from sayso.base.reading import read_text
from sayso.hosts.hooks.host import Host, settings_folder
from sayso.hosts.hooks.settings import MAX_SETTINGS_BYTES

_MAC = sys.platform == "darwin"
CLAUDE_SYSTEM_FOLDER = "/Library/Application Support/ClaudeCode" if _MAC else "/etc/claude-code"
GEMINI_SYSTEM_FOLDER = "/Library/Application Support/GeminiCli" if _MAC else "/etc/gemini-cli"
CODEX_SYSTEM_FOLDER = "/etc/codex"


def user_and_project_folders(host: Host, folder: str) -> list[str]:
    projects = (f"{each}/.{host.name}" for each in (worktree_of(folder) or folder, folder))
    return list(dict.fromkeys((os.path.abspath(settings_folder(host)), *projects)))


def json_files(host: Host, folder: str) -> list[str]:
    """Those of Claude or Gemini that exist. A later one overrides an earlier one."""
    user, *projects = user_and_project_folders(host, folder)
    if host.name == "claude":
        names = ("settings.json", "settings.local.json")
        files = [f"{user}/settings.json", *(f"{p}/{name}" for p in projects for name in names)]
        files += claude_managed_files(host)
    else:
        system = os.environ.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH")
        system = system or f"{GEMINI_SYSTEM_FOLDER}/settings.json"
        defaults = os.environ.get("GEMINI_CLI_SYSTEM_DEFAULTS_PATH")
        defaults = defaults or f"{os.path.dirname(system)}/system-defaults.json"
        own = dict.fromkeys((user, f"{folder}/.gemini"))
        files = [defaults, *(f"{each}/settings.json" for each in own), system]
    return list(filter(os.path.isfile, files))


def claude_managed_files(host: Host) -> list[str]:
    """The last is its copy of what an organisation's server sent."""
    return [
        f"{CLAUDE_SYSTEM_FOLDER}/managed-settings.json",
        *sorted(glob(f"{CLAUDE_SYSTEM_FOLDER}/managed-settings.d/*.json")),
        f"{settings_folder(host)}/remote-settings.json",
    ]


def read_toml(file: str) -> dict[str, Any]:
    if not os.path.isfile(file):
        return {}
    import tomllib  # slow to import, and only Codex keeps its settings in TOML

    try:
        return tomllib.loads(read_text(file, MAX_SETTINGS_BYTES))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"not valid TOML: {error}", file=file) from None
