"""Reads one word: its quotes, escapes and expansions.

tree-sitter overlooks substitutions in several places, so words are read here from their text.
"""

import re
from typing import Protocol

from sayso.shell.grammar.nodes import (
    Arithmetic,
    Doubt,
    Node,
    Piece,
    Simple,
    Substitution,
    Text,
    Variable,
    Word,
)

_UNQUOTED = re.compile(r"""[^ \t\n'"\\$`|&;<>()]+""")
_QUOTED = re.compile(r'[^"\\$`]+')
_HEREDOC = re.compile(r"[^\\$`]+")
_IN_BRACES = re.compile(r"""[^}'"\\$`<>]+|[<>](?!\()""")
_NAME = re.compile(r"[A-Za-z_]\w*|[0-9@*#?$!-]", re.ASCII)
_BRACED = re.compile(
    r"(#?)([A-Za-z_]\w*|\d+|[@*#?$!-])(\[(?:[@*]|\d+)\])?(:?[-+?]|##?|%%?|//?|\^\^?|,,?|:(?!=)|(?=\}))",
    re.ASCII,
)
_BACKTICKS = re.compile(r"`((?:[^`\\]++|\\.)*+)`", re.DOTALL)
_ANSI = re.compile(r"\$'((?:[^'\\]++|\\.)*+)'", re.DOTALL)
_ESCAPE = re.compile(
    r"\\(?:([0-7]{1,3})|x([0-9a-fA-F]{1,2})|u([0-9a-fA-F]{1,4})|(.))",
    re.DOTALL,
)
_LETTER_ESCAPES = dict(zip("abeEfnrtv\\'\"?", "\a\b\x1b\x1b\f\n\r\t\v\\'\"?", strict=True))


class UnreadableError(Exception):
    """A quote or a bracket is never closed."""


class Scripts(Protocol):
    """The parser, for the commands inside a word."""

    def parse(self, text: str) -> Node: ...

    def closing_bracket(self, text: str, start: int) -> int: ...


def decode_escapes(text: str) -> str:
    """As `$'...'` and printf do. What has no sure meaning becomes NUL, the unknown character."""

    def decode(match: re.Match[str]) -> str:
        if match[4]:
            return "\0" if match[4] in "cU" else _LETTER_ESCAPES.get(match[4], match[0])
        code = int(match[1], 8) if match[1] else int(match[2] or match[3], 16)
        return chr(code) if 3 < code < 128 else "\0"

    return _ESCAPE.sub(decode, text)


class WordReader:
    def __init__(self, text: str, scripts: Scripts) -> None:
        self.text = text
        self.at = 0
        self.scripts = scripts

    def word(self, run: re.Pattern[str] = _UNQUOTED) -> tuple[Piece, ...]:
        text = self.text
        pieces: list[Piece] = []
        while self.at < len(text):
            char = text[self.at]
            if match := run.match(text, self.at):
                pieces.append(Text(match[0], False))
                self.at = match.end()
            elif char == "'":
                end = text.find("'", self.at + 1)
                if end < 0:
                    raise UnreadableError
                pieces.append(Text(text[self.at + 1 : end], True))
                self.at = end + 1
            elif char == '"' or text.startswith('$"', self.at):
                self.at = text.index('"', self.at) + 1
                pieces += self._quoted(_QUOTED, '$`"\\') or [Text("", True)]
                self._expect('"')
            elif char == "\\":
                if (escaped := text[self.at + 1 : self.at + 2]) != "\n":
                    pieces.append(Text(escaped or "\\", True))
                self.at += 2
            elif match := _ANSI.match(text, self.at):
                pieces.append(Text(decode_escapes(match[1]), True))
                self.at = match.end()
            elif char in "$`":
                pieces.append(self._expansion(quoted=False))
            elif char in "<>" and text.startswith("(", self.at + 1):
                pieces.append(Substitution(self._bracketed(), True, process=True))
            else:
                break
        return tuple(pieces)

    def heredoc(self) -> Word:
        """The whole text, as the body of a here-document that expands."""
        return tuple(self._quoted(_HEREDOC, "$`\\"))

    def _quoted(self, run: re.Pattern[str], escapable: str) -> list[Piece]:
        text = self.text
        pieces: list[Piece] = []
        while self.at < len(text):
            if match := run.match(text, self.at):
                pieces.append(Text(match[0], True))
                self.at = match.end()
            elif text[self.at] == "\\":
                pair = text[self.at : self.at + 2]
                if pair != "\\\n":
                    pieces.append(Text(pair[-1] if pair[-1] in escapable else pair, True))
                self.at += 2
            elif text[self.at] == '"':
                break
            else:
                pieces.append(self._expansion(quoted=True))
        return pieces

    def _expansion(self, quoted: bool) -> Piece:
        text, start = self.text, self.at
        if text[start] == "`":
            return self._backticks(quoted)
        if text.startswith("$((", start) and (end := self._arithmetic_end(start + 3)):
            self.at = end + 2
            return Arithmetic(WordReader(text[start + 3 : end], self.scripts).heredoc())
        if text.startswith("$(", start):
            return Substitution(self._bracketed(), quoted)
        if text.startswith("${", start):
            return self._braced(quoted)
        if name := _NAME.match(text, start + 1):
            self.at = name.end()
            if not text.startswith("\\\n", self.at):
                return Variable(name[0], quoted)
        elif not text.startswith(("$[", "$\\\n"), start):
            self.at += 1
            return Text("$", True)
        self.at = max(self.at, start + 1)
        return Substitution(Doubt(text[start : start + 40], "it has an unusual expansion"), quoted)

    def _backticks(self, quoted: bool) -> Piece:
        match = _BACKTICKS.match(self.text, self.at)
        if match is None:
            raise UnreadableError
        self.at = match.end()
        body = self.scripts.parse(re.sub(r"\\([$`\\])", r"\1", match[1]))
        if quoted and '\\"' in match[1]:
            body = Doubt(match[0], "shells differ on quotes inside backticks", body)
        return Substitution(body, quoted)

    def _braced(self, quoted: bool) -> Piece:
        start = self.at
        head = _BRACED.match(self.text, start + 2)
        self.at = head.end() if head else start + 2
        operand = self.word(_IN_BRACES)
        self._expect("}")
        source = self.text[start : self.at]
        # Within double quotes, single quotes here may or may not stop a substitution.
        if head is None or (quoted and "'" in source):
            inside = WordReader(source[2:-1], self.scripts).heredoc()
            visible = Simple(source, [], [":", inside], [])
            return Substitution(Doubt(source, "this expansion can run code", visible), quoted)
        if head[1]:
            return Variable(head[2], quoted, "length", operand)
        if head[4] == ":":
            return Variable(head[2], quoted, ":", (Arithmetic(operand),))
        if head[3] == "[@]" and not head[4]:
            return Variable(head[2], quoted, "[@]")
        return Variable(head[2], quoted, "[]" if head[3] else head[4], operand)

    def _bracketed(self) -> Node:
        start = self.at + 2
        end = self.scripts.closing_bracket(self.text, start)
        self.at = end + 1
        return self.scripts.parse(self.text[start:end])

    def _arithmetic_end(self, start: int) -> int:
        depth = 0
        for bracket in re.compile(r"[()]").finditer(self.text, start):
            depth += 1 if bracket[0] == "(" else -1
            if depth < 0:
                return bracket.start() if self.text.startswith("))", bracket.start()) else 0
        return 0

    def _expect(self, char: str) -> None:
        if not self.text.startswith(char, self.at):
            raise UnreadableError
        self.at += 1
