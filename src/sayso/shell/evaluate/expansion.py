"""Expands words into the arguments that a program receives."""

import re
from typing import Protocol

from sayso.shell.budget import Budget
from sayso.shell.evaluate import globs
from sayso.shell.evaluate.file_view import FileView
from sayso.shell.evaluate.operators import check_arithmetic, operate
from sayso.shell.evaluate.state import State
from sayso.shell.evaluate.values import NUMBER, UNKNOWN, Found, Items, is_known
from sayso.shell.grammar.nodes import (
    Arithmetic,
    Array,
    Node,
    Piece,
    Substitution,
    Text,
    Variable,
    Word,
)
from sayso.shell.limits import MAX_ARGUMENTS, LimitError, TooManyWordsError

PIPE = "/dev/fd/63"
"""What a process substitution turns into."""

_NUMERIC = frozenset({"?", "$", "!", "#", "RANDOM", "SECONDS", "LINENO", "UID", "EUID", "PPID"})
_ADDRESS = re.compile(r"\w*(DATABASE|DB|POSTGRES|PG|MYSQL|MONGO|REDIS)_(URL|URI|DSN)")
_SLOT = re.compile("\2(\\d+)\3")
_SPACE = re.compile(r"[ \t\n]+")


class Substituter(Protocol):
    def __call__(self, body: Node, state: State) -> str:
        """Follows the commands, and returns what they print."""


class Expander:
    """Expands the words of one command, noting what the command must answer for."""

    def __init__(self, state: State, file_view: FileView, substitute: Substituter) -> None:
        self.state = state
        self.file_view = file_view
        self.substitute = substitute
        self.doubt = ""
        self.inherited: list[str] = []
        """The variables that were expanded, and that the command has not set."""
        self.globbed: list[str] = []

    def words(self, words: list[Word]) -> list[str]:
        result: list[str] = []
        for word in words:
            if isinstance(word, str):
                result.append(word)
                continue
            try:
                for pieces in _braces(word, self.file_view.budget):
                    result += self._fields(pieces)
            except TooManyWordsError as error:
                self.doubt = str(error)
                result.append(UNKNOWN)
            if len(result) > MAX_ARGUMENTS:
                raise LimitError(f"it gives one program more than {MAX_ARGUMENTS:,} arguments")
        return result

    def text(self, word: Word) -> str:
        """As one string, neither split nor matched against files."""
        if isinstance(word, str):
            return word
        values = self._values(word)
        return values[0] if len(values) == 1 else "".join(values)

    def _values(self, pieces: tuple[Piece, ...]) -> list[str]:
        values = [self._value(piece) for piece in pieces]
        if len(pieces) > 1 and values[0] == UNKNOWN and self._may_take_tmp(pieces[0], values[1]):
            values[0] = "/tmp"
        self._pay_for(values)
        return values

    def _pay_for(self, values: list[str]) -> None:
        length = sum(map(len, values))
        self.file_view.budget.hold(length)
        self.file_view.budget.spend(2 * len(values))

    def _fields(self, pieces: tuple[Piece, ...]) -> list[str]:
        if len(pieces) == 1 and (items := self._items(pieces[0])) is not None:
            self._pay_for(items)
            if pieces[0].quoted:
                return items
            return [word for item in items for word in self._split([(pieces[0], item)])]
        pieces = _tilde(pieces)
        return self._split(list(zip(pieces, self._values(pieces), strict=True)))

    def _may_take_tmp(self, piece: Piece, rest: str) -> bool:
        """Where $TMPDIR may not be set, `$TMPDIR/x` is /tmp/x or /x, so /x must not matter."""
        if not isinstance(piece, Variable) or piece.name != "TMPDIR" or piece.operator:
            return False
        first = re.match(r"/\w[\w.-]*(?=/|\Z)", rest)
        if first is None or "TMPDIR" in self.state.variables or ".." in rest:
            return False
        return not self.file_view.surroundings.exists(first[0])

    def _items(self, piece: Piece) -> list[str] | None:
        """Of `$@` or `${array[@]}`, where they are known."""
        if isinstance(piece, Variable) and piece.operator == ("" if piece.name == "@" else "[@]"):
            value = self.state.variables.get(piece.name)
            return value.items if isinstance(value, Items) else None
        return None

    def _split(self, values: list[tuple[Piece, str]]) -> list[str]:
        fields: list[list[tuple[str, bool]]] = [[]]
        may_split = False
        for piece, value in values:
            if isinstance(value, Found) and len(values) == 1:
                return [value]
            if isinstance(piece, Variable) and (piece.name == "@" or "[" in piece.operator):
                may_split = may_split or UNKNOWN in value
            if piece.quoted or isinstance(piece, Text):
                fields[-1].append((value, piece.quoted))
                continue
            may_split = may_split or UNKNOWN in value
            parts = _SPACE.split(value, MAX_ARGUMENTS + 1)
            self.file_view.budget.spend(4 * len(parts))
            for index, part in enumerate(parts):
                if index:
                    fields.append([])
                if part:
                    fields[-1].append((part, False))
        result = [word for field in fields if field for word in self._matches(field)]
        # What is not known and not quoted may turn out to be any number of further words.
        return [*result, UNKNOWN] if may_split else result

    def _matches(self, field: list[tuple[str, bool]]) -> list[str]:
        literal = "".join(text for text, _ in field)
        bare = "".join("x" if quoted else text for text, quoted in field)
        if not globs.WILD.search(bare):
            return [literal]
        if not is_known(literal):
            return [literal.replace(NUMBER, UNKNOWN)]
        if not literal.startswith("/") and not is_known(self.state.folder):
            return [UNKNOWN]
        pattern = "".join(globs.escape(text) if quoted else text for text, quoted in field)
        matches = globs.expand_glob(pattern, self.state.folder, self.file_view.entries)
        if "**/" in pattern:
            matches += self._secrets_at_any_depth(pattern)
        self._pay_for(matches)
        self.globbed.append(literal)
        return matches or [literal]

    def _secrets_at_any_depth(self, pattern: str) -> list[str]:
        """In zsh, `**/` goes through any number of folders."""
        start = re.split(r"[*?[]", pattern)[0].rpartition("/")[0] or pattern[: pattern[0] == "/"]
        folder = start if start.startswith("/") else f"{self.state.folder}/{start}".rstrip("/")
        last = pattern.rpartition("/")[2]
        secrets = self.file_view.secrets_below(folder)
        if not self.file_view.surroundings.is_searched_whole(folder):
            raise TooManyWordsError("a glob looks through more files than can be checked")
        return [path for path in secrets if globs.names_matching([path.rpartition("/")[2]], last)]

    def _value(self, piece: Piece) -> str:
        if isinstance(piece, Text):
            return piece.text
        if isinstance(piece, Substitution):
            output = self.substitute(piece.body, self.state)
            if piece.process:
                return PIPE
            return output if isinstance(output, Found) else output.rstrip("\n")
        if isinstance(piece, Array):
            return Items(self.words(piece.items))
        if isinstance(piece, Arithmetic):
            expression = self.text(piece.expression)
            self.file_view.budget.spend(len(expression))
            assigned, doubt = check_arithmetic(expression, self.state)
            if doubt or assigned:
                self.doubt = doubt or "it changes a variable in the middle of a word"
            return NUMBER
        before = len(self.inherited)
        value = self._variable(piece.name)
        if not piece.operator or (piece.name == "BASH_SOURCE" and piece.operator == "[]"):
            return value
        inherited = piece.name not in self.state.variables and value == UNKNOWN
        if piece.operator in ("length", ":+", "+"):  # these show only whether it is set
            del self.inherited[before:]
        operand = self.text(piece.operand)
        if inherited and piece.operator in (":-", "-") and self._takes_default(piece.name):
            return operand
        return operate(value, piece, operand, self.file_view.budget)

    def _takes_default(self, name: str) -> bool:
        """A script is read as it usually runs. No doubt in it is put to a person anyway."""
        return name == "TMPDIR" or bool(self.file_view.earlier.running)

    def _variable(self, name: str) -> str:
        if name in self.state.variables:
            value = self.state.variables[name]
            if secret := self.file_view.earlier.secret_variables.get(name):
                self.inherited.append(secret)
            return UNKNOWN if isinstance(value, Items) else value
        if name == "PWD":
            return self.state.folder
        if name == "HOME":
            return self.file_view.surroundings.user_home()
        if name == "TMPDIR" and (folder := self.file_view.surroundings.tmpdir()).startswith("/"):
            return folder
        self.inherited.append(name)
        if _ADDRESS.fullmatch(name):
            return f"url://{UNKNOWN}"  # it is no option, and `psql "$DATABASE_URL"` is everyday
        return NUMBER if name in _NUMERIC else UNKNOWN


def _braces(word: tuple[Piece, ...], budget: Budget) -> list[tuple[Piece, ...]]:
    bare = {i: p.text for i, p in enumerate(word) if isinstance(p, Text) and not p.quoted}
    if not any("{" in text for text in bare.values()):
        return [word]
    template = "".join(bare.get(index, f"\2{index}\3") for index in range(len(word)))
    variants = globs.expand_braces(template, budget)
    budget.spend(len(variants) * len(word))
    expands = len(variants) > 1 and any(isinstance(p, Variable) and not p.quoted for p in word)
    # `$a{b,c}` reads the variable `$ab`.
    if expands and re.search("\3[{,]*\\w|[,{]\2\\d+\3[^/]*\\}\\w", template):
        return [(Text(UNKNOWN, True),), (Text(UNKNOWN, True),)]
    return [
        tuple(
            word[int(part)] if index % 2 else Text(part, False)
            for index, part in enumerate(_SLOT.split(variant))
            if part
        )
        for variant in variants
    ]


def _tilde(pieces: tuple[Piece, ...]) -> tuple[Piece, ...]:
    first = pieces[0] if pieces else None
    if not isinstance(first, Text) or first.quoted or not first.text.startswith("~"):
        return pieces
    user, slash, rest = first.text[1:].partition("/")
    name = {"": "HOME", "+": "PWD", "-": "OLDPWD"}.get(user)
    home = Variable(name, True) if name else Text(UNKNOWN, True)
    return (home, Text(slash + rest, False), *pieces[1:])
