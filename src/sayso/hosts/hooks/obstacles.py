"""Whatever in a host's own settings, variables or version keeps Sayso's hooks from guarding it."""

import hashlib
import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from typing import Any

from sayso.base.errors import InputError
from sayso.base.places import upward
from sayso.base.reading import read_text
from sayso.hosts.hooks import settings
from sayso.hosts.hooks.host import Host, settings_folder
from sayso.hosts.hooks.json_text import JsonText
from sayso.hosts.hooks.setting_files import (
    CODEX_SYSTEM_FOLDER,
    claude_managed_files,
    json_files,
    read_toml,
    user_and_project_folders,
)
from sayso.hosts.hooks.settings import within

_VERSION_SECONDS = 30
# The first release that is sound, and what goes wrong before it.
_OLDEST = {
    "claude": ("2.1.295", "runs a call whose hook has timed out"),
    "codex": ("0.154.0", "does not tell a hook in which folder a command runs"),
}
_CLAUDE_VARIABLES = ("CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE")


def obstacles(host: Host, folder: str) -> Iterator[str]:
    """Each is a sentence for the person."""
    found = {"claude": _claude, "codex": _codex, "gemini": _gemini}[host.name]
    return found(host, folder)


def installed_version(host: Host) -> str | None:
    """That of the host on PATH, if there is one and it says."""
    if (program := shutil.which(host.name)) is None:
        return None
    try:
        done = subprocess.run(
            [program, "--version"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_VERSION_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    found = re.search(rb"\d+\.\d+\.\d+", done.stdout)
    return found[0].decode() if found else None


def version_fault(host: Host, version: str) -> str | None:
    oldest, fault = _OLDEST.get(host.name, ("0", ""))
    if is_older(version, oldest):
        return f"{host.title} {version} {fault}; upgrade it (Sayso is tested with {host.tested})"
    return None


def is_older(version: str, other: str) -> bool:
    return [*map(int, version.split("."))] < [*map(int, other.split("."))]


def _switched_off(switches: dict[str, bool], where: str) -> Iterator[str]:
    return (f"`{key}` in {where} switches the hooks off" for key, on in switches.items() if on)


def _claude(host: Host, folder: str) -> Iterator[str]:
    def variables(given: Any) -> dict[str, bool]:
        values = {name: str(within(given, name)).lower() for name in _CLAUDE_VARIABLES}
        return {name: value in ("1", "true", "yes", "on") for name, value in values.items()}

    yield from _switched_off(variables(dict(os.environ)), "the environment")
    for file in json_files(host, folder):
        data = settings.read_settings(host, file).data
        switches = {"disableAllHooks": data.get("disableAllHooks") is True}
        switches["allowManagedHooksOnly"] = data.get("allowManagedHooksOnly") is True
        if file in claude_managed_files(host):
            # It takes anything but false or a list of what to lock for true.
            locked = data.get("strictPluginOnlyCustomization", False)
            locks = "hooks" in locked if isinstance(locked, list) else locked is not False
            switches["strictPluginOnlyCustomization"] = locks
        yield from _switched_off(switches | variables(data.get("env")), file)


def _gemini(host: Host, folder: str) -> Iterator[str]:
    checks_trust = True
    for file in json_files(host, folder):
        data = settings.read_settings(host, file).data
        disabled = within(data, "hooksConfig", "disabled")
        switches = {
            "hooksConfig.enabled": within(data, "hooksConfig", "enabled") is False,
            "hooksConfig.disabled": isinstance(disabled, list) and "sayso" in disabled,
        }
        yield from _switched_off(switches, file)
        enabled = within(data, "security", "folderTrust", "enabled")
        # A folder's own settings count only once it is trusted.
        if enabled is not None and (file == settings.settings_file(host) or _is_system(file)):
            checks_trust = bool(enabled)
    trust = os.environ.get("GEMINI_CLI_TRUST_WORKSPACE")
    forced = {
        "GEMINI_RESTRICTED_MODE": os.environ.get("GEMINI_RESTRICTED_MODE") == "true",
        "GEMINI_CLI_TRUST_WORKSPACE": trust == "false",
    }
    yield from _switched_off(forced, "the environment")
    if checks_trust and trust != "true" and not _gemini_trusts(host, folder):
        yield (
            f"Gemini CLI does not trust {folder}, and runs no hook in such a folder; "
            "trust it when Gemini asks, or with `/permissions trust`"
        )


def _is_system(file: str) -> bool:
    return os.path.basename(os.path.dirname(file)) != ".gemini"


def _gemini_trusts(host: Host, folder: str) -> bool:
    """The longest entry that covers the folder decides."""
    file = os.environ.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH")
    file = file or os.path.join(settings_folder(host), "trustedFolders.json")
    if not os.path.isfile(file):
        return False
    entries = JsonText(read_text(file, settings.MAX_SETTINGS_BYTES), file).data
    if not isinstance(entries, dict):
        raise InputError("must hold a JSON object", file=file)
    above = set(upward(os.path.realpath(folder)))
    covering = [
        path
        for path, level in entries.items()
        if os.path.realpath(f"{path}/.." if level == "TRUST_PARENT" else path) in above
    ]
    return bool(covering) and entries[max(covering, key=len)] in ("TRUST_FOLDER", "TRUST_PARENT")


def _codex(host: Host, folder: str) -> Iterator[str]:
    files = [f"{each}/config.toml" for each in user_and_project_folders(host, folder)]
    system = ("config.toml", "managed_config.toml", "requirements.toml")
    managed = [f"{CODEX_SYSTEM_FOLDER}/{name}" for name in system]
    configs = {file: read_toml(file) for file in files + managed}
    for file, config in configs.items():
        keys = ("hooks", "codex_hooks")
        switches = {f"features.{key}": within(config, "features", key) is False for key in keys}
        only_managed = file in managed and config.get("allow_managed_hooks_only") is True
        yield from _switched_off(switches | {"allow_managed_hooks_only": only_managed}, file)
    file = settings.settings_file(host)
    saved, untrusted = settings.read_settings(host, file), False
    for event in host.events:
        name = re.sub(r"\B([A-Z])", r"_\1", event).lower()
        for group, at, handler in settings.installed(saved, event):
            keys_of_state = (f"{f}:{name}:{group}:{at}" for f in (file, os.path.realpath(file)))
            states = [within(configs[files[0]], "hooks", "state", key) for key in keys_of_state]
            if any(within(state, "enabled") is False for state in states):
                yield f"its {event} hook is disabled; enable it under `/hooks` in Codex"
            trusted = [within(state, "trusted_hash") for state in states]
            untrusted |= codex_hash(name, handler) not in trusted
    if untrusted:
        yield "Codex skips new or changed hooks until you trust them: it asks when it next starts"


def codex_hash(event: str, handler: dict[str, Any]) -> str:
    """What Codex saves when a person trusts a hook."""
    identity = {"event_name": event, "hooks": [{"async": False, **handler}]}
    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{hashlib.sha256(text.encode(errors='replace')).hexdigest()}"
