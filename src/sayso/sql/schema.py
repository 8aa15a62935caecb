"""Reads tables, columns and views from a schema, as `.schema`, pg_dump or mysqldump prints it.

It goes by tokens, because only the names matter and a parser would stop at an unusual type.
"""

import re
from collections.abc import Iterator
from itertools import takewhile

from msgspec import Struct
from sqlglot.tokenizer_core import Token, TokenType

from sayso.base.errors import InputError
from sayso.sql.dialects import column_of, name_of, table_of
from sayso.sql.parsing import tokens_of

_CONSTRAINTS = {"CONSTRAINT", "PRIMARY KEY", "FOREIGN KEY", "UNIQUE", "CHECK", "EXCLUDE"}
_MYSQL_INDEXES = {"KEY", "INDEX", "FULLTEXT", "SPATIAL"}
_KINDS = {"TABLE", "VIEW", "FUNCTION", "AGGREGATE", "INDEX", "TRIGGER", "PROCEDURE", "SEQUENCE"}


class Table(Struct):
    columns: dict[str, set[str]] = {}
    """Each with the names that it is computed from, if it is a generated column."""
    query: list[Token] | None = None
    """A view's."""
    incomplete: bool = False
    """It takes columns from elsewhere, so `*` cannot be spelled out."""
    cascades: set[tuple[str, str]] = set()
    """What a DELETE or an UPDATE here also changes: that word, and a table."""
    parent: str | None = None
    """The table that it is a partition of."""


class Schema:
    def __init__(self, text: str, dialect: str, file: str = "") -> None:
        self.dialect = dialect
        self.tables: dict[str, Table] = {}
        self.functions: set[str] = set()
        self._file = file
        self._cascades: list[tuple[str, str, str]] = []
        text = re.sub(r"(?m)^\\.*", "", text)  # psql's own commands
        self.text = re.sub(r"(?s)/\*!\d+(.*?)\*/", r"\1", text) if dialect == "mysql" else text
        try:
            tokens = tokens_of(self.text, dialect)
        except InputError as error:
            raise InputError(error.cause, file=file) from None
        for statement in _split(tokens, TokenType.SEMICOLON):
            self._read(statement)
        for parent, event, child in self._cascades:
            self.tables.get(parent, Table()).cascades.add((event, child))
        if not self.tables:
            fix = "give what `pg_dump --schema-only`, `mysqldump --no-data` or `.schema` prints"
            raise InputError("has no CREATE TABLE", fix, file=file)

    def _read(self, tokens: list[Token]) -> None:
        words = list(map(_word, tokens))
        kind = next((at for at, word in enumerate(words[:16]) if word in _KINDS), None)
        if kind is None or words[0] not in ("CREATE", "ALTER"):
            return
        skipped = takewhile(lambda w: w in ("IF", "NOT", "EXISTS", "ONLY"), words[kind + 1 :])
        name, rest = self._name(tokens[kind + 1 + len(list(skipped)) :])
        match words[0], words[kind]:
            case "CREATE", "TABLE":
                self._create(name, rest)
            case "CREATE", "VIEW":
                self._view(name, rest)
            case "CREATE", "FUNCTION" | "AGGREGATE":
                self.functions.add(name.rpartition(".")[2].lower())
            case "ALTER", "TABLE" if name in self.tables:
                for change in _split(rest, TokenType.COMMA):
                    self._alter(name, change)

    def _create(self, name: str, rest: list[Token]) -> None:
        inside, after = _bracketed(rest)
        table = self.tables[name] = Table(incomplete=not inside)
        table.incomplete |= not {"INHERITS", "AS", "SELECT"}.isdisjoint(map(_word, after))
        for element in _split(inside, TokenType.COMMA):
            self._element(name, element)

    def _view(self, name: str, rest: list[Token]) -> None:
        words = list(map(_word, rest))
        query = rest[words.index("AS") + 1 :] if "AS" in words else []
        ending = " ".join(words[-4:])
        if suffix := re.search(r"WITH (NO )?DATA$|WITH (\w+ )?CHECK OPTION$", ending):
            query = query[: -len(suffix[0].split())]
        named = _split(_bracketed(rest)[0], TokenType.COMMA)
        self.tables[name] = Table({self._column(each[0]): set() for each in named}, query)

    def _alter(self, name: str, change: list[Token]) -> None:
        words = list(map(_word, change))
        if words[0] == "ADD":
            skipped = takewhile(lambda w: w in ("ADD", "COLUMN", "IF", "NOT", "EXISTS"), words)
            self._element(name, change[len(list(skipped)) :])
        elif words[:2] == ["ATTACH", "PARTITION"]:
            self.tables.get(self._name(change[2:])[0], Table()).parent = name
        elif words[0] in ("RENAME", "CHANGE") or (
            words[0] == "DROP" and {"CONSTRAINT", "INDEX", "KEY", "FOREIGN KEY"}.isdisjoint(words)
        ):
            fix = "give the schema as it stands now, not the migrations that led to it"
            cause = f"it renames or drops part of `{name}`"
            raise InputError(cause, fix, file=self._file, line=change[0].line)

    def _element(self, name: str, tokens: list[Token]) -> None:
        """A column or a constraint."""
        words, table = list(map(_word, tokens)), self.tables[name]
        if not words or words[0] == "LIKE":
            table.incomplete = True
            return
        if "REFERENCES" in words:
            parent, _ = self._name(tokens[words.index("REFERENCES") + 1 :])
            events = re.findall(r"ON (DELETE|UPDATE) (?:CASCADE|SET)", " ".join(words))
            self._cascades += [(parent, event, name) for event in events]
        if words[0] in _CONSTRAINTS or (self.dialect == "mysql" and words[0] in _MYSQL_INDEXES):
            return
        formula = _bracketed(tokens[words.index("AS") + 1 :])[0] if "AS" in words else []
        table.columns[self._column(tokens[0])] = set(map(self._column, formula))

    def _name(self, tokens: list[Token]) -> tuple[str, list[Token]]:
        end = 1
        while tokens[end : end + 1] and tokens[end].token_type is TokenType.DOT:
            end += 2
        names = [name_of(self.dialect, each.text, not _word(each)) for each in tokens[:end:2]]
        return table_of(self.dialect, names), tokens[end:]

    def _column(self, token: Token) -> str:
        return column_of(self.dialect, token.text, not _word(token))


def _word(token: Token) -> str:
    """Empty for what is quoted, which is never a keyword."""
    quoted = token.token_type in (TokenType.IDENTIFIER, TokenType.STRING, TokenType.HEREDOC_STRING)
    return "" if quoted else token.text.upper()


def _split(tokens: list[Token], separator: TokenType) -> Iterator[list[Token]]:
    piece: list[Token] = []
    depth = 0
    for token in tokens:
        depth += (token.token_type is TokenType.L_PAREN) - (token.token_type is TokenType.R_PAREN)
        if token.token_type is not separator or depth > 0:
            piece.append(token)
        elif piece:
            yield piece
            piece = []
    if piece:
        yield piece


def _bracketed(tokens: list[Token]) -> tuple[list[Token], list[Token]]:
    """What is inside the brackets that the tokens start with, and what follows them."""
    depth = 0
    for at, token in enumerate(tokens):
        depth += (token.token_type is TokenType.L_PAREN) - (token.token_type is TokenType.R_PAREN)
        if depth == 0:
            return (tokens[1:at], tokens[at + 1 :]) if at else ([], tokens)
    return [], tokens
