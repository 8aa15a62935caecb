"""The shell's own commands that keep a script to run later."""

import re

from sayso.shell.evaluate.arguments import Arguments
from sayso.shell.evaluate.call import Call, Inner
from sayso.shell.evaluate.values import UNKNOWN, is_known

_REMOVAL = re.compile(r"rm(?: -[rf]+)*(?: --)? ([^;&|`(\n]+)")
_VARIABLE = re.compile(r'("?)\$\{?(\w+)\}?\1')


def trap(call: Call, args: Arguments) -> None:
    """Its script runs wherever the shell then stands."""
    if len(args.operands) < 2 or args.operands[0] in ("", "-"):
        return
    if not _only_cleans_up(call, args.operands[0]):
        call.doubt("it sets a command to run later")
        call.inner.append(Inner(args.operands[0], "hook", None, UNKNOWN, True))


def _only_cleans_up(call: Call, script: str) -> bool:
    """`trap 'rm -rf "$d"' EXIT` after `d=$(mktemp -d)`. The walker sees that `d` stays the same."""
    if not (removal := _REMOVAL.fullmatch(script)):
        return False
    view = call.file_view
    for word in removal[1].split():
        variable = _VARIABLE.fullmatch(word)
        path = call.state.variables.get(variable[2], "") if variable else word.strip("'\"")
        if path not in view.temporary or " " in path:
            return False
        view.earlier.trapped.append((call.context.nesting, variable[2] if variable else "", path))
    return True


def alias(call: Call, args: Arguments) -> None:
    for word in args.operands:
        if "=" in word or not is_known(word):
            call.doubt("it defines an alias, which can change what any name runs")
            call.inner.append(Inner(word.partition("=")[2], "hook", None, UNKNOWN, True))
