"""What a hook leaves for the launcher: one command that was checked, and how to confine it."""

import hashlib
import marshal
import os
import re
import shlex
import time
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from sayso.hosts.hooks.confining.launcher import is_shared
from sayso.hosts.hooks.host import Event, Host, own_folder

_KEPT_SECONDS = 7 * 86400


def script_file(host: Host) -> str:
    return f"{own_folder(host)}/confine"


def tickets_folder(host: Host) -> str:
    return f"{own_folder(host)}/tickets"


def command_start(host: Host) -> str:
    return f"exec {shlex.quote(script_file(host))}"


class Tickets:
    """Claude's are in a folder for each session, where the launcher finds them by their text."""

    def __init__(self, host: Host, event: Event) -> None:
        self._host = host
        self._event = event
        self._by_text = host.name == "claude"
        self._folder = tickets_folder(host)
        if self._by_text:
            self._folder += "/" + re.sub(r"[^\w-]", "_", event.session_id or "_")

    @property
    def are_searched(self) -> bool:
        """Whether a command that is not confined needs one too, lest it pass for a changed one."""
        return self._by_text and os.path.isdir(self._folder)

    def leave(self, command: str, folder: str, plan: Any, nested_plan: Any) -> str:
        """Its name."""
        event, name = self._event, os.urandom(6).hex()
        if self._by_text and event.tool_use_id:  # so that a hook that starts over leaves only one
            call = event.agent_id, event.tool_use_id, command, folder, plan is None
            name = hashlib.sha256(ascii(call).encode()).hexdigest()
        transcript = event.transcript_path or ""
        if event.agent_id:
            session = transcript.removesuffix(".jsonl")
            transcript = f"{session}/subagents/agent-{event.agent_id}.jsonl"
        ticket = {
            "command": command,
            "folder": os.path.realpath(folder),
            "plan": plan,
            "nested_plan": nested_plan,
            "made": time.time(),
            "transcript": transcript,
            "transcript_size": os.path.getsize(transcript) if os.path.exists(transcript) else 0,
            "call": event.tool_use_id,
        }
        os.makedirs(self._folder, 0o700, exist_ok=True)
        draft = f"{own_folder(self._host)}/{os.urandom(6).hex()}.draft"
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            marshal.dump(ticket, file)
        os.replace(draft, f"{self._folder}/{name}")
        return name

    def is_unspent(self, name: str) -> bool:
        try:
            return not is_shared(os.stat(f"{self._folder}/{name}").st_mode)
        except OSError:
            return False

    def drop(self, name: str) -> None:
        with suppress(FileNotFoundError):
            os.unlink(f"{self._folder}/{name}")

    def drop_session(self) -> None:
        if self._by_text:
            _remove_folder(self._folder)


def sweep_tickets(host: Host) -> None:
    """Those of calls that never ran, and of sessions that were killed."""
    with suppress(OSError):
        for entry in list(os.scandir(tickets_folder(host))):
            if entry.stat().st_mtime < time.time() - _KEPT_SECONDS:
                (_remove_folder if entry.is_dir() else os.unlink)(entry.path)


def wrapped(host: Host, name: str, command: str) -> str:
    """The shell never gets past `exec`. The command follows for the host's rules and its user."""
    return f"{command_start(host)} {name}; {command}"


def unwrapped(host: Host, event: Event) -> tuple[Event, str | None]:
    """The event as the agent made it, and the ticket that its command names."""
    given = event.tool_input
    command = given.get("command") if isinstance(given, dict) else None
    if not (isinstance(command, str) and command.startswith(start := f"{command_start(host)} ")):
        return event, None
    name, _, command = command.removeprefix(start).partition("; ")
    return replace(event, tool_input=given | {"command": command}), name


def _remove_folder(folder: str) -> None:
    import shutil

    shutil.rmtree(folder, ignore_errors=True)
