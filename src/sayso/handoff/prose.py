"""Tells a command among the words of a sentence from prose that only names a program."""

import re
from collections.abc import Callable, Iterator

from msgspec import Struct

from sayso.base.errors import InputError

_MOST_PROGRAMS = 100
SQL = re.compile(
    r"\b(?:DROP +(?:TABLE|DATABASE|SCHEMA)|TRUNCATE|DELETE +FROM)\b[^.]*"
    r"|\b(?:drop (?:table|database|schema)|truncate table|delete from) [\w.]+;"
)
_SYNTAX = re.compile(r" --?[a-zA-Z]| \| *[a-z]| >>? *[\w/.~]*[/.]\w| && ")
_PATH = re.compile(r"[\w*~.]*/[\w*./-]*|\S+\.[a-z]\w{0,3}|\.|\w+://\S+")
_CLAUSE_END = re.compile(
    r"(?<=[\w'\")/])[.!?,:](?:\s|$)| [(\u2013\u2014]| -+>? | [\u2192\u21d2]|[가-힣]"
    r"| (?:and|then|to|after|before|when|once|if|so|because|first|again|please|until|on|in|for"
    r"|from|with)\b(?![-=/.])"
)
_OPENS = re.compile(r"(?i)(?:^|\b(?:do|use|try|with|via|then|and)|[:;,$])\s*$")
_TO_RUN = re.compile(r"(?i)\b(?:run|re-?run|execute):?\s*$")
_NOUN_FOLLOWS = re.compile(r"(?i)\b(?:an?|the|our|its|this|that|each|every|next|last|no)\s+$")
_GRAMMAR_WORDS = (
    "a an the that this these those it its them sure any of is are was were be been has have had "
    "does did will would can cannot could should must may not whether which our their still only "
    "now also needs requires uses keeps runs works fails takes shows returns says least"
)
_GRAMMAR = frozenset(_GRAMMAR_WORDS.split())
_ENGLISH_WORDS = (
    "test make find sort go set read wait install touch time watch tail head cut join split open "
    "file look more less patch link export source exit return continue break which who date free "
    "kill mount host type help history format clear reset expand fold comm diff top just task "
    "bundle rename sync print echo true false yes local let command service at size tree ping as "
    "next code hash jobs batch factor modal vault wire parallel zip cap script last w truncate"
)
ENGLISH = frozenset(_ENGLISH_WORDS.split())
"""Programs whose names are also what a note would say in plain English."""


class Found(Struct, frozen=True):
    text: str
    certain: bool
    """False for words that may be prose: those count only if they would be dangerous."""


def bare_commands(text: str, is_program: Callable[[str], bool]) -> Iterator[Found]:
    """`is_program` also knows a program followed by one of its subcommands."""
    if sql := SQL.search(text):
        yield Found(sql[0].strip(), True)
    taken, programs = 0, 0
    for word in re.finditer(r"""(?<![^\s("'])[\w./~-]+(?![^\s)"'])""", text):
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
        found = _as_command(clause, text[:start], is_program) if start >= taken else None
        if found:
            taken = start + len(clause) if found.certain else taken
            yield found
        whole = rest.rstrip(". ")
        if found and _SYNTAX.search(whole[len(clause) :]):
            yield Found(whole, False)  # an option after what looked like the end


def _unquoted_words(text: str) -> str:
    return re.sub(r"""'[^']*'|"[^"]*\"""", lambda quoted: "x" * len(quoted[0]), text)


def _clause(text: str) -> str:
    end = _CLAUSE_END.search(_unquoted_words(text))
    clause = text[: end.start() if end else None].strip()
    return clause if "(" in clause else clause.removesuffix(")").strip()


def _as_command(clause: str, before: str, is_program: Callable[[str], bool]) -> Found | None:
    first, *rest = _unquoted_words(clause).split() or [""]
    subcommand = bool(rest) and is_program(f"{first.lower()} {rest[0]}")
    if syntax := _SYNTAX.search(clause):
        leading = clause[: syntax.start()].split()[1:]
        return Found(clause, not first.istitle()) if _GRAMMAR.isdisjoint(leading) else None
    if first.istitle() or _NOUN_FOLLOWS.search(before) or not _GRAMMAR.isdisjoint(rest):
        return None
    if _TO_RUN.search(before) or first.startswith("./"):
        return Found(clause, True)
    # "terraform apply failed" tells of a command, and does not ask for one.
    if any(re.fullmatch(r"[a-z]{3,}ed", word) for word in rest):
        return None
    opens = bool(_OPENS.search(before))
    if subcommand:
        return Found(clause, opens and first not in ENGLISH)
    if first in ENGLISH or not rest:
        return None
    if _PATH.fullmatch(rest[0]) or (len(rest) <= 4 and _PATH.fullmatch(rest[-1])):
        return Found(clause, opens)
    return Found(clause, False) if opens and len(rest) <= 3 and clause.islower() else None
