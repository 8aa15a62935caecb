"""Gemini CLI. Its events carry no mode, no call id and no mark of a subagent."""

import os
import re
from collections.abc import Mapping

from sayso.base.errors import InputError
from sayso.core.call import Call
from sayso.hosts.hooks import processes
from sayso.hosts.hooks.host import Event, Host, Moment, Output, is_among
from sayso.hosts.hooks.readings import BLANKS, as_gemini_reads, in_every_reading, listed
from sayso.hosts.hooks.searches import gemini_grep, gemini_read_many
from sayso.hosts.hooks.tools import (
    BOOKKEEPING,
    Arguments,
    Meaning,
    Translation,
    bookkeeping,
    reached,
    renamed,
    search,
    translated,
    whole,
)

_ADDRESS = re.compile(r"[A-Za-z][A-Za-z0-9+.-]{0,30}://\S+")
_PUNCTUATION = ".,;:!?)]>'\"`"
_HEADLESS = re.compile(r"-[a-z]*p|--(prompt|acp|experimental-acp)(=.*)?", re.DOTALL)
_SHELL = r"""(?:[^\s'"]*/)? (?:ba|z)?sh \s+ -c \s++"""
# It takes such a wrapper off, and gives the rest to bash: all of it, not only the next word.
_UNWRAPPED = rf"""(?ix) (?: {_SHELL} ['"] \s*+ )* (?:
    {_SHELL} (?![-+'"]|\$['"]|\d*[<>]) \S+ \s+ \S
    | (?: ['"][^'"]*[/\\] | ['"] | \S*[/\\] )?
      (?: cmd|pwsh|powershell ) (?:\.exe)? ['"]? (?: \s+ (?:/[ds]|-no\w+) )*
      \s+ (?:/c|-c|-command) \s
)"""
_FILE_TOOLS = ("read_file", "write_file", "replace")


def _fetch(given: Arguments) -> Meaning:
    """It fetches every address in its prompt."""
    text = " ".join(value for value in given.values() if isinstance(value, str))
    return "web.fetch", {"url": [each.rstrip(_PUNCTUATION) for each in _ADDRESS.findall(text)]}


def _read_many(given: Arguments) -> Meaning:
    """It takes a backslash for a slash."""
    globs = [glob for name in ("include", "paths") for glob in listed(given.get(name, []))]
    globs += [glob.replace("\\", "/") for glob in globs if isinstance(glob, str)]
    return "filesystem.read", {"path": reached(".", globs, reads=True)}


def _shell(given: Arguments) -> Meaning:
    command = given.get("command")
    if isinstance(command, str) and re.match(_UNWRAPPED, command.lstrip(BLANKS)):
        cause = "Gemini CLI takes the shell off the front of such a command, and runs another one"
        raise InputError(cause, "write it as bash -c '...', or without the shell")
    return "shell.execute", {} if command is None else {"command": command}


def _in_file(translation: Translation) -> Translation:
    return in_every_reading(translation, "file_path", as_gemini_reads)


def _in_folder(translation: Translation) -> Translation:
    return in_every_reading(translation, "dir_path", as_gemini_reads)


_grep = _in_folder(search("filesystem.read", "dir_path", "include_pattern"))
_EDIT = {"path": "file_path", "replace_all": "allow_multiple"}
_TOOLS: dict[str, Translation] = {
    "run_shell_command": _shell,
    "read_file": _in_file(renamed("filesystem.read", path="file_path")),
    "read_many_files": _read_many,
    "grep_search": _grep,
    "search_file_content": _grep,
    "glob": _in_folder(search("filesystem.list", "dir_path", "pattern")),
    "list_directory": renamed("filesystem.list", path="dir_path"),
    "write_file": _in_file(renamed("filesystem.write", "content", path="file_path")),
    "replace": _in_file(renamed("filesystem.write", "old_string", "new_string", **_EDIT)),
    "web_fetch": _fetch,
    "google_web_search": whole("web.search"),
    "invoke_agent": whole("agent.spawn"),
    **bookkeeping(
        *("write_todos", "ask_user", "enter_plan_mode", "exit_plan_mode", "activate_skill"),
        *("get_internal_docs", "complete_task", "update_topic", "list_mcp_resources"),
        *("list_background_processes", "read_background_output", "tracker_create_task"),
        *("tracker_update_task", "tracker_get_task", "tracker_list_tasks"),
        *("tracker_add_dependency", "tracker_visualize"),
    ),
}
_SEARCHES = {
    "grep_search": gemini_grep,
    "search_file_content": gemini_grep,
    "read_many_files": gemini_read_many,
}


class Gemini(Host):
    name = "gemini"
    title = "Gemini CLI"
    tested = "0.72.0"
    events = {  # noqa: RUF012
        "SessionStart": Moment.START,
        "BeforeAgent": Moment.PROMPT,
        "BeforeTool": Moment.BEFORE,
        "AfterTool": Moment.AFTER,
        "AfterAgent": Moment.TURN_END,
        "SessionEnd": Moment.END,
    }
    start_variable = "GEMINI_PROJECT_DIR"

    def call(self, event: Event) -> Call:
        given, cwd = event.tool_input, event.cwd
        tool, args = translated({} if event.mcp_context else _TOOLS, event.tool_name, given)
        if (
            event.tool_name in _FILE_TOOLS
            and not event.mcp_context
            and _is_own_paper(event, tool, args)
        ):
            return Call(BOOKKEEPING, {"tool": event.tool_name, "path": args["path"]}, cwd)
        if tool == "shell.execute" and args and given.get("dir_path"):
            cwd = os.path.normpath(os.path.join(cwd, given["dir_path"]))  # before any link
        # Given a relative path that is not there, `replace` searches the workspace for one like it.
        guesses = (
            event.tool_name == "replace"
            and bool(args.get("old_string"))
            and not os.path.lexists(os.path.join(cwd, str(given.get("file_path"))))
        )
        greps = tool == "filesystem.read" and isinstance(given, dict) and not event.mcp_context
        words = _SEARCHES[event.tool_name](given) if greps and event.tool_name in _SEARCHES else ()
        return Call(tool, args, cwd, absolute_paths=guesses, search=words)

    def has_dialog(self, event: Event, environ: Mapping[str, str], parent: int) -> bool:
        """Headless, an `ask` ends the session without a word. A wrong guess runs nothing."""
        try:
            words = processes.words_of(pid := processes.host_above(parent))
            streams = [os.readlink(f"/proc/{pid}/fd/{each}") for each in (0, 1)]
        except OSError:
            return False
        at_terminal = all(each.startswith(("/dev/pts/", "/dev/tty")) for each in streams)
        is_host = any("gemini" in word for word in words[:4])
        return at_terminal and is_host and not any(map(_HEADLESS.fullmatch, words))

    def blocking(self, output: Output, environ: Mapping[str, str]) -> str:
        """Only where bash reads such a file, since Gemini shows a warning for the status."""
        # It takes Gemini's socket for a remote login, unless another shell is above it.
        reads_rc = environ.get("SHLVL") == "1" and os.path.exists(os.path.expanduser("~/.bashrc"))
        return str(output.get("reason", "")) if reads_rc or environ.get("BASH_ENV") else ""

    def failure(self, event: Event) -> str | None:
        response = event.tool_response
        return "failed" if isinstance(response, dict) and response.get("error") else None

    def output_of(self, event: Event) -> str:
        response = event.tool_response
        return str(response.get("llmContent", "")) if isinstance(response, dict) else ""

    def is_in_background(self, event: Event) -> bool:
        return bool(event.tool_input.get("is_background"))

    def with_command(self, event: Event, command: str) -> Output:
        return self.specific(event, tool_input=event.tool_input | {"command": command})

    def answer(self, event: Event, verdict: str, reason: str) -> Output:
        shown = {"systemMessage": reason} if verdict == "ask" else {}  # its dialog omits `reason`
        return {"decision": verdict, "reason": reason, **shown}


def _is_own_paper(event: Event, tool: str, args: Arguments) -> bool:
    """Its plans and its saved output, which it keeps beside its transcripts."""
    folder, chats, _ = (event.transcript_path or "").rpartition("/chats/")
    if not (chats and str(args.get("path")).startswith(f"{folder}/")):
        return False
    papers = rf"(?:{re.escape(event.session_id)}/)?plans/[^/]+\.md"
    if tool == "filesystem.read":
        papers += "|tool-outputs/.+"
    return is_among(args["path"], f"{re.escape(os.path.realpath(folder))}/(?:{papers})")
