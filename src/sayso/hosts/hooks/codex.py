"""Codex CLI. It runs a call on `ask`, and takes `allow` for an error, so it gets neither."""

import re
from collections.abc import Mapping

from sayso.core.call import Call
from sayso.hosts.hooks.host import Event, Host, Moment, Output
from sayso.hosts.hooks.tools import (
    Arguments,
    Meaning,
    Translation,
    bookkeeping,
    renamed,
    translated,
    whole,
)
from sayso.shell.patch_format import changed_files

PATCH = "filesystem.patch"

_THROUGH_THE_SHELL = re.compile(
    r"""(?:cd [^\n;&|<>#]++&& *+)?apply_?patch *+<<(['"]?)(\w++)\1\n(.*)\n\2""", re.DOTALL
)


def patch_within(call: Call) -> str | None:
    """The patch of a shell command that does nothing else, which Codex applies by itself."""
    command = call.args.get("command") if call.tool == "shell.execute" else None
    found = _THROUGH_THE_SHELL.fullmatch(command.strip()) if isinstance(command, str) else None
    return found[3].strip() if found else None


def _patch(given: Arguments) -> Meaning:
    text = given.get("command")
    args: Arguments = {"patch": text}
    for path, access in changed_files(text) if isinstance(text, str) else ():
        args.setdefault(access.value, []).append(path)
    return PATCH, args


_AGENT_TOOLS = ("spawn_agent", "send_input", "send_message", "followup_task", "resume_agent")
_TOOLS: dict[str, Translation] = {
    "Bash": renamed("shell.execute", "command"),
    "apply_patch": _patch,
    "view_image": renamed("filesystem.read", "path"),
    "web_search": whole("web.search"),
    **dict.fromkeys(_AGENT_TOOLS, whole("agent.spawn")),
    **bookkeeping(
        *("update_plan", "request_user_input", "tool_search", "wait_agent", "list_agents"),
        *("close_agent", "interrupt_agent", "list_mcp_resources", "list_mcp_resource_templates"),
        *("list_agent_models", "get_goal", "create_goal", "update_goal"),
    ),
}


class Codex(Host):
    name = "codex"
    title = "Codex"
    tested = "0.177.3"
    events = {  # noqa: RUF012
        "SessionStart": Moment.START,
        "UserPromptSubmit": Moment.PROMPT,
        "PreToolUse": Moment.BEFORE,
        "PermissionRequest": Moment.PERMISSION,
        "PostToolUse": Moment.AFTER,
        "SessionEnd": Moment.END,
    }
    shows_notices_on_calls = False  # a key that it does not know would undo a denial

    def call(self, event: Event) -> Call:
        tool, args = translated(_TOOLS, event.tool_name, event.tool_input)
        if event.tool_target_is_remote:  # what is known of this machine's files says nothing there
            tool, args = f"{event.tool_name}.remote", event.tool_input
        return Call(tool, args, event.cwd, host_mode=self.modes.get(event.permission_mode))

    def blocking(self, output: Output, environ: Mapping[str, str]) -> str:
        return str(output.get("hookSpecificOutput", {}).get("permissionDecisionReason", ""))

    def with_command(self, event: Event, command: str) -> Output:
        """Only with a new input does it take `allow`, which still grants nothing."""
        return self.specific(event, permissionDecision="allow", updatedInput={"command": command})

    def call_key(self, event: Event) -> object:
        """Not the call's id, which PermissionRequest lacks."""
        return event.turn_id, translated(_TOOLS, event.tool_name, event.tool_input)
