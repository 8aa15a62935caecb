"""Lifts here-documents out of a command, because tree-sitter misjudges where they end."""

import re
from collections.abc import Container

from msgspec import Struct

from sayso.shell.limits import MAX_HEREDOCS, LimitError

MARK = "\ue000"
"""Each here-document is replaced by a redirect from this character and its number."""

_OPENING = re.compile(
    r"""(?<!<)<<(?!<)(-?)[ \t]*((?:[\w.,:@%+=/!-]|\\\w|'[^'\n]*'|"[^"\\$`\n]*")++)"""
    r"(?=[ \t\n;&|<>)])"
)
_LINE_END = re.compile(r"(?:[^\\\n]++|\\.)*+\n", re.DOTALL)
_QUOTING = re.compile(r"""'([^']*)'|"([^"]*)"|\\(.)""")


class Heredoc(Struct):
    opening: str
    body: str
    quoted: bool
    origin: int
    """Where it opened in the original text."""
    at: int
    line_end: int = 0
    """With `at`, byte offsets in the lifted text, for the parser to confirm."""


def lift(text: str, ignored: Container[int], first: int) -> tuple[str, list[Heredoc]]:
    """Guesses that each `<<WORD` with a closing line, but for those `ignored`, opens one."""
    lifted, position = "", 0
    found: list[Heredoc] = []
    for _ in range(MAX_HEREDOCS):
        opening = _OPENING.search(text, position)
        line = opening and _LINE_END.match(text, opening.end())
        if not opening or not line:
            return lifted + text[position:], found
        resume, before = line.end(), len(found)
        for each in _OPENING.finditer(text, opening.start(), line.end()):
            body = None if each.start() in ignored else _body(text, resume, each)
            if body is None:
                continue
            content, quoted, resume = body
            lifted += text[position : each.start()]
            found.append(Heredoc(each[0], content, quoted, each.start(), len(lifted.encode())))
            lifted += f"<{MARK}{first + len(found) - 1}"
            position = each.end()
        lifted += text[position : line.end()]
        for heredoc in found[before:]:
            heredoc.line_end = len(lifted.encode()) - 1
        position = resume
    raise LimitError(f"it has more than {MAX_HEREDOCS} here-documents")


def _body(text: str, start: int, opening: re.Match[str]) -> tuple[str, bool, int] | None:
    delimiter = _QUOTING.sub(lambda match: match[match.lastindex or 0], opening[2])
    quoted = delimiter != opening[2]
    indent = r"\t*" if opening[1] else ""
    closing = re.compile(rf"\n{indent}{re.escape(delimiter)}(?=\n|\Z)")
    end = closing.search(text, start - 1)
    if end is None:
        return None
    body = text[start : end.start() + 1]
    # Bash joins continued lines before it looks for the delimiter, which can move the end.
    joins = not quoted and "\\\n" in body
    if joins and (body.endswith("\\\n") or closing.search("\n" + body.replace("\\\n", ""))):
        return None
    # Inside `$(...)`, bash also ends the body at the delimiter followed by a bracket.
    if re.search(rf"\n{indent}{re.escape(delimiter)}[ \t]*[)`]", "\n" + body):
        return None
    if opening[1]:
        body = re.sub(r"(?m)^\t+", "", body)
    return body, quoted, min(end.end() + 1, len(text))
