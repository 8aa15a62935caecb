"""Codex and Gemini confine a command only if they take it as the hook rewrote it.

Where they might not, they would run the agent's command bare. Each check here finds such a case.
"""

import json
import mmap
import os
import re
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import suppress
from glob import escape, glob
from typing import Any

from sayso.base.errors import InputError
from sayso.hosts.hooks import settings
from sayso.hosts.hooks.host import Event, Host, settings_folder
from sayso.hosts.hooks.processes import SHELLS, environment_of, words_of
from sayso.hosts.hooks.setting_files import (
    CODEX_SYSTEM_FOLDER,
    GEMINI_SYSTEM_FOLDER,
    json_files,
    read_toml,
    user_and_project_folders,
)
from sayso.hosts.hooks.settings import within

_START_UP_SECONDS = 30
_TRANSCRIPT_SECONDS = 1.0
_GEMINI_SHELL = "run_shell_command"
_CODEX_FILES = ("hooks.json", "config.toml", "managed_config.toml", "requirements.toml")


def settings_obstacle(host: Host, folder: str) -> str | None:
    for file in _files_with_rival_hooks(host, folder):
        return f"another hook in {file} sees shell commands, and could replace the confined one"
    for file in _files_with_rules_for_lines(host) if host.name == "gemini" else ():
        return f"a rule in {file} is about whole command lines, which Sayso's prefix would change"
    return None


def start_up_obstacle(hook_shell: int) -> str | None:
    """A stray line before a hook's answer makes the host drop the answer.

    So the shell that ran this hook is started again in the same way, to see whether it prints.
    If that fails, this raises: a command that overloads the machine must not end the confining.
    """
    words = words_of(hook_shell) if os.path.exists(f"/proc/{hook_shell}") else []
    if len(words) < 3 or os.path.basename(words[0]) not in SHELLS:
        return "the host does not start its hooks through a shell that Sayso knows"
    # bash reads ~/.bashrc if its input is a socket, as Gemini's is.
    by_socket = os.readlink(f"/proc/{hook_shell}/fd/0").startswith("socket:")
    ours, theirs = socket.socketpair()
    with ours, theirs:
        ours.shutdown(socket.SHUT_WR)
        started = subprocess.run(
            [*words[:-1], ":"],
            executable=os.path.realpath(f"/proc/{hook_shell}/exe"),
            env=environment_of(hook_shell),
            cwd=f"/proc/{hook_shell}/cwd",
            stdin=theirs.fileno() if by_socket else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            timeout=_START_UP_SECONDS,
        )
    if started.stdout.strip():
        return f"a start-up file of {words[0]} prints, which spoils a hook's answer; silence it"
    return None


def must_nest_in_codex(event: Event) -> bool | None:
    """None if its own sandbox is of a kind that Sayso's cannot start in, or is not known."""
    # Codex writes its transcript in the background, so a session's first call can be ahead of it.
    deadline = time.monotonic() + _TRANSCRIPT_SECONDS * bool(event.transcript_path)
    while (policy := _codex_sandbox_policy(event)) is None and time.monotonic() < deadline:
        time.sleep(0.02)
    if within(policy, "type") == "workspace-write" and not policy.get("network_access"):
        return True
    return False if within(policy, "type") == "danger-full-access" else None


def _codex_sandbox_policy(event: Event) -> Any:
    """What Codex's own sandbox allows in this turn. Only its transcript says."""
    with (
        suppress(OSError, ValueError),
        open(event.transcript_path or "", "rb") as file,
        mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as text,
    ):
        end = len(text)
        while (at := text.rfind(b'"type":"turn_context"', 0, end)) >= 0:
            text.seek(end := text.rfind(b"\n", 0, at) + 1)
            # The same words can be among a tool's arguments, which the agent writes.
            with suppress(ValueError, RecursionError):
                if within(row := json.loads(text.readline()), "type") == "turn_context":
                    return within(row, "payload", "sandbox_policy")
    return None


def _files_with_rival_hooks(host: Host, folder: str) -> Iterator[str]:
    """Of several hooks that rewrite a command, the host takes one."""
    if host.name == "gemini":
        extensions = f"{escape(settings_folder(host))}/extensions/*/hooks/hooks.json"
        files, event, tool = (
            json_files(host, folder) + glob(extensions),
            "BeforeTool",
            _GEMINI_SHELL,
        )
    else:
        folders = (*user_and_project_folders(host, folder), CODEX_SYSTEM_FOLDER)
        files = [f"{each}/{name}" for each in folders for name in _CODEX_FILES]
        event, tool = "PreToolUse", "Bash"
    for file in filter(os.path.isfile, files):
        is_toml = file.endswith(".toml")
        data = read_toml(file) if is_toml else settings.read_settings(host, file).data
        for group in _items(within(data, "hooks", event)):
            others = (h for h in _items(within(group, "hooks")) if not settings.is_ours(h))
            if any(others) and _matches(within(group, "matcher"), tool):
                yield file


def _files_with_rules_for_lines(host: Host) -> Iterator[str]:
    """Gemini's own deny or ask rule must still hold, and one by a pattern might not."""
    admin = f"{GEMINI_SYSTEM_FOLDER}/policies"
    for folder in (f"{settings_folder(host)}/policies", admin):
        for file in sorted(glob(f"{escape(folder)}/*.toml")):
            with suppress(InputError):  # Gemini ignores it too
                for rule in _items(read_toml(file).get("rule")):
                    tools = str(within(rule, "toolName"))
                    if within(rule, "decision") == "allow" or not re.search(r"shell|\*", tools):
                        continue
                    # An administrator's rule for all commands would refuse the prefix as well.
                    for_all = folder == admin and "commandPrefix" not in rule
                    if for_all or rule.keys() & {"commandRegex", "argsPattern"}:
                        yield file


def _matches(matcher: Any, tool: str) -> bool:
    try:
        return re.search(str(matcher or ""), tool) is not None
    except re.error:  # such as `*`
        return True


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
