"""What every host has in common: its events, and the terms in which it is answered."""

import os
import re
from collections.abc import Mapping
from enum import Enum, auto
from typing import Any, ClassVar

import msgspec
from msgspec import Struct

from sayso.base.errors import InputError
from sayso.base.reading import parse_json
from sayso.base.terms import Approval, Mode, Risk
from sayso.core.call import Call
from sayso.core.decision import Decision

Output = dict[str, Any]


class Moment(Enum):
    START = auto()
    PROMPT = auto()
    BEFORE = auto()
    PERMISSION = auto()
    AFTER = auto()
    FAILED = auto()
    TURN_END = auto()
    END = auto()


ENDINGS = (Moment.TURN_END, Moment.END)
"""Their hooks only tidy up. They may be missing, and must never hold the host back."""


class Event(Struct, frozen=True):
    """The part of a hook's input that Sayso reads."""

    hook_event_name: str
    session_id: str
    cwd: str
    transcript_path: str | None = None
    source: Any = None
    permission_mode: str | None = None
    agent_id: str | None = None
    turn_id: str | None = None
    prompt: str = ""
    tool_name: str = ""
    tool_input: Any = None
    tool_use_id: str | None = None
    tool_response: Any = None
    error: Any = None
    tool_target_is_remote: bool = False
    mcp_context: Any = None


def read_event(payload: bytes) -> Event:
    try:
        event = msgspec.convert(parse_json(payload), Event)
    except msgspec.ValidationError as error:
        raise InputError(f"the hook's input is not a host's event: {error}") from None
    if not event.cwd.startswith("/"):
        raise InputError("the hook's input has no absolute `cwd`")
    return event


def left_to_mode(decision: Decision) -> bool:
    """More than a read, and perhaps nobody has agreed to it: in `auto`, a rule may cover a part."""
    in_auto = any(check.get("mode") == Mode.AUTO for check in decision.checks)
    unseen = decision.approval is Approval.MODE or (decision.approval is Approval.RULE and in_auto)
    return unseen and decision.risk is not Risk.READ


def is_among(path: Any, pattern: str) -> bool:
    """Whether an absolute path really leads to one of the files that the pattern describes."""
    plain = isinstance(path, str) and path.startswith("/") and "\0" not in path
    return plain and re.fullmatch(pattern, os.path.realpath(path)) is not None


class Host:
    name: ClassVar[str]
    title: ClassVar[str]
    tested: ClassVar[str]
    """The version that the tests run."""
    events: ClassVar[Mapping[str, Moment]]
    modes: ClassVar[Mapping[str | None, Mode]] = {
        "plan": Mode.READ_ONLY,
        "default": Mode.ASK,
        "dontAsk": Mode.ASK,
        "acceptEdits": Mode.ACCEPT_EDITS,
        "auto": Mode.AUTO,
        "bypassPermissions": Mode.AUTO,
    }
    start_variable: ClassVar[str] = ""
    """Where the host says in which folder it started."""
    shows_notices_on_calls: ClassVar[bool] = True

    def call(self, event: Event) -> Call:
        raise NotImplementedError

    def call_key(self, event: Event) -> object:
        """The same for every event of one call."""
        call = self.call(event)
        return event.turn_id, call.tool, call.args

    def has_dialog(self, event: Event, environ: Mapping[str, str], parent: int) -> bool:
        """Whether an `ask` will be put to whoever is there, and never just run."""
        return False

    def blocking(self, output: Output, environ: Mapping[str, str]) -> str:
        """The reason to give with status 2 as well, if the output alone might not stop the call.

        A line printed by a start-up file of the shell that runs the hook makes it unreadable.
        """
        return ""

    def failure(self, event: Event) -> str | None:
        """Why the call that has run failed, if the host says so."""
        return "failed" if self.events[event.hook_event_name] is Moment.FAILED else None

    def output_of(self, event: Event) -> str:
        """What a command that has run printed."""
        return event.tool_response if isinstance(event.tool_response, str) else ""

    def is_in_background(self, event: Event) -> bool:
        """Whether the event after a command came without waiting for it."""
        return False

    def with_command(self, event: Event, command: str) -> Output:
        """Makes the host run this command in place of the agent's."""
        raise NotImplementedError

    def allow(self, event: Event, call: Call, decision: Decision) -> Output:
        return {}

    def answer(self, event: Event, verdict: str, reason: str) -> Output:
        fields = {"permissionDecision": verdict, "permissionDecisionReason": reason}
        return self.specific(event, **fields)

    def specific(self, event: Event, **fields: Any) -> Output:
        return {"hookSpecificOutput": {"hookEventName": event.hook_event_name, **fields}}


def settings_folder(host: Host) -> str:
    home = os.path.expanduser("~")
    if host.name == "gemini":
        return os.path.join(os.environ.get("GEMINI_CLI_HOME") or home, ".gemini")
    variable = "CLAUDE_CONFIG_DIR" if host.name == "claude" else "CODEX_HOME"
    return os.environ.get(variable) or os.path.join(home, f".{host.name}")


def own_folder(host: Host) -> str:
    """For what Sayso keeps beside a host's settings."""
    return os.path.abspath(os.path.join(settings_folder(host), "sayso"))
