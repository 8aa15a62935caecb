"""Finds the shell commands in an item: fenced, in backticks, or bare among the words."""

import re
from collections.abc import Callable, Iterator

from msgspec import Struct

from sayso.base.errors import InputError
from sayso.handoff.sections import Item

_MOST_PROGRAMS = 100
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
_SQL = re.compile(
    r"\b(?:DROP +(?:TABLE|DATABASE|SCHEMA)|TRUNCATE|DELETE +FROM)\b[^.]*"
    r"|\b(?:drop (?:table|database|schema)|truncate table|delete from) [\w.]+;"
)
_SHELL_LIKE = re.compile(r" --?[a-zA-Z]|\w/[\w*]|[|>]|&&|\w\.\w{1,4}\b| \.(?:\s|$)")
_CLAUSE_END = re.compile(
    r"(?<=[\w'\")/])[.!?,:](?:\s|$)| [(\u2013\u2014]| - | [\u2192\u21d2]|[가-힣]"
    r"| (?:and|then|to|after|before|when|once|if|so|because|first|again|please)\b(?![-=/.])"
)
_LEAD_IN = re.compile(r"(?i)(?:^|\b(?:run|rerun|execute|do|use|try|with|via|then|and)|[:;,$])\s*$")
_PROSE_WORDS = (
    "a an the that this these those it them sure all any out up for of is are if whether our"
)
_PROSE = frozenset(_PROSE_WORDS.split())
# Programs whose names are also what a note would say in plain English.
_VERB_WORDS = (
    "test make find sort go set read wait install touch time watch tail head cut join split open "
    "file look more less patch link export source exit return continue break which who date free "
    "kill mount host type help history format clear reset expand fold comm diff top just task "
    "bundle rename sync print echo true false yes local let command service at size tree ping"
)
_VERBS = frozenset(_VERB_WORDS.split())
_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")


class Found(Struct, frozen=True):
    text: str
    certain: bool
    """False for words that may be prose: those count only if they would be dangerous."""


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
        yield from _bare(_unquoted(piece.strip()), is_program)


def _is_script(text: str, is_program: Callable[[str], bool]) -> bool:
    """A fence holds output or a listing as often."""
    firsts = [line.split()[0] for line in text.split("\n") if line.strip()]
    firsts = [word for word in firsts if not word.startswith("#")] or [""]
    named = _NAME.fullmatch(firsts[0].removeprefix(".")) and not firsts[0].endswith("/")
    return bool(named or _SQL.search(text)) or any(map(is_program, firsts))


def _is_command(code: str, is_program: Callable[[str], bool], *, to_run: bool) -> bool:
    """Code in backticks is as often a file, a function or a message."""
    first, *rest = code.split()
    if first.startswith("./") or _SQL.match(code) or is_program(first.rpartition("/")[2]):
        return bool(rest) or first not in _VERBS
    named_like_one = rest and _NAME.fullmatch(first) and rest[0] not in ("=", "==")
    return bool(named_like_one and (to_run or re.search(r" --?[a-zA-Z]|/|&&", code)))


def _bare(text: str, is_program: Callable[[str], bool]) -> Iterator[Found]:
    if sql := _SQL.search(text):
        yield Found(sql[0].strip(), True)
    taken, programs = 0, 0
    for word in re.finditer(r"""(?<![^\s("'])[\w./~-]+""", text):
        name, start = word[0], word.start()
        opens_sentence = name.istitle() and is_program(name.lower())
        if not (name.startswith("./") or is_program(name.rpartition("/")[2]) or opens_sentence):
            continue
        if (programs := programs + 1) > _MOST_PROGRAMS:
            raise InputError(f"a line names programs more than {_MOST_PROGRAMS} times")
        rest = text[start:]
        if text[start - 1 : start] in ('"', "'"):
            rest = rest.partition(text[start - 1])[0]
        clause = _clause(rest)
        if start >= taken and _reads_as_command(clause, text[:start]):
            taken = start + len(clause)
            yield Found(clause, True)
        elif start >= taken and " " in clause and clause.split()[1] not in _PROSE:
            yield Found(clause, False)
        if clause != (whole := rest.rstrip(". ")) and _SHELL_LIKE.search(whole[len(clause) :]):
            yield Found(whole, False)  # an option after what looked like the end


def _clause(text: str) -> str:
    masked = re.sub(r"""'[^']*'|"[^"]*\"""", lambda quoted: "x" * len(quoted[0]), text)
    end = _CLAUSE_END.search(masked)
    clause = text[: end.start() if end else None].strip()
    return clause if "(" in clause else clause.removesuffix(")").strip()


def _reads_as_command(clause: str, before: str) -> bool:
    first, *rest = clause.split() or [""]
    if first.istitle() or (rest and rest[0] in _PROSE):
        return False
    if first in _VERBS:
        return bool(re.search(r" --?[a-zA-Z]|\||&&|\./", clause))
    return bool(_SHELL_LIKE.search(clause) or _LEAD_IN.search(before))


def _unquoted(text: str) -> str:
    quoted = (
        len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" and text[0] not in text[1:-1]
    )
    return text[1:-1] if quoted else text
