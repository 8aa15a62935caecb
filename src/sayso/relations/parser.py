"""The grammar of the OpenFGA modelling language."""

import re
from collections.abc import Container
from typing import Literal

from sayso.base.errors import InputError
from sayso.relations.syntax import (
    Computed,
    ConditionDefinition,
    Conditions,
    Direct,
    Expression,
    From,
    Operation,
    RelationDefinition,
    Restriction,
    TypeDefinition,
    Types,
)

MAX_PARENTHESES = 25

_SCALARS = ("string", "int", "uint", "double", "bool", "timestamp", "duration", "ipaddress", "any")
_OPERATOR_WORDS = {"or", "and", "but", "from", "with"}
_NAME = re.compile(r"[^\W\d][\w-]*(?:[./][\w-]+)*")
# A `#` that touches a name is a userset; only a free-standing one starts a comment.
_COMMENT = r"(?<!\S)#[^\n]*"
_TOKEN = re.compile(rf"[^\S\n]*(?:{_COMMENT})?([\w./-]+|.|\Z)", re.DOTALL)
# An unclosed string matches too, or the text after each later quote would be searched again.
_STRING_ENDS = {'"""': '"""', "'''": "'''", '"': '["\\n]', "'": "['\\n]"}
CEL_STRING = "|".join(
    rf"(?:[rR]{quote}.*?|{quote}(?:\\.?|[^\\])*?)(?:{end}|\Z)"
    for quote, end in _STRING_ENDS.items()
)
_CEL_PIECE = re.compile(rf"{CEL_STRING}|(?P<comment>{_COMMENT}|//[^\n]*)|.", re.DOTALL)


class Parser:
    def __init__(self, text: str, file: str = "", first_line: int = 1) -> None:
        self._text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        self._file = file
        self._line = first_line
        self._token = ""  # the next one to be read; empty at the end
        self._end = 0
        self._advance()

    def parse(self) -> tuple[Types, Conditions]:
        self._header()
        types: Types = {}
        conditions: Conditions = {}
        self._definitions(types, conditions, None)
        return types, conditions

    def parse_module(self, types: Types, conditions: Conditions) -> list[TypeDefinition]:
        """Adds to what the other modules define, and returns its `extend type` blocks."""
        self._skip_lines()
        self._expect("module", "start each file that fga.mod lists with `module NAME`")
        self._name("module")
        self._end_line()
        extensions: Types = {}
        self._definitions(types, conditions, extensions)
        return list(extensions.values())

    def _definitions(self, types: Types, conditions: Conditions, extensions: Types | None) -> None:
        while self._token:
            if self._token == "extend":
                if extensions is None:
                    raise self._error("only a module can extend a type", "define it in one place")
                self._advance()
                self._expect("type", "write `extend type NAME`")
                type = self._type(extensions)
                extensions[type.name] = type
            elif self._accept("type"):
                type = self._type(types)
                types[type.name] = type
            elif self._accept("condition"):
                condition = self._condition(conditions)
                conditions[condition.name] = condition
            else:
                raise self._unexpected(
                    "`type` or `condition`",
                    "under a type, write `relations` and then one `define` on each line",
                )

    def _header(self) -> None:
        fix = "start with the two lines `model` and `schema 1.1`"
        self._skip_lines()
        if self._token == "module":
            raise self._error(
                "this is one module of a model", "name the fga.mod file that lists it"
            )
        self._expect("model", fix)
        self._end_line()
        self._expect("schema", fix)
        if not self._accept("1.2"):  # the same language, joined from modules
            self._expect("1.1", fix)
        self._end_line()

    def _type(self, taken: Types) -> TypeDefinition:
        line = self._line
        name = self._new_name("type", taken)
        self._end_line()
        relations: dict[str, RelationDefinition] = {}
        if self._accept("relations"):
            self._end_line()
            while self._accept("define"):
                relation = self._relation(relations)
                relations[relation.name] = relation
        return TypeDefinition(name, relations, line)

    def _relation(self, taken: Container[str]) -> RelationDefinition:
        line = self._line
        name = self._new_name("relation", taken)
        self._expect(":", f"write it like `define {name}: [user]`")
        expression = self._expression(depth=0, leading=True)
        self._end_line()
        return RelationDefinition(name, expression, line)

    def _expression(self, depth: int, leading: bool) -> Expression:
        parts = [self._term(depth, leading)]
        operator = following = self._operator()
        if operator is None:
            return parts[0]
        while following:
            if following != operator or (operator == "but not" and len(parts) == 2):
                raise self._error(
                    f"`{following}` after `{operator}` can be read in two ways",
                    "add parentheses to say which comes first",
                )
            parts.append(self._term(depth, leading=False))
            following = self._operator()
        return Operation(operator, tuple(parts))

    def _operator(self) -> Literal["or", "and", "but not"] | None:
        if self._accept("but"):
            self._expect("not", "write `but not`")
            return "but not"
        if self._accept("and"):
            return "and"
        return "or" if self._accept("or") else None

    def _term(self, depth: int, leading: bool) -> Expression:
        if self._accept("("):
            if depth == MAX_PARENTHESES:
                raise self._error(
                    f"parentheses are nested more than {MAX_PARENTHESES} deep",
                    "define the inner part as a relation of its own",
                )
            inner = self._expression(depth + 1, leading)
            self._expect(")", "close the parenthesis")
            return inner
        if self._accept("["):
            if not leading:
                raise self._error(
                    "a list of types can only come first in a definition",
                    "move it to the front, or define it as a relation of its own",
                )
            return self._direct()
        name = self._name("relation")
        return From(name, self._name("relation")) if self._accept("from") else Computed(name)

    def _direct(self) -> Direct:
        restrictions = [self._restriction()]
        while self._accept(","):
            restrictions.append(self._restriction())
        self._expect("]", "write the list like `[user, user:*, team#member]`")
        return Direct(tuple(restrictions))

    def _restriction(self) -> Restriction:
        self._skip_lines()
        type = self._name("type")
        relation = self._name("relation") if self._accept("#") else None
        wildcard = not relation and self._accept(":")
        if wildcard:
            self._expect("*", f"write `{type}` or `{type}:*`; ids belong in relationships")
        condition = self._name("condition") if self._accept("with") else None
        self._skip_lines()
        return Restriction(type, relation, wildcard, condition)

    def _condition(self, taken: Conditions) -> ConditionDefinition:
        line = self._line
        name = self._new_name("condition", taken)
        fix = f"write it like `condition {name}(amount: int) {{ amount < 100 }}`"
        self._expect("(", fix)
        parameters: dict[str, str] = {}
        while not parameters or self._accept(","):
            self._skip_lines()
            parameter = self._new_name("parameter", parameters)
            self._expect(":", fix)
            parameters[parameter] = self._parameter_type()
            self._skip_lines()
        self._expect(")", fix)
        self._skip_lines()
        if self._token != "{":
            raise self._unexpected("`{`", fix)
        source = self._condition_body()
        self._end_line()
        return ConditionDefinition(name, parameters, source, line)

    def _parameter_type(self) -> str:
        for container in ("list", "map"):
            if self._accept(container):
                fix = f"write it like `{container}<string>`"
                self._expect("<", fix)
                item = self._scalar_type()
                self._expect(">", fix)
                return f"{container}<{item}>"
        return self._scalar_type()

    def _scalar_type(self) -> str:
        if self._token not in _SCALARS:
            choices = ", ".join(_SCALARS)
            raise self._unexpected("a parameter type", f"use {choices}, or a list or map of one")
        return self._advance()

    def _condition_body(self) -> str:
        """The CEL up to the matching brace. Braces in strings and comments do not count."""
        pieces: list[str] = []
        depth = 1
        for piece in _CEL_PIECE.finditer(self._text, self._end):
            depth += {"{": 1, "}": -1}.get(piece[0], 0)
            if depth == 0:
                self._line += self._text.count("\n", self._end, piece.end())
                self._end = piece.end()
                self._advance()
                return "".join(pieces).strip()
            if not piece["comment"]:
                pieces.append(piece[0])
        raise self._error("this condition never ends", "close it with `}`")

    def _new_name(self, kind: str, taken: Container[str]) -> str:
        if self._token in taken:
            raise self._error(f"the {kind} `{self._token}` is defined twice", "keep one of them")
        return self._name(kind)

    def _name(self, kind: str) -> str:
        if self._token in _OPERATOR_WORDS or not _NAME.fullmatch(self._token):
            raise self._unexpected(
                f"the name of a {kind}", "write a name of letters, digits, `_` and `-` here"
            )
        return self._advance()

    def _end_line(self) -> None:
        if self._token not in ("\n", ""):
            raise self._unexpected("the end of the line", "remove it, or start a new line")
        self._skip_lines()

    def _skip_lines(self) -> None:
        while self._accept("\n"):
            pass

    def _expect(self, token: str, fix: str) -> None:
        if not self._accept(token):
            raise self._unexpected(f"`{token}`", fix)

    def _accept(self, token: str) -> bool:
        return self._token == token and bool(self._advance())

    def _advance(self) -> str:
        """Moves on, and returns the token that was passed."""
        passed = self._token
        match = _TOKEN.match(self._text, self._end)
        assert match  # the pattern takes any character, and the end
        self._token, self._end = match[1], match.end()
        self._line += passed == "\n"
        return passed

    def _unexpected(self, wanted: str, fix: str) -> InputError:
        ends = {"": "the end of the model", "\n": "the end of the line"}
        found = ends.get(self._token) or f"`{repr(self._token[:60])[1:-1]}`"
        return self._error(f"expected {wanted}, but found {found}", fix)

    def _error(self, cause: str, fix: str) -> InputError:
        return InputError(cause, fix, file=self._file, line=self._line)
