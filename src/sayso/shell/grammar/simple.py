"""Reads simple commands: their assignments, words and redirects."""

import re

from msgspec.structs import replace

from sayso.shell.grammar.heredocs import MARK, Heredoc
from sayso.shell.grammar.nodes import (
    Array,
    Doubt,
    Node,
    Piece,
    Redirect,
    Sequence,
    Simple,
    Text,
    Variable,
    Word,
)
from sayso.shell.grammar.words import Scripts, UnreadableError, WordReader
from sayso.shell.limits import MAX_CODE, LimitError

SYNTAX = "its syntax could not be worked out"

_BARE = r"""[^ \t\n'"\\$`|&;<>()*?\[{~#]"""
_ALL_BARE = re.compile(rf"[\w./-]++(?: ++{_BARE}++)*+")
_LITERAL = re.compile(rf"""(?:({_BARE}++)|'([^']*+)'|"([^"\\$`]*+)")(?=[ \t\n]|\Z)""")
_BLANKS = re.compile(r"(?:[ \t]++|\\\n)*+(?:#[^\n]*+)?")
_REDIRECT = re.compile(r"(\d*)(<<<|&>>|&>|>>|>\||>&|<&|<>|>(?!\()|<(?![(<]))[ \t]*", re.ASCII)
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(\+?)=", re.ASCII)
_LIFTED = re.compile(rf"<{MARK}(\d+)")
_TEST_OPERATOR = re.compile(r"&&|\|\||[<>](?!\()|[()|\n]")
_DECLARERS = frozenset({"export", "local", "declare", "typeset", "readonly"})
_KEYWORDS = frozenset({"if", "then", "elif", "else", "while", "until", "do", "!", "{", "coproc"})


class CommandReader(WordReader):
    def __init__(self, text: str, scripts: Scripts, heredocs: list[Heredoc]) -> None:
        super().__init__(text, scripts)
        self.heredocs = heredocs

    def read(self) -> Node:
        """The text should be one command. If it is more, all that can be seen is kept."""
        text = self.text
        if _ALL_BARE.fullmatch(text):
            return Simple(text, [], [word for word in text.split(" ") if word], [])
        found: list[Node] = []
        sound = True
        while self.at < len(text):
            command = Simple("", [], [], [])
            start = self.at
            try:
                self._fill(command)
            except UnreadableError:
                sound = False
            command.text = self._restored(text[start : self.at].strip())
            while command.words and _spelling(command.words[0]) in _KEYWORDS:
                sound = False
                del command.words[0]
            if command.words or command.assignments or command.redirects:
                found.append(command)
            sound = sound and text[self.at : self.at + 1] in ("", "\n")
            self.at += 1
        node = found[0] if len(found) == 1 else Sequence(found)
        return node if sound else Doubt(self._restored(text), SYNTAX, node)

    def _fill(self, command: Simple) -> None:
        text, words = self.text, command.words
        in_test = False
        while self._skip_blanks():
            if in_test and (match := _TEST_OPERATOR.match(text, self.at)):
                self.at = match.end()
            elif match := _REDIRECT.match(text, self.at):
                self.at = match.end()
                if ">" in match[2] and text.startswith("!", match.end(2)):
                    command.redirects += self._as_zsh_reads(match[1])
                command.redirects.append(self._redirect(match[1], match[2]))
            elif not words and (match := _ASSIGNMENT.match(text, self.at)):
                command.assignments.append((match[1], self._value(match)))
            elif _declares(words) and (match := _ASSIGNMENT.match(text, self.at)):
                words.append((Text(f"{match[1]}=", True), *self._value(match)))
            elif match := _LITERAL.match(text, self.at):
                self.at = match.end()
                words.append(match[match.lastindex or 0])
                in_test = in_test and match[0] != "]]"
            elif word := self._argument():
                spelling = _spelling(word)
                in_test = (in_test and spelling != "]]") or (spelling == "[[" and not words)
                words.append(spelling if spelling in ("[", "[[") else word)
            else:
                return

    def _skip_blanks(self) -> bool:
        if match := _BLANKS.match(self.text, self.at):
            self.at = match.end()
        return self.at < len(self.text)

    def _argument(self) -> tuple[Piece, ...]:
        match = _ASSIGNMENT.match(self.text, self.at)
        if match and self.text.startswith("~", match.end()):  # bash expands `of=~/x` too
            return (Text(match[0], True), *self._value(match))
        return self.word()

    def _value(self, assignment: re.Match[str]) -> tuple[Piece, ...]:
        """What is assigned, which is neither split nor matched against files."""
        self.at = assignment.end()
        pieces: list[Piece] = [Variable(assignment[1], True)] if assignment[2] else []
        if self.text.startswith("(", self.at):
            held: list[Word] = [(Variable(assignment[1], True, "[@]"),)] if assignment[2] else []
            return (Array(held + self._array()),)
        if self.text.startswith("~", self.at):
            self.at += 1
            own = self.text[self.at : self.at + 1] in "/ \t\n"
            pieces.append(Variable("HOME", True) if own else Text("\0", True))
        return (*pieces, *(replace(piece, quoted=True) for piece in self.word()))

    def _array(self) -> list[Word]:
        items: list[Word] = []
        self.at += 1
        while self._skip_blanks() and self.text[self.at] != ")":
            if self.text[self.at] == "\n":
                self.at += 1
            elif self.text[self.at] != "[" and (word := self.word()):
                items.append(word)
            else:
                raise UnreadableError
        self._expect(")")
        if self.text[self.at : self.at + 1].strip():  # `a=(b)c` is a plain string
            raise UnreadableError
        return items

    def _redirect(self, descriptor: str, operator: str) -> Redirect:
        lifted = _LIFTED.match(self.text, self.at - 1)
        if lifted and int(lifted[1]) < len(self.heredocs):
            self.at = lifted.end()
            heredoc = self.heredocs[int(lifted[1])]
            body = heredoc.body if heredoc.quoted else self._expanding(heredoc.body)
            return Redirect(descriptor, "<<<", body)
        target = self.word()
        if not target:
            raise UnreadableError
        return Redirect(descriptor, operator, target)

    def _as_zsh_reads(self, descriptor: str) -> list[Redirect]:
        """`>! file` writes `file` in zsh, and a file named `!` in bash. Both count."""
        start = self.at
        self.at += 1
        self._skip_blanks()
        target, self.at = self.word(), start
        return [Redirect(descriptor, ">", target)] if target else []

    def _expanding(self, body: str) -> Word:
        if len(body) <= MAX_CODE:
            return WordReader(body, self.scripts).heredoc()
        if re.search(r"`|\$[({\[\\]", body):
            raise LimitError(f"a here-document that expands has more than {MAX_CODE:,} characters")
        return body + "\0"  # nothing in it runs, and so much text is slow to take apart

    def _restored(self, text: str) -> str:
        if MARK not in text or not self.heredocs:
            return text
        openings = {str(number): each.opening for number, each in enumerate(self.heredocs)}
        return _LIFTED.sub(lambda match: openings.get(match[1], match[0]), text)


def _declares(words: list[Word]) -> bool:
    return bool(words) and isinstance(words[0], str) and words[0] in _DECLARERS


def _spelling(word: Word) -> str:
    """The text of a word that has no quotes or expansions."""
    if isinstance(word, str):
        return word
    only = word[0]
    return only.text if len(word) == 1 and isinstance(only, Text) and not only.quoted else ""
