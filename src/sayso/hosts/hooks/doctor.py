"""Finds what would keep the hooks from guarding a host."""

import hashlib
import json
import os
import re
import shlex
import stat
import subprocess
import tomllib
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from sayso.base.errors import InputError
from sayso.base.places import state_folder
from sayso.base.reading import read_text
from sayso.base.text import shortened
from sayso.gate.admin.trust import TrustedPolicy, notice, places_from
from sayso.hosts.hooks import settings
from sayso.hosts.hooks.host import Host, Moment
from sayso.hosts.hooks.hosts import HOSTS
from sayso.hosts.hooks.settings import within
from sayso.store.store import Store

_PROBE_SECONDS = 60
_MANAGED_FOLDERS = ("/etc/claude-code", "/Library/Application Support/ClaudeCode")


class Finding(Struct, frozen=True):
    about: str
    ok: bool
    text: str


def examine(folder: str, named: str | None, server: str | None) -> list[Finding]:
    findings = [each for host in HOSTS.values() for each in _host(host, folder, server)]
    if not findings:
        findings.append(Finding("hooks", False, "none is installed; run `sayso install HOST`"))
    if not server:
        findings.append(_policy(folder, named))
    unsafe = [Finding("files", False, problem) for problem in _unsafe_files()]
    return findings + (unsafe or [Finding("files", True, "nobody else can change them")])


def _host(host: Host, folder: str, server: str | None) -> list[Finding]:
    try:
        if not settings.is_installed(host):
            return []
        saved = settings.read_settings(host, settings.settings_file(host))
        problems = list(obstacles(host, folder))
    except InputError as error:
        return [Finding(host.name, False, str(error))]
    guards = list(settings.installed(saved, _guarding_event(host)))
    if stale := [e for e in host.events if not settings.is_current(saved, host, e, server)]:
        problems.append(
            f"its {stale[0]} hook is missing, was edited, or is for another Sayso, state folder "
            f"or server; run `sayso install {host.name}`"
        )
    if guards and (failure := probe(host, guards[0][2]["command"], folder)):
        problems.append(failure)
    working = Finding(host.name, True, "its hook is installed, and refused the probe as it should")
    return [Finding(host.name, False, problem) for problem in problems] or [working]


def probe(host: Host, command: str, folder: str) -> str | None:
    """Shows the hook a call that every policy refuses. Nothing runs it, whatever the answer."""
    event = {
        "hook_event_name": _guarding_event(host),
        "session_id": f"sayso-doctor:{folder}",
        "cwd": folder,
        "tool_name": "run_shell_command" if host.name == "gemini" else "Bash",
        "tool_input": {"command": "sayso doctor"},
    }
    try:
        done = subprocess.run(
            ["/bin/sh", "-c", command],
            input=json.dumps(event),
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_PROBE_SECONDS,
        )
        answer = json.loads(done.stdout or "{}")
    except subprocess.TimeoutExpired:
        return f"its hook gave no answer in {_PROBE_SECONDS} seconds"
    except ValueError:
        return f"its hook prints more than its answer: {shortened(done.stdout.strip(), 200)}"
    said = within(answer, "hookSpecificOutput", "permissionDecisionReason")
    said = str(said or within(answer, "reason") or done.stderr.strip() or "nothing")
    if answer and said.startswith("Sayso refused"):
        return None
    return f"its hook failed the probe, saying: {shortened(said, 400)}"


def obstacles(host: Host, folder: str) -> Iterator[str]:
    """Whatever in the host's own settings makes it skip the hooks."""
    folders = dict.fromkeys((settings.settings_folder(host), f"{folder}/.{host.name}"))
    if host.name == "codex":
        yield from _codex_obstacles(host, [f"{each}/config.toml" for each in folders])
        return
    files = [f"{each}/settings.json" for each in folders]
    if host.name == "claude":
        files.append(f"{folder}/.claude/settings.local.json")
        files += [f"{each}/managed-settings.json" for each in _MANAGED_FOLDERS]
    for file in filter(os.path.isfile, files):
        data = settings.read_settings(host, file).data
        disabled = within(data, "hooksConfig", "disabled")
        switches = {
            "disableAllHooks": data.get("disableAllHooks") is True,
            "allowManagedHooksOnly": data.get("allowManagedHooksOnly") is True,
            "hooksConfig.enabled": within(data, "hooksConfig", "enabled") is False,
            "hooksConfig.disabled": isinstance(disabled, list) and "sayso" in disabled,
        }
        for key in filter(switches.get, switches):
            yield f"`{key}` in {file} switches the hooks off"


def _codex_obstacles(host: Host, files: list[str]) -> Iterator[str]:
    configs = {file: _toml(file) for file in files}
    for file, config in configs.items():
        for key in ("hooks", "codex_hooks"):
            if within(config, "features", key) is False:
                yield f"`features.{key}` in {file} switches the hooks off"
    file = settings.settings_file(host)
    saved, untrusted = settings.read_settings(host, file), False
    for event in host.events:
        name = re.sub(r"\B([A-Z])", r"_\1", event).lower()
        for group, at, handler in settings.installed(saved, event):
            keys = (f"{each}:{name}:{group}:{at}" for each in (file, os.path.realpath(file)))
            states = [within(configs[files[0]], "hooks", "state", key) for key in keys]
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


def _toml(file: str) -> dict[str, Any]:
    if not os.path.isfile(file):
        return {}
    try:
        return tomllib.loads(read_text(file, settings.MAX_SETTINGS_BYTES))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"not valid TOML: {error}", file=file) from None


def _policy(folder: str, named: str | None) -> Finding:
    store = Store.open()
    places = places_from(store, folder, named)
    trusted = TrustedPolicy(store, places.binding(store)[0])
    if problem := notice(places, trusted):
        return Finding("policy", False, problem)
    if trusted.is_accepted:
        return Finding("policy", True, f"{trusted.place.file} is as you accepted it")
    root = os.path.dirname(trusted.place.file)
    return Finding("policy", True, f"the starting policy applies in {root}")


def _unsafe_files() -> Iterator[str]:
    state = state_folder()
    private = [state, *(f"{state}/{name}" for name in ("sayso.db", "resident"))]
    written = [f"{state}/approval-rules.json", settings.CLIENT, os.path.dirname(settings.CLIENT)]
    for host in HOSTS.values():
        written += [settings.settings_folder(host), settings.settings_file(host)]
    for path in filter(os.path.exists, private + written):
        status, quoted = os.stat(path), shlex.quote(path)
        # Many systems give each user a group of their own, and let it write by default.
        writers = stat.S_IWOTH | (0 if status.st_gid == os.getuid() else stat.S_IWGRP)
        if status.st_uid not in (0, os.getuid()):
            yield f"{path} belongs to another user"
        elif path in private and status.st_mode & 0o077:
            yield f"others can reach {path}; run `chmod go-rwx {quoted}`"
        elif status.st_mode & writers:
            yield f"others can change {path}; run `chmod go-w {quoted}`"


def _guarding_event(host: Host) -> str:
    return next(event for event, moment in host.events.items() if moment is Moment.BEFORE)
