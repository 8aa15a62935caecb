"""Claude Code."""

import os
import re
from collections.abc import Mapping
from typing import Any

from sayso.base.terms import Mode
from sayso.core.call import Call
from sayso.core.decision import Decision
from sayso.hosts.hooks.host import Event, Host, Moment, Output, is_among, left_to_mode
from sayso.hosts.hooks.readings import in_every_reading, trimmed
from sayso.hosts.hooks.searches import claude_grep
from sayso.hosts.hooks.tools import (
    BOOKKEEPING,
    Arguments,
    Meaning,
    Translation,
    bookkeeping,
    renamed,
    search,
    translated,
    whole,
)

_shell = renamed("shell.execute", "command")


def _monitor(given: Arguments) -> Meaning:
    return ("Monitor", given) if given.get("ws") else _shell(given)


def _wake_up(given: Arguments) -> Meaning:
    return (BOOKKEEPING if given == {"stop": True} else "agent.schedule"), given


def _enter_worktree(given: Arguments) -> Meaning:
    """A new one is made under .claude/worktrees."""
    if given.get("path"):
        return "filesystem.list", {"path": given["path"]}
    return "filesystem.write", {"path": f".claude/worktrees/{given.get('name') or 'new'}"}


def _exit_worktree(given: Arguments) -> Meaning:
    """Removing it is for Claude to refuse, unless it is told to discard changes."""
    return ("ExitWorktree" if given.get("discard_changes") else BOOKKEEPING), given


def _notebook_edit(given: Arguments) -> Meaning:
    edit = {name: value for name, value in given.items() if name != "notebook_path"}
    return "filesystem.write", {"path": given.get("notebook_path"), "edits": [edit]}


_TOOLS: dict[str, Translation] = {
    "Bash": _shell,
    "Monitor": _monitor,
    "Read": renamed("filesystem.read", "offset", "limit", path="file_path"),
    "NotebookRead": renamed("filesystem.read", path="notebook_path"),
    "LSP": in_every_reading(renamed("filesystem.read", path="filePath"), "filePath", trimmed),
    "Grep": in_every_reading(search("filesystem.read", "path", "glob"), "path", trimmed),
    "Glob": in_every_reading(search("filesystem.list", "path", "pattern"), "path", trimmed),
    "LS": renamed("filesystem.list", "path"),
    "Write": renamed("filesystem.write", "content", path="file_path"),
    "Edit": renamed(
        "filesystem.write", "old_string", "new_string", "replace_all", path="file_path"
    ),
    "MultiEdit": renamed("filesystem.write", "edits", path="file_path"),
    "NotebookEdit": in_every_reading(_notebook_edit, "notebook_path", trimmed),
    "WebFetch": renamed("web.fetch", "url"),
    "WebSearch": whole("web.search"),
    **dict.fromkeys(("Agent", "Task", "SendMessage", "TeamCreate"), whole("agent.spawn")),
    **dict.fromkeys(("CronCreate", "RemoteTrigger", "Workflow"), whole("agent.schedule")),
    "ScheduleWakeup": _wake_up,
    "EnterWorktree": _enter_worktree,
    "ExitWorktree": _exit_worktree,
    **bookkeeping(
        *("TodoWrite", "TodoRead", "TaskCreate", "TaskGet", "TaskList", "TaskUpdate"),
        *("TaskOutput", "TaskStop", "BashOutput", "KillShell", "KillBash", "CronList"),
        *("CronDelete", "AskUserQuestion", "EnterPlanMode", "ExitPlanMode", "Skill"),
        *("ToolSearch", "ListMcpResourcesTool", "StructuredOutput", "TeamDelete", "Sleep"),
        *("ListAgents", "ReportFindings", "RefreshMcpTools", "ReadNotifications"),
        *("PushNotification", "ProposeGoal", "ProposeSkills"),
    ),
}


def translate(tool: str, given: Any) -> Meaning:
    """The operation and the arguments that one of Claude's tool calls stands for."""
    return translated(_TOOLS, tool, given)


def search_words(tool: str, given: Any) -> tuple[str, ...]:
    """For `Call.search`."""
    return claude_grep(given) if tool == "Grep" and isinstance(given, dict) else ()


class Claude(Host):
    name = "claude"
    title = "Claude Code"
    tested = "2.1.358"
    events = {  # noqa: RUF012
        "SessionStart": Moment.START,
        "UserPromptSubmit": Moment.PROMPT,
        "PreToolUse": Moment.BEFORE,
        "PostToolUse": Moment.AFTER,
        "PostToolUseFailure": Moment.FAILED,
        "Stop": Moment.TURN_END,
        "SessionEnd": Moment.END,
    }
    start_variable = "CLAUDE_PROJECT_DIR"

    def call(self, event: Event) -> Call:
        tool, args = translate(event.tool_name, event.tool_input)
        if event.tool_name in ("Read", "Write", "Edit") and _is_own_paper(event, args.get("path")):
            tool, args = BOOKKEEPING, {"tool": event.tool_name, "path": args["path"]}
        mode = self.modes.get(event.permission_mode)
        if mode is Mode.READ_ONLY and event.tool_name in ("WebFetch", "WebSearch"):
            mode = Mode.ASK  # Claude researches a plan on the web, asking as it otherwise would
        words = search_words(event.tool_name, event.tool_input)
        return Call(tool, args, event.cwd, host_mode=mode, search=words)

    def call_key(self, event: Event) -> object:
        return event.tool_use_id or super().call_key(event)

    def has_dialog(self, event: Event, environ: Mapping[str, str], parent: int) -> bool:
        headless = environ.get("CLAUDE_CODE_ENTRYPOINT", "").startswith("sdk")
        return not headless and event.permission_mode != "dontAsk"

    def output_of(self, event: Event) -> str:
        response = event.tool_response if isinstance(event.tool_response, dict) else {}
        streams = (response.get("stdout"), response.get("stderr"), event.error)
        return "\n".join(each for each in streams if isinstance(each, str))

    def is_in_background(self, event: Event) -> bool:
        response = event.tool_response if isinstance(event.tool_response, dict) else {}
        asked_for = event.tool_name != "Bash" or event.tool_input.get("run_in_background")
        return bool(asked_for or response.get("backgroundTaskId"))

    def allow(self, event: Event, call: Call, decision: Decision) -> Output:
        """Skips Claude's prompt, except where that prompt is about something else."""
        given = event.tool_input if isinstance(event.tool_input, dict) else {}
        if (
            call.tool == BOOKKEEPING  # a question or a plan is shown through that prompt
            or given.get("dangerouslyDisableSandbox")
            or (event.permission_mode == "auto" and left_to_mode(decision))  # for its classifier
        ):
            return {}
        return self.answer(event, "allow", f"Sayso allowed it, in record {decision.id}")


def _is_own_paper(event: Event, path: Any) -> bool:
    """Its plans, its memory and its session's saved output, which it keeps outside the project."""
    if not (event.transcript_path and isinstance(path, str)):
        return False
    project = os.path.dirname(event.transcript_path)
    settings = os.path.dirname(os.path.dirname(project))
    if not (path.startswith(f"{settings}/") or event.session_id in path):
        return False
    session = re.escape(event.session_id)
    project, settings = (re.escape(os.path.realpath(each)) for each in (project, settings))
    papers = rf"(?:{settings}/plans|{project}/memory)/[^/]+\.md"
    if event.tool_name == "Read":
        papers += rf"|{project}/{session}/.+|.*/claude-{os.getuid()}/[^/]+/{session}/tasks/[^/]+"
    return is_among(path, papers)
