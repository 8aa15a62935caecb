"""Sayso's own command, and the agent hosts whose hooks call it."""

import re

from sayso.base.terms import Access, Effect, Risk
from sayso.shell.evaluate import variables
from sayso.shell.evaluate.arguments import Arguments
from sayso.shell.evaluate.call import Call
from sayso.shell.evaluate.values import UNKNOWN

_PERSONAL = (
    "approve|reject|trust|inbox|mode|rules|grants?|authorize|launch|enrol|relations|map|undo|resume"
)
_ADMIN_WORDS = (
    f"{_PERSONAL}|init|run|test|mcp|audit|why|install|uninstall|doctor|daemon|replay|suggest|can"
    "|serve|hook|check|keys|migrate|report|notify|people|exec|pin|policy|stop"
)
PERSONAL_COMMANDS = re.compile(_PERSONAL)
"""Subcommands that give Sayso away even when the program's name is hidden."""
_USES_SAYSO = (
    r"\b(import|from)\s+([\w.]+(\s+as\s+\w+)?\s*,\s*)*sayso\b"
    r"""|(__import__|import_module|run_module|which)\(\s*['"]sayso\b"""
    rf"""|(?<![\w.-])sayso['"]?[\s,\[]+['"]?({_ADMIN_WORDS}|--policy|--project)\b"""
    r"""|['"]-m['"]\s*,\s*['"]sayso\b"""
)
_HOOKS_OFF_OPTIONS = re.compile(
    r"--(bare|safe-mode|settings|setting-sources|ignore-user-config|no-hooks|disable-hooks)(=|$)"
)
_HOOKS_SETTING = re.compile(
    r"(?i)\S*hooks\S*(\s*=.*)?|.*disableAllHooks.*|features\s*=.*", re.DOTALL
)
_SETTING_OPTIONS = re.compile(r"-c|--config|--disable")
_HOST_HOMES = re.compile(
    r"HOME|XDG_\w+|SAYSO_(?!RUN$)\w+|CLAUDE_(CONFIG_DIR|CODE_(SIMPLE|SAFE_MODE|\w*SETTINGS\w*))"
    r"|CODEX_HOME|GEMINI_(CLI_)?(HOME|\w*SETTINGS_PATH|\w*DEFAULTS_PATH)"
)


def sayso(call: Call, args: Arguments) -> None:
    if not _is_for_agents(args) or _is_redirected(call, args):
        call.doubt("only a person may run this `sayso` command")
        call.tag(Effect.SAYSO_ADMIN)
    elif any(not variables.is_harmless(*each) for each in call.context.variables):
        call.at_least(Risk.EXECUTE, "a variable may change what it does")
    if args.operands[:1] == ["handoff"]:
        for word in args.operands[2:]:
            call.use_as("read", word)
    for value in args.given("--args"):
        if value.startswith(("@", UNKNOWN)):
            call.use(value.removeprefix("@"), Access.READ)


def _is_for_agents(args: Arguments) -> bool:
    words = [word for word in args.words if word != "--json"]
    asks_for_help = words[-1:] in (["--help"], ["-h"]) and words[:-1] == args.operands
    if asks_for_help or words in ([], ["--version"]):
        return True
    if words[0] == "check":
        # An unlisted option might take `--agent-view` for its value.
        return "--agent-view" in args.names and not args.unlisted
    return words[0] in ("exception", "handoff")


def _is_redirected(call: Call, args: Arguments) -> bool:
    """Another policy, state folder or server. A word that is not known could name one."""
    hidden = any(UNKNOWN in name for name in args.names)
    hidden = hidden or any(word.startswith(UNKNOWN) for word in args.operands[: args.dashes])
    return hidden or args.has("--policy --project --server") or _moves_home(call)


def _moves_home(call: Call) -> bool:
    given = [name for name, _ in call.context.variables]
    given += [name for name in call.state.variables if name != "HOME"]
    return any(map(_HOST_HOMES.fullmatch, given))


def watch_code(call: Call, code: str) -> None:
    if "sayso" in code and re.search(_USES_SAYSO, code):
        call.doubt("its code uses Sayso itself")
        call.tag(Effect.SAYSO_ADMIN)


def host(call: Call, args: Arguments) -> None:
    words = args.words
    settings = [
        word.partition("=")[2] if word.startswith("--") else word.removeprefix("-c")
        for before, word in zip(["", *words], words, strict=False)
        if _SETTING_OPTIONS.fullmatch(before) or _SETTING_OPTIONS.match(word)
    ]
    if (
        any(_HOOKS_OFF_OPTIONS.match(word) for word in words)
        or any(_HOOKS_SETTING.fullmatch(setting) for setting in settings)
        or _moves_home(call)
        or ("hooks" in args.operands[:3] and any("disable" in word for word in args.operands[:3]))
    ):
        call.tag(Effect.HOOKS_OFF)
