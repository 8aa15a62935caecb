"""Whether a hook can be sure that its host will confine a command. When in doubt, it is not."""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from glob import escape, glob
from typing import Any

from sayso.base.errors import InputError
from sayso.base.reading import read_text
from sayso.hosts.hooks import settings
from sayso.hosts.hooks.confining import script
from sayso.hosts.hooks.confining.tickets import script_file
from sayso.hosts.hooks.host import Event, Host, settings_folder
from sayso.hosts.hooks.processes import SHELLS, environment_of, words_of
from sayso.hosts.hooks.setting_files import GEMINI_SYSTEM_FOLDER, json_files, read_toml
from sayso.hosts.hooks.settings import MAX_SETTINGS_BYTES, within

_START_UP_SECONDS = 10


def set_up_obstacle(host: Host, folder: str) -> str | None:
    """What in the host's files rules it out, with the remedy."""
    if not script.is_current(host):
        return f"its script is missing or out of date; run `sayso install {host.name}`"
    if host.name == "codex":
        return None
    if host.name == "gemini" and (file := _file_with_rule_for_lines(host)):
        return f"a rule in {file} is about whole command lines, which Sayso's prefix would change"
    keys = ("sandbox", "enabled") if host.name == "claude" else ("security", "toolSandboxing")
    try:
        # This runs for every command, and few settings have the key at all.
        files = (f for f in json_files(host, folder) if keys[0] in read_text(f, MAX_SETTINGS_BYTES))
        saved = {file: settings.read_settings(host, file).data for file in files}
    except InputError as error:
        return str(error)
    deciding = [file for file, data in saved.items() if within(data, *keys) is not None][-1:]
    if deciding and within(saved[deciding[0]], *keys):
        return (
            f"{host.title}'s own sandbox is on, and Sayso's cannot start inside it; "
            f"to use Sayso's, turn off `{'.'.join(keys)}` in {deciding[0]}"
        )
    return None


def prefix_obstacle(host: Host, prefix: object) -> str | None:
    if prefix == script_file(host):
        return None
    if prefix and not script.is_ours(prefix):
        return f"{script.CLAUDE_PREFIX} names another program; unset it and install again"
    return f"{script.CLAUDE_PREFIX} is not set; run `sayso install claude`, and restart Claude Code"


def session_obstacle(host: Host, event: Event, environ: Mapping[str, str]) -> str | None:
    if host.name == "claude":
        if obstacle := prefix_obstacle(host, environ.get(script.CLAUDE_PREFIX)):
            return obstacle
        if environ.get(script.PASSED_THROUGH) != event.session_id:
            return f"this Claude Code does not start its hooks through {script.CLAUDE_PREFIX}"
    return None


def start_up_obstacle(hook_shell: int) -> str | None:
    """Codex and Gemini drop a hook's answer after a stray line, and would run the command bare.

    So the shell that ran this hook is started again in the same way, to see whether it prints.
    """
    import subprocess

    with suppress(OSError, subprocess.SubprocessError):
        words = words_of(hook_shell)
        if len(words) >= 3 and os.path.basename(words[0]) in SHELLS:
            if not _printed_at_start(hook_shell, words[:-1]).strip():
                return None
            return f"a start-up file of {words[0]} prints, which spoils a hook's answer; silence it"
    return "Sayso cannot tell whether the host's shell prints when it starts"


def must_nest_in_codex(event: Event) -> bool | None:
    """None if its own sandbox is of a kind that Sayso's cannot start in, or is not known."""
    policy = _codex_sandbox_policy(event)
    if within(policy, "type") == "workspace-write" and not policy.get("network_access"):
        return True
    return False if within(policy, "type") == "danger-full-access" else None


def _file_with_rule_for_lines(host: Host) -> str | None:
    """Gemini's own deny or ask rule must still hold, and one by a pattern might not."""
    admin = f"{GEMINI_SYSTEM_FOLDER}/policies"
    for folder in (f"{settings_folder(host)}/policies", admin):
        for file in sorted(glob(f"{escape(folder)}/*.toml")):
            with suppress(InputError):  # Gemini ignores it too
                rules = read_toml(file).get("rule")
                for rule in rules if isinstance(rules, list) else ():
                    tools = str(within(rule, "toolName"))
                    if within(rule, "decision") == "allow" or not re.search(r"shell|\*", tools):
                        continue
                    # An administrator's rule for all commands would refuse the prefix as well.
                    for_all = folder == admin and "commandPrefix" not in rule
                    if for_all or rule.keys() & {"commandRegex", "argsPattern"}:
                        return file
    return None


def _printed_at_start(hook_shell: int, words: list[str]) -> bytes:
    import socket
    import subprocess

    # bash reads ~/.bashrc if its input is a socket, as Gemini's is.
    by_socket = os.readlink(f"/proc/{hook_shell}/fd/0").startswith("socket:")
    ours, theirs = socket.socketpair()
    with ours, theirs:
        ours.shutdown(socket.SHUT_WR)
        return subprocess.run(
            [*words, ":"],
            executable=os.path.realpath(f"/proc/{hook_shell}/exe"),
            env=environment_of(hook_shell),
            cwd=f"/proc/{hook_shell}/cwd",
            stdin=theirs.fileno() if by_socket else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            timeout=_START_UP_SECONDS,
        ).stdout


def _codex_sandbox_policy(event: Event) -> Any:
    """What Codex's own sandbox allows in this turn. Only its transcript says."""
    import mmap

    try:
        with (
            open(event.transcript_path or "", "rb") as file,
            mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as text,
        ):
            end = len(text)
            while (at := text.rfind(b'"type":"turn_context"', 0, end)) >= 0:
                text.seek(end := text.rfind(b"\n", 0, at) + 1)
                if within(row := json.loads(text.readline()), "type") == "turn_context":
                    return within(row, "payload", "sandbox_policy")
            return None
    except (OSError, ValueError):
        return None
