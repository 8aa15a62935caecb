"""sed, whose scripts can write files and run commands."""

import re

from sayso.base.terms import Access, Risk
from sayso.shell.evaluate.arguments import Arguments
from sayso.shell.evaluate.call import Call
from sayso.shell.evaluate.values import NUMBER, UNKNOWN, Found, is_known

_SED_LINES = re.compile(r"(?:[\d$]+(?:,[+~]?[\d$]+)?[pdq=] *;? *)+")
_SED_ADDRESS = re.compile(r"[\s;,!{}$~+\d]*+")
_SED_PLAIN = "pPdDnNgGhHxz=FqQlIM"


def sed(call: Call, args: Arguments) -> None:
    scripts, files = args.with_role("pattern"), args.operands
    suffixes = args.given("-i --in-place")
    in_place = args.has("-i -I --in-place")
    if in_place and files[:1] == [""]:  # `-i ''`, as on BSD
        files = files[1:]
    for value in args.given("-l"):
        if not value.isdigit():  # on BSD it takes no value, so this is the script or more options
            call.doubt("GNU sed and BSD sed read its option `-l` differently")
            _sed_script(call, value)
    if args.with_role("pattern-file"):
        call.at_least(Risk.EXECUTE, "it runs a sed script from a file")
    elif not scripts:
        scripts, files = files[:1], files[1:]
    if scripts:
        _sed_script(call, "\n".join(scripts).replace(NUMBER, "1"))
    for file in files:
        call.use_as("read", file)
        if in_place:
            call.use(file, Access.WRITE)
            _backups(call, file, suffixes)


def _backups(call: Call, file: str, suffixes: list[str]) -> None:
    for suffix in suffixes:
        if "/" in suffix or "*" in suffix or not is_known(suffix):
            call.doubt("its backups go to another place")
        elif suffix and not isinstance(file, Found):
            call.use(file + suffix, Access.WRITE)


def _sed_script(call: Call, script: str) -> None:
    call.file_view.budget.spend(len(script))
    if _SED_LINES.fullmatch(script):
        return
    if UNKNOWN in script:
        call.doubt("part of its script is not known until it runs")
    at = 0
    while 0 <= (at := _skip(_SED_ADDRESS, script, at)) < len(script):
        command = script[at]
        at += 1
        line = script[at:].partition("\n")[0]
        if command in "/\\":
            at = _delimited(script, at - (command == "/"), regex=True)
        elif command in "sy":
            at = _substitution(call, script, at, command == "s")
        elif command in "aic":
            at = _skip(re.compile(r"(?s)(?:[^\\\n]|\\.)*+"), script, at)
        elif command in ":btT":
            at = _skip(re.compile(r"[ \t]*[^\s;}]*"), script, at)
        elif command in "#wWrRe":
            _sed_effect(call, command, line.strip())
            at += len(line)
        elif command not in _SED_PLAIN:
            at = -1
    if at < 0:
        call.doubt("its script could not be worked out")


def _skip(pattern: re.Pattern[str], text: str, at: int) -> int:
    match = pattern.match(text, at) if at >= 0 else None
    return match.end() if match else -1


def _delimited(script: str, at: int, regex: bool) -> int:
    """The position after the text that the delimiter at `at` opens, or -1."""
    if not 0 <= at < len(script) or script[at] in "\\\n[":
        return -1
    mark = re.escape(script[at])
    bracket = r"\[\^?\]?(?:\[:\w+:\]|\[\..*?\.\]|\[=.*?=\]|[^\]\n])*+\]|" if regex else ""
    return _skip(re.compile(rf"(?s)(?:{bracket}\\.|[^\\{mark}])*+{mark}"), script, at + 1)


def _substitution(call: Call, script: str, at: int, regex: bool) -> int:
    middle = _delimited(script, at, regex)
    at = _delimited(script, middle - 1, regex=False) if middle > 0 else -1
    end = _skip(re.compile(r"[gpiImMe\d ]*"), script, at)
    if end >= 0 and "e" in script[at:end]:
        call.doubt("its script runs its input as commands")
    return end  # a `w` flag is read next, as the command that it equals


def _sed_effect(call: Call, command: str, argument: str) -> None:
    if command == "e":
        call.doubt("its script runs commands")
        call.hook(argument, "its script runs commands")
    elif command != "#":
        call.use(argument, Access.WRITE if command in "wW" else Access.READ)
