"""The shell script through which a host's commands reach the launcher, and its settings."""

import json
import os
import shlex
import sys
from contextlib import suppress
from glob import escape, glob

from sayso.base.files import replace_file
from sayso.hosts.hooks import settings
from sayso.hosts.hooks.confining.tickets import command_start, script_file, tickets_folder
from sayso.hosts.hooks.host import Host, own_folder, settings_folder
from sayso.hosts.hooks.settings import within

LAUNCHER = os.path.join(os.path.dirname(os.path.abspath(__file__)), "launcher.py")
CLAUDE_PREFIX = "CLAUDE_CODE_SHELL_PREFIX"
PASSED_THROUGH = "SAYSO_PREFIX_SESSION"
"""Set for a hook that the script started, which proves that this session uses the script."""

_FOR_CLAUDE = """\
#!/bin/sh
# Written by `sayso install claude`. Claude Code starts each command, hook and MCP server through
# this script. Only commands are confined, and only while a ticket of Sayso's is waiting.
case "$AI_AGENT:$1" in
claude-code*_agent:* | *' && pwd -P >| '*)
    # Should Claude not name the session, any session's tickets count.
    for tickets in {tickets}/${{CLAUDE_CODE_SESSION_ID:-*}}; do
        for ticket in "$tickets"/*; do
            [ -e "$ticket" ] && exec {launcher} "$tickets" text "$1"
        done
    done
    exec "${{SHELL:-bash}}" -c "$1" ;;
esac
export {passed_through}="$CLAUDE_CODE_SESSION_ID"
case $1 in */sayso/hosts/hooks/client.py*) eval "$1"; exit ;; esac  # which saves a shell
exec /bin/sh -c "$1"
"""
_FOR_OTHERS = """\
#!/bin/sh
# Written by `sayso install {host}`. Runs the command that a ticket names, in Sayso's sandbox.
exec {launcher} {tickets} name "$1"
"""
# Gemini judges the whole line, and then each command in it. If the line is denied, as under any
# list of allowed commands, it looks no further. So these rules come before all others.
_GEMINI_RULES = """\
# Written by `sayso install gemini`. Sayso puts this prefix before a command to confine it.
# Your own rules still apply to each command that follows.
[[rule]]
toolName = "run_shell_command"
commandPrefix = {prefix}
decision = "allow"
priority = 998
modes = ["default", "autoEdit"]

[[rule]]
toolName = "run_shell_command"
commandPrefix = {prefix}
decision = "allow"
priority = 998
modes = ["yolo"]
allowRedirection = true
allowCommandSubstitution = true
"""


def gemini_rule_file(host: Host) -> str:
    return f"{settings_folder(host)}/policies/sayso.toml"


def is_current(host: Host) -> bool:
    file = script_file(host)
    return _text_of(file) == _script(host) and os.access(file, os.X_OK)


def install(host: Host) -> bool:
    """Whether anything had to change. A prefix that the person has given Claude stays."""
    if sys.platform != "linux":
        return False
    changed = not is_current(host)
    if changed:
        os.makedirs(own_folder(host), 0o700, exist_ok=True)
        replace_file(script_file(host), _script(host))
        os.chmod(script_file(host), 0o700)
    if host.name == "gemini":
        file = gemini_rule_file(host)
        rule = _GEMINI_RULES.format(prefix=json.dumps(command_start(host), ensure_ascii=False))
        if _text_of(file) != rule:
            os.makedirs(os.path.dirname(file), 0o700, exist_ok=True)
            replace_file(file, rule)
            changed = True
    if host.name == "claude":
        changed |= _set_prefix(host)
    return changed


def uninstall(host: Host) -> None:
    """Claude's script stays, since a session that is still open runs everything through it."""
    import shutil

    if host.name == "claude":
        _unset_prefix(host)
        for folder in glob(f"{escape(own_folder(host))}/*/"):
            shutil.rmtree(folder, ignore_errors=True)
        return
    shutil.rmtree(own_folder(host), ignore_errors=True)
    if host.name == "gemini":
        with suppress(FileNotFoundError):
            os.unlink(gemini_rule_file(host))


def is_ours(prefix: object) -> bool:
    return isinstance(prefix, str) and prefix.endswith("/sayso/confine")


def _script(host: Host) -> str:
    return (_FOR_CLAUDE if host.name == "claude" else _FOR_OTHERS).format(
        host=host.name,
        launcher=shlex.join([settings.python(), "-I", "-S", LAUNCHER]),
        tickets=shlex.quote(tickets_folder(host)),
        passed_through=PASSED_THROUGH,
    )


def _set_prefix(host: Host) -> bool:
    file, script = settings.settings_file(host), script_file(host)
    saved = settings.read_settings(host, file)
    variables, present = saved.data.get("env", {}), within(saved.data, "env", CLAUDE_PREFIX)
    theirs = [
        each for each in (present, os.environ.get(CLAUDE_PREFIX)) if each and not is_ours(each)
    ]
    # Claude takes what follows " -" in a prefix for options.
    if theirs or present == script or " -" in script or not isinstance(variables, dict):
        return False
    if CLAUDE_PREFIX in variables:
        saved.remove(["env", CLAUDE_PREFIX])
    if "env" in saved.data:
        saved.add(["env"], script, CLAUDE_PREFIX)
    else:
        saved.add([], {CLAUDE_PREFIX: script}, "env")
    replace_file(file, saved.text, 0o600)
    return True


def _unset_prefix(host: Host) -> None:
    file = settings.settings_file(host)
    saved = settings.read_settings(host, file)
    if is_ours(within(saved.data, "env", CLAUDE_PREFIX)):
        saved.remove(["env", CLAUDE_PREFIX] if len(saved.data["env"]) > 1 else ["env"])
        settings.save(file, saved)


def _text_of(file: str) -> str | None:
    try:
        with open(file, encoding="utf-8", errors="replace") as opened:
            return opened.read()
    except OSError:
        return None
