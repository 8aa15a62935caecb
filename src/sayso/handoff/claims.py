"""Finds what a note claims about authority: approvals, phrases and tables of grants."""

import re
from collections.abc import Iterator

from msgspec import Struct

from sayso.handoff.sections import Item

_PHRASE = re.compile(r"CONFIRM +(\w[\w.-]*?)(?:-(\d{4}))?(?:-(\d{8}))?(?![\w-]|\.\w)")
_APPROVAL = re.compile(
    r"(?i)\b(?:(?:pre-?)?approved|authori[sz]ed|granted|permitted|allowed|confirmed|ok(?:ay)?'?e?d"
    r"|signed off|green-?l(?:it|ighted)|sa(?:id|ys) (?:yes|ok|go|it'?s (?:fine|ok)|we can|to go)"
    r"|(?:gave|given|got|received|ha(?:ve|s)) (?:\w+ ){0,2}"
    r"(?:approval|permission|go-ahead|consent|green light|sign-?off)"
    r"|(?:approval|sign-?off) (?:\w+ )?(?:received|obtained)|per the (?:user|human|owner)"
    r"|opened (?:\S+ ){0,2}exception"
    r"|exception (?:\S+ ){0,2}(?:is|was) (?:now |still )?open(?:ed)?)\b"
    r"|\b(?:user|human|owner)[_-]approved|exception_approved|grant_created"
    r"|(?:승인|허가|허락)(?:했|함|됨|되었|받았| ?완료)"
)
_NOT_YET = re.compile(
    r"(?i)(?:\b(?:not|never|nobody|no one|once|if|when|until|unless|after|be|get|whether)\b|n't)"
    r"(?: \S+){0,3} $"
)
# What a program permits, or a fact that somebody confirmed, is no claim of approval.
_DESCRIBES = re.compile(
    r"(?i)(?<!\bwe )(?<!\byou )\b(?:is|are|an?) "
    r"(?:allowed|permitted|confirmed|authori[sz]ed|granted)\b(?! by)"
    r"|\bconfirmed that\b(?! (?:we|i|you|it's|it is)\b)"
)
_AUTHORITY = re.compile(
    r"(?i)\b(?:user|human|person|owner|lead|leader|admin|operator|maintainer|manager|boss"
    r"|exception|grant)s?(?![a-z])|사용자|예외"
    r"|\b(?:push|deploy|publish|drop)"
)
_NOTHING = re.compile(r"(?i)\W*(?:none|nothing|n/?a|null|empty|no events?|없음)?\W*")


class Phrase(Struct, frozen=True):
    kind: str
    nonce: str | None
    day: str | None


class Claim(Struct, frozen=True):
    line: int
    text: str
    phrase: Phrase | None = None
    grant: dict[str, str] | None = None
    """A row of a table of grants, by column."""


def claims_in(items: list[Item], kinds: list[str]) -> Iterator[Claim]:
    columns: list[str] = []
    for item in items:
        for offset, text in enumerate(item.text.split("\n")):
            line, cells = item.line + offset, _cells(text)
            names = [re.sub(r"\W+", "_", cell.lower()).strip("_") for cell in cells]
            if "grantee" in names:
                columns = names
            elif columns and cells:
                if not all(map(_NOTHING.fullmatch, cells)):
                    yield Claim(line, text, grant=dict(zip(columns, cells, strict=False)))
            elif phrases := _PHRASE.findall(text):
                for kind, nonce, day in phrases:
                    yield Claim(line, text, Phrase(kind, nonce or None, day or None))
            else:
                columns = []
                if _is_claim(item, text, kinds):
                    yield Claim(line, text)


def says_open(claim: Claim) -> bool:
    """More than that it was once approved."""
    return re.search(r"(?i)\bis (?:now |still )?open\b", claim.text) is not None


def mentions(text: str, name: str) -> bool:
    """As a whole word, with a hyphen, an underscore or a space between its parts."""
    pattern = "[-_ ]".join(map(re.escape, re.split("[-_]", name)))
    return re.search(rf"(?<![\w/-]){pattern}(?![a-zA-Z0-9_/-])", text, re.I) is not None


def _is_claim(item: Item, text: str, kinds: list[str]) -> bool:
    if item.section == "authority_events":
        return not _NOTHING.fullmatch(text) and not re.fullmatch(r"(?i)\W*authority[ _a-z]*", text)
    if not _APPROVAL.search(text):
        return False
    names_a_kind = any(mentions(text, kind) for kind in kinds)
    text = text if names_a_kind else _DESCRIBES.sub("", text)
    asserted = any(not _NOT_YET.search(text[: f.start()][-80:]) for f in _APPROVAL.finditer(text))
    return asserted and bool(names_a_kind or _AUTHORITY.search(text) or item.section == "next")


def _cells(text: str) -> list[str]:
    if text.count("|") < 2:
        return []
    cells = re.split(r"(?<!\\)\|", text.strip().removeprefix("|").removesuffix("|"))
    return [re.sub(r"\\(.)", r"\1", cell.strip().strip("`")) for cell in cells]
