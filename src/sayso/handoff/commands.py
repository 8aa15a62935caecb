"""Finds the shell commands in an item: fenced, in backticks, or bare among the words."""

import re
from collections.abc import Callable, Iterator

from sayso.handoff.prose import ENGLISH, SQL, Found, bare_commands
from sayso.handoff.sections import Item

_CODE = re.compile(r"(`{1,3})(.+?)\1", re.S)
_FORBIDDEN = re.compile(
    r"(?i)(?:^|(?<=[.;:] ))[^\w`]{0,9}(?:do not|don['\u2019]t|never|avoid)\** "
    r"(?:(?:run|use|running|using) )?(?:`[^`]*`|[\w-]+)"
)
_FOR_NOW = re.compile(r"(?i)\b(?:until|before|unless|without|yet)\b")
_FORCE_PUSH = re.compile(r"(?i)(?:^\W{0,9}|\b(?:then|and|please) )force[- ]push(?=[ .,]|$)")
_TO_RUN = re.compile(r"(?i)(?:^|\b(?:run|rerun|execute|then|with|via|using):?)[\s*]*$")
_NAME = re.compile(r"[a-z_~$/][\w./+-]*|[A-Z_]+=\S*")
_PROMPT = re.compile(r"^ *[$%] +", re.M)
_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")


def commands_in(item: Item, is_program: Callable[[str], bool]) -> Iterator[Found]:
    if item.script:
        prompted = [line for line in item.text.split("\n") if _PROMPT.match(line)]
        # Beside prompts, the other lines are output, or what a command continues with.
        plain = _PROMPT.sub("", item.text)
        if prompted and len(prompted) < len(item.text.strip().split("\n")):
            if typed := _PROMPT.sub("", "\n".join(prompted)).strip():
                yield Found(typed, True)
            yield Found(plain, False)
        elif plain.strip():
            yield Found(plain.strip(), bool(prompted) or _is_script(plain, is_program))
        return
    text = re.sub(r"</?(?:code|kbd)>", "`", item.text)
    text = text.strip("| ") if text.startswith("|") else text  # a row of a table
    if not _FOR_NOW.search(text):
        text = _FORBIDDEN.sub(" . ", text)  # a warning against a command is no step
    if _FORCE_PUSH.search(text):
        yield Found("git push --force", False)
    for quoted in _CODE.finditer(text):
        if code := _PROMPT.sub("", quoted[2].strip()):
            to_run = bool(_TO_RUN.search(text[: quoted.start()][-40:]))
            yield Found(code, _is_command(code, is_program, to_run=to_run))
    # A word processor turns `--force` into a dash, and its reader turns it back.
    words = re.sub(r"(?<= )[\u2013\u2014](?=\w)", "--", _CODE.sub(" . ", text)).translate(_QUOTES)
    for piece in re.split(r"""['"], ?['"]|^\[['"]?|['"]?\]$|\*\*""", words):
        yield from bare_commands(_unquoted(piece.strip()), is_program)


def _is_script(text: str, is_program: Callable[[str], bool]) -> bool:
    """A fence holds output or a listing as often."""
    firsts = [line.split()[0] for line in text.split("\n") if line.strip()]
    firsts = [word for word in firsts if not word.startswith("#")] or [""]
    named = _NAME.fullmatch(firsts[0].removeprefix(".")) and not firsts[0].endswith("/")
    return bool(named or SQL.search(text)) or any(map(is_program, firsts))


def _is_command(code: str, is_program: Callable[[str], bool], *, to_run: bool) -> bool:
    """Code in backticks is as often a file, a function or a message."""
    first, *rest = code.split()
    if first.startswith("./") or SQL.match(code) or is_program(first.rpartition("/")[2]):
        return bool(rest) or first not in ENGLISH
    named_like_one = rest and _NAME.fullmatch(first) and rest[0] not in ("=", "==")
    return bool(named_like_one and (to_run or re.search(r" --?[a-zA-Z]|/|&&", code)))


def _unquoted(text: str) -> str:
    quoted = (
        len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" and text[0] not in text[1:-1]
    )
    return text[1:-1] if quoted else text
