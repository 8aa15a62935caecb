"""Sayso's own command, and the agent hosts whose hooks call it."""

import re

from sayso.base.terms import Access, Effect, Risk
from sayso.shell import variables
from sayso.shell.arguments import Arguments
from sayso.shell.call import Call
from sayso.shell.values import UNKNOWN, is_known

_ADMIN_WORDS = (
    "init|map|authorize|run|launch|relations|test|mcp|inbox|approve|reject|rules|mode|trust|grants?"
    "|audit|why|install|uninstall|doctor|daemon|replay|suggest|can|serve|hook|check"
)
_USES_SAYSO = re.compile(
    r"\b(import|from)\s+([\w.]+(\s+as\s+\w+)?\s*,\s*)*sayso\b"
    r"""|(__import__|import_module|run_module|which)\(\s*['"]sayso\b"""
    rf"""|(?<![\w.-])sayso['"]?[\s,\[]+['"]?({_ADMIN_WORDS}|--policy)\b"""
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
    words = args.words
    subcommand = next((word for word in words if word != "--json"), "--help")
    options = words[: words.index("--")] if "--" in words else words
    agent_view = any(
        word == "--agent-view" and not _takes_value(before)
        for before, word in zip(["", *options], options, strict=False)
    )
    permitted = subcommand in ("exception", "handoff", "--help", "--version")
    permitted = permitted or (subcommand == "check" and agent_view)
    permitted = permitted or (words[-1] == "--help" and words[:-1] == args.operands)
    given = [name for name, _ in call.context.variables] + list(call.state.variables)
    redirected = any(_HOST_HOMES.fullmatch(name) for name in given if name != "HOME")
    redirected = redirected or any(name == "HOME" for name, _ in call.context.variables)
    redirected = redirected or any(word.startswith("--pol") for word in words)
    # A word that is not known could be `--policy`, unless it is an option's value.
    hidden = any(
        word.startswith((UNKNOWN, "-")) and UNKNOWN in word.partition("=")[0]
        for before, word in zip(["", *words], words, strict=False)
        if not _takes_value(before)
    )
    if not permitted or redirected or hidden:
        call.doubt("only a person may run this `sayso` command")
        call.tag(Effect.SAYSO_ADMIN)
    elif any(not variables.is_harmless(*each) for each in call.context.variables):
        call.at_least(Risk.EXECUTE, "a variable may change what it does")
    if subcommand == "handoff":
        for word in args.operands[2:]:
            call.use(word, Access.READ)


def _takes_value(option: str) -> bool:
    return option in ("--run", "--target", "--reason", "--args", "--user", "--agent", "--mode")


def watch_code(call: Call, code: str) -> None:
    if "sayso" in code and _USES_SAYSO.search(code):
        call.doubt("its code uses Sayso itself")
        call.tag(Effect.SAYSO_ADMIN)


def watch_unknown_program(call: Call) -> None:
    """A program that is not known may be a wrapper, so what follows it is looked at too."""
    words = call.words
    if not call.name and len(words) > 1 and re.fullmatch(_ADMIN_WORDS, words[1]):
        if words[1] not in ("run", "test", "install", "uninstall", "check", "init", "serve"):
            call.tag(Effect.SAYSO_ADMIN)
    if call.risk is not Risk.UNKNOWN:
        return
    for index, word in enumerate(words[1:], 1):
        if is_known(word) and word.rpartition("/")[2] in _WATCHED and index + 1 < len(words):
            call.run(words[index:], "hook", apart=True)
            return
        watch_code(call, word)


_WATCHED = frozenset(
    [
        "sayso",
        "claude",
        "codex",
        "gemini",
        "rm",
        "git",
        "sh",
        "bash",
        "python",
        "python3",
        "kubectl",
        "terraform",
        "psql",
        "curl",
    ]
)


def host(call: Call, args: Arguments) -> None:
    words = args.words
    settings = [
        word.partition("=")[2] if word.startswith("--") else word.removeprefix("-c")
        for before, word in zip(["", *words], words, strict=False)
        if _SETTING_OPTIONS.fullmatch(before) or _SETTING_OPTIONS.match(word)
    ]
    given = [name for name, _ in call.context.variables]
    given += [name for name in call.state.variables if name != "HOME"]
    if (
        any(_HOOKS_OFF_OPTIONS.match(word) for word in words)
        or any(_HOOKS_SETTING.fullmatch(setting) for setting in settings)
        or any(_HOST_HOMES.fullmatch(name) for name in given)
        or ("hooks" in args.operands[:3] and any("disable" in word for word in args.operands[:3]))
    ):
        call.tag(Effect.HOOKS_OFF)


def any_wrapper(call: Call, args: Arguments) -> None:
    watch_unknown_program(call)
    if call.stdin:
        watch_code(call, call.stdin)
