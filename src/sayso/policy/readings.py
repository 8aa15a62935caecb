"""Reads a pattern in each way that its author may have meant, or says how to write it.

The text as written is always one reading, since a file really can be named `[id]`.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from sayso.base.errors import InputError
from sayso.base.typography import DASHES, alternatives, as_typed
from sayso.policy.patterns import PathPattern, is_glob

if TYPE_CHECKING:
    from sayso.shell.patterns import CommandPattern

MAX_PATTERN_LENGTH = 4096
_PLAIN_CHARACTERS = frozenset(
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./*@ "
)
_HOME = r"""["']?\$(?:HOME\b|\{HOME\})["']?"""
_CLASSES = {
    "digit": "0-9",
    "alpha": "a-zA-Z",
    "alnum": "a-zA-Z0-9",
    "xdigit": "0-9a-fA-F",
    "upper": "A-Z",
    "lower": "a-z",
    "space": " \t",
    "blank": " \t",
}
_AS_A_GLOB = "write a glob, such as `payroll/**`, `*.{csv,xlsx}` or `pay20[0-9][0-9].csv`"
_FROM_WHERE = "start it at the project's root, at `~/` or at `/`"
_REGEX = r"\A\^|\\[dw][+*{]|\.[*+].*\\\.|\\\..*(?:\$\Z|\.[*+])|[\w*]\$\Z|\]\+|\]\{\d+\}|\([^()]*\|"

# What cannot be meant as it is written: how to tell it, what it is, and the fix.
_PATH_SLIPS = (
    (r"\A!", "cannot make an exception with `!`", "list only the paths that it is about"),
    (r"\A(?:Read|Edit|Write)\(.*\)\Z", "is a host's rule", "write only the path inside"),
    (_REGEX, "is a regular expression", _AS_A_GLOB),
    (r"\$[{(]|(?:\A|/)\$[A-Z][A-Z0-9_]+(?:/|\Z)|%[A-Z_]{3,}%", "holds a variable", _FROM_WHERE),
    (r"\A~[\w.-]+/", "starts at a named user's home", _FROM_WHERE),
    (r"\A[A-Za-z]:[/\\]|\A\w+://", "is no path on this machine", _FROM_WHERE),
    (r"[*?].*/\.\.(?:/|\Z)", "goes up with `..` after a wildcard", "name the folder itself"),
    (r"\{[^}]*,[^}]*\Z|\[[^\]]*\w-\w[^\]]*\Z", "opens a bracket and does not close it", _AS_A_GLOB),
)
_COMMAND_SLIPS = (
    (r"\A\^|\\[sbdw][+*]|\\b\Z", "is a regular expression", "write it like `git push --force*`"),
    (r"\A[A-Za-z_]\w*=", "starts with a variable, which is not compared", "start at the program"),
    (r"\A[$#%] ", "starts with a prompt", "start at the program"),
    (r"\A! ?\w", "cannot make an exception with `!`", "list only the commands that it is about"),
    (r"\n", "has several lines", "give each command an entry of its own"),
    (r"\A[^\s{]*,", "names several programs", "give each command an entry of its own"),
)
_BRANCH_SLIPS = (
    (r"\A!", "cannot make an exception with `!`", "list only the protected branches"),
    (
        r"[\^~:\\]|\$\Z|(?:\A|/)\.|\([^()]*\||\]\+|\$\{",
        "cannot match a branch",
        "write a name or a glob, such as `main` or `release/*`",
    ),
)


def matched_paths(text: str) -> list[PathPattern]:
    """For a `deny` entry or an exception, where a reading too many errs on the safe side."""
    globs = _path_globs(text, lists=True)
    # To .gitignore a leading slash is the project's root, and to a shell it is the machine's.
    globs += [f".{glob}" for glob in globs if re.match(r"/(?!/|\*\*|\Z)", glob)]
    return [*map(PathPattern, dict.fromkeys(globs))]


def listed_folders(text: str, policy_folder: str) -> list[PathPattern]:
    """These lists loosen, so a bare name means the project's own folder, not one at any depth."""
    globs = _path_globs(text, lists=False)
    for top in (found[1] for glob in globs if (found := re.match(r"/([^/*?\[]+)", glob))):
        if not os.path.lexists(f"/{top}") and os.path.lexists(os.path.join(policy_folder, top)):
            cause = f"`{text}` starts at the root of the machine, which has no `/{top}`"
            raise InputError(cause, "leave out the first slash for the project's, or double it")
    return [PathPattern(glob if glob.startswith(("/", "~")) else f"./{glob}") for glob in globs]


def command_patterns(text: str) -> list[CommandPattern]:
    from sayso.shell.patterns import CommandPattern

    if _is_plain(text) and not text.endswith(".*"):
        return [CommandPattern(text)]
    # A word processor makes one long dash of two hyphens, and sometimes of one.
    spellings = [as_typed(re.sub(rf"(?<!\S)-?[{DASHES}]+-?(?=\w)", n, text)) for n in ("--", "-")]
    meant = []
    for spelling in spellings:
        spelling = re.sub(r"\A(?:Bash|run_shell_command)\((.*)\)\Z", r"\1", spelling, flags=re.S)
        _check(text, spelling, _COMMAND_SLIPS)
        for each in dict.fromkeys([*alternatives(re.sub(_HOME, "~", spelling))]):
            # Claude Code's `git diff:*` is `git diff *`, while `npm run test:*` is also a glob.
            meant += [each, re.sub(r"(?<=\S)(?: ?:\*|\.\*| \.\.\.)\Z", "", each)]
    patterns = [CommandPattern(each) for each in dict.fromkeys(meant)]
    if text not in meant:
        with suppress(InputError):
            patterns.append(CommandPattern(text))
    return patterns


def branch_globs(text: str) -> list[str]:
    if text.isalnum() and text.isascii():
        return [text]
    plain = as_typed(text)
    _check(text, plain, _BRANCH_SLIPS)
    names = [name for each in alternatives(plain) for name in re.split(r"[\s,]+", each) if name]
    names += [re.sub(r"\A(?:refs/)?(?:heads/|(?:remotes/)?origin/)|\A/", "", n) for n in names]
    globs = [_with_plain_classes(re.sub(r"/\Z", "/*", name)) for name in names]
    return [*dict.fromkeys([text, *globs])]


def program_name(text: str) -> str:
    """An entry of `shell.allow`, which is a whole program."""
    name = re.sub(r"\ABash\((.*)\)\Z", r"\1", as_typed(text))
    name = re.sub(r"(?<=\S)[: ]\*\Z", "", name)
    if not name or is_glob(name) or re.search(r"[/,{]|\s", name):
        first = re.split(r"[\s,*?:{]", name)[0].rpartition("/")[2] or "git"
        raise InputError(
            f"`shell.allow` lists whole programs by name, so `{text}` would allow nothing",
            f"write it like `{first}`, and put the uses that you forbid under `deny`",
        )
    return name


def _is_plain(text: str) -> bool:
    """Most patterns have one reading, and a hook then need not compile the expressions here."""
    return (
        0 < len(text.strip()) == len(text) <= MAX_PATTERN_LENGTH
        and _PLAIN_CHARACTERS.issuperset(text)
        and ".." not in text
        and all(name == "**" or "**" not in name for name in text.split("/"))
    )


def _path_globs(text: str, *, lists: bool) -> list[str]:
    if _is_plain(text.removeprefix("~/")) and " " not in text:
        return [text]
    plain = re.sub(rf"\A{_HOME}(?=/|\Z)", "~", as_typed(text))
    _check(text, plain, _PATH_SLIPS)
    # The name may really hold a curly quote or a dash, and still have a stray space behind it.
    spellings = [plain, re.sub(rf"\A{_HOME}(?=/|\Z)", "~", text.strip())]
    meant = [each for spelling in dict.fromkeys(spellings) for each in alternatives(spelling)]
    if lists:
        several = (re.split(r"[,;]\s*|\s+(?=\*\.)", each) for each in [*meant])
        meant += (
            p for each in several if all(re.search(r"[*/]|\A\.", p) for p in each) for p in each
        )
    for each in [*meant]:
        if "\\" in each:  # an escape, or a folder as Windows writes it
            escaped = re.sub(r"\\(.)", lambda m: f"[{m[1]}]" if m[1] in "*?[" else m[1], each)
            meant += [escaped, each.replace("\\", "/")]
    meant += [re.sub(r"(?<=/)\*\*(?=[^/*])", "**/*", each) for each in meant]
    literal = (each.replace("[", "[[]") for each in (text, *meant))
    return [*filter(None, dict.fromkeys([*map(_with_plain_classes, meant), *literal]))]


def _with_plain_classes(glob: str) -> str:
    glob = re.sub(r"\[:(\w+):\](?=[^/]*\])", lambda named: _CLASSES.get(named[1], named[0]), glob)
    return glob.replace("[^", "[!")


def _check(text: str, plain: str, slips: Iterable[tuple[str, str, str]]) -> None:
    if not plain or "\0" in plain:
        raise InputError(f"the pattern {text!r} names nothing", "fill it in, or remove it")
    if len(text) > MAX_PATTERN_LENGTH:
        raise InputError(f"a pattern is longer than {MAX_PATTERN_LENGTH:,} characters", "split it")
    for sign, cause, fix in slips:
        if re.search(sign, plain):
            raise InputError(f"`{text}` {cause}", fix)
