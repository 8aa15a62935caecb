"""Turns YAML nodes into plain data, noting each one's line."""

import re
from typing import Any

from ruamel.yaml import YAML, MappingNode, ScalarNode, SequenceNode
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from sayso.base.documents import MAX_DEPTH, Document, KeyPath
from sayso.base.errors import InputError

_TAG = "tag:yaml.org,2002:"
_NUMBER_LIKE = {_TAG + name for name in ("int", "float", "bool", "null")}
_TAGGED = re.compile(r"(?:&\S+\s+)?!(?!!str\s)")
_MOST_FROM_ALIASES = 200_000
_PASTED = (
    (["```"], "remove the lines of backticks around the text"),
    (["\u00a0"], "replace the no-break space on this line, or the one before, with a plain space"),
    (["\u201c", "\u2018"], "replace the curly quotes here with straight ones"),
)


class YamlReader:
    def __init__(self, text: str, file: str) -> None:
        self._text = text
        self._file = file
        self._yaml = YAML(typ="safe", pure=True)
        self._lines: dict[KeyPath, int] = {}

    def read(self) -> Document:
        try:
            root = self._yaml.compose(self._text)
            data = None if root is None else self._value(root, (), root)
        except MarkedYAMLError as error:
            mark = error.problem_mark or error.context_mark
            raise InputError(
                f"not valid YAML: {', '.join(filter(None, (error.context, error.problem)))}",
                self._likely_fix(mark.line if mark else 0),
                file=self._file,
                line=mark.line + 1 if mark else 0,
            ) from None
        except (YAMLError, ValueError, AssertionError) as error:
            problem = str(error).partition("\n")[0]
            raise InputError(f"not valid YAML: {problem}", file=self._file) from None
        except RecursionError:
            raise InputError(f"is nested more than {MAX_DEPTH} deep", file=self._file) from None
        return Document(data, self._file, self._lines)

    def _likely_fix(self, line: int) -> str:
        """The parser often stumbles one line after the cause."""
        near = "\n".join(self._text.split("\n")[max(line - 1, 0) : line + 1])
        found = (fix for signs, fix in _PASTED if any(sign in near for sign in signs))
        return next(found, "check the indentation (spaces, never tabs) and the quotes here")

    def _value(self, node: Any, path: KeyPath, start: Any) -> Any:
        self._lines[path] = start.start_mark.line + 1
        # Aliases can make a short file unfold without end.
        if len(path) > MAX_DEPTH:
            raise self._error(node, f"is nested more than {MAX_DEPTH} deep")
        if len(self._lines) > len(self._text) + _MOST_FROM_ALIASES:
            raise self._error(node, f"its aliases unfold into over {_MOST_FROM_ALIASES:,} values")
        if isinstance(node, MappingNode):
            return self._mapping(node, path)
        if isinstance(node, SequenceNode):
            return [self._value(item, (*path, at), item) for at, item in enumerate(node.value)]
        return self._scalar(node)

    def _scalar(self, node: ScalarNode) -> Any:
        # To YAML a leading `!` is a tag, so `! has(args.x)` would quietly lose its negation.
        if _TAGGED.match(self._text, node.start_mark.index):
            raise self._error(
                node, "a YAML tag, which `!` starts, is not supported", "quote the value"
            )
        if node.tag not in _NUMBER_LIKE:
            return self._whole_text(node)
        try:
            return self._yaml.constructor.construct_object(node)
        except ValueError:
            raise self._error(node, "this number cannot be read", "quote the value") from None

    def _whole_text(self, node: ScalarNode) -> str:
        """A JSON writer escapes an emoji as two halves, which the parser leaves apart."""
        try:
            return str(node.value).encode("utf-16", "surrogatepass").decode("utf-16")
        except UnicodeError:
            raise self._error(node, "an escape here is half of a character", "remove it") from None

    def _mapping(self, node: MappingNode, path: KeyPath) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, ScalarNode):
                raise self._error(key, "a key must be plain text", "quote it")
            if key.tag == _TAG + "merge":
                for source in value.value if isinstance(value, SequenceNode) else [value]:
                    shared = self._value(source, (*path, key.value), key)
                    if not isinstance(shared, dict):
                        raise self._error(key, "`<<` takes a mapping")
                    merged = shared | merged
            elif (name := self._whole_text(key)) in own:
                raise self._error(key, f"the key `{name}` appears twice", "keep one of them")
            else:
                own[name] = self._value(value, (*path, name), key)
        return merged | own

    def _error(self, node: Any, cause: str, fix: str = "") -> InputError:
        return InputError(cause, fix, file=self._file, line=node.start_mark.line + 1)
