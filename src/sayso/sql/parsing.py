"""Parses SQL, refusing whatever the parser and the database might read differently."""

import re
from functools import cache
from typing import Any

from sqlglot import Dialect, exp
from sqlglot.errors import ParseError, TokenError
from sqlglot.tokenizer_core import Token, TokenType

from sayso.base.errors import InputError
from sayso.base.text import shortened

MAX_LENGTH = 50_000
_MOST_RETRIES = 200_000
_LONGEST_NAME = 63  # PostgreSQL cuts a longer name short, perhaps to that of a table
# Databases disagree on nested comments and on `--x`, and MySQL runs what is in `/*! */`.
_BETWEEN_TOKENS = re.compile(
    r"(?:[ \t\r\n]|--(?:[ \t][^\r\n]*)?(?:\r?\n|\Z)|/\*(?![!+]|M!)(?:(?!/\*|\*/).)*\*/)*+", re.S
)
_QUOTED = (TokenType.STRING, TokenType.IDENTIFIER, TokenType.NATIONAL_STRING, TokenType.BYTE_STRING)
# Variables, and ways of quoting that could hide where a string or a name ends.
_UNREAD = {
    "sqlite": re.compile(r"[$@#{\\]|:\w*[(:]"),
    "postgres": re.compile(r"\$(?!\d)|(?i:\bu&')|[{\\`]"),
    "mysql": re.compile(r"[$@#{\\]"),
}
# These have a syntax of their own. Any other call is left as it is written, because the parser
# otherwise turns some arguments into keywords, and drops others.
_SPECIAL_CALLS = (
    "CAST EXTRACT SUBSTRING SUBSTR TRIM POSITION OVERLAY GROUP_CONCAT STRING_AGG JSON_AGG CONVERT"
)


def tokens_of(text: str, dialect: str) -> list[Token]:
    try:
        return Dialect.get_or_raise(dialect).tokenize(text)
    except TokenError:
        raise InputError("a quote or a comment in the SQL is never closed") from None


def check_length(texts: tuple[str, ...]) -> None:
    if sum(map(len, texts)) > MAX_LENGTH:
        raise InputError(f"the SQL is longer than {MAX_LENGTH:,} characters")


def checked_tokens(text: str, dialect: str) -> list[Token]:
    tokens, end = tokens_of(text, dialect), 0
    code: list[str] = []
    for token in tokens:
        if token.token_type in Dialect.get_or_raise(dialect).tokenizer_class.COMMANDS and (
            not code or code[-1] == ";"
        ):
            raise unsupported(token.text)
        _check_gap(text[end : token.start])
        code.append(" " * (token.start > end))
        written, end = text[token.start : token.end + 1], token.end + 1
        if token.token_type in _QUOTED and re.search(r"""\\['"`]""", written):
            raise InputError("a backslash stands before a quote", "write a quote inside text as ''")
        if token.token_type is not TokenType.STRING and len(token.text.encode()) > _LONGEST_NAME:
            raise InputError(f"a name in the SQL is longer than {_LONGEST_NAME} bytes")
        prefix = re.split(r"""['"`[]""", written)[0]
        code.append(f"{prefix}'" if token.token_type in _QUOTED else written)
    _check_gap(text[end:])
    if found := _UNREAD[dialect].search("".join(code)):
        raise InputError(f"`{found[0]}` cannot be checked", "use plain quotes, and no variables")
    return tokens


def parse(tokens: list[Token], text: str, dialect: str) -> list[Any]:
    """Each statement's tree."""
    try:
        trees = _parser_class(dialect)(dialect=dialect).parse(tokens, text)
    except ParseError as error:
        # Only the place: the parser's own message quotes the statement, which may hold a secret.
        at = error.errors[0] if error.errors else {}
        place = f" at line {at['line']}, column {at['col']}" if at.get("line") else ""
        raise InputError(f"the SQL cannot be read as {dialect}{place}") from None
    return [tree for tree in trees if tree is not None and not isinstance(tree, exp.Semicolon)]


def unsupported(what: str) -> InputError:
    return InputError(
        f"`{shortened(what.upper(), 40)}` cannot be checked",
        "use SELECT, INSERT, UPDATE, DELETE, TRUNCATE or DROP TABLE",
    )


def _check_gap(text: str) -> None:
    if not _BETWEEN_TOKENS.fullmatch(text):
        fix = "remove it, or write `-- text` or `/* text */` and plain spaces"
        raise InputError("a comment or a space could be read in two ways", fix)


@cache
def _parser_class(dialect: str) -> Any:
    base: Any = Dialect.get_or_raise(dialect).parser_class

    class Literal(base):  # type: ignore[misc]
        FUNCTIONS: dict[str, Any] = {}  # noqa: RUF012
        FUNCTION_PARSERS = {  # noqa: RUF012
            name: read
            for name, read in base.FUNCTION_PARSERS.items()
            if name in _SPECIAL_CALLS.split()
        }
        retries = 0

        def _retreat(self, index: int) -> None:
            """Some nestings make the parser try every combination."""
            self.retries += 1
            if self.retries > _MOST_RETRIES:
                raise InputError("the SQL is nested too deeply")
            super()._retreat(index)

        def _warn_unsupported(self) -> None:
            """It would log the statement, and the statement is refused anyway."""

    return Literal
