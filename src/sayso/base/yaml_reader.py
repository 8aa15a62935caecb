"""Turns YAML nodes into plain data, noting each one's line."""

from typing import Any

from ruamel.yaml import YAML, MappingNode, ScalarNode, SequenceNode
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from sayso.base.documents import MAX_DEPTH, MAX_YAML_VALUES, Document, KeyPath
from sayso.base.errors import InputError

_TAG = "tag:yaml.org,2002:"
_NUMBER_LIKE = {_TAG + name for name in ("int", "float", "bool", "null")}
_TEXT = {_TAG + name for name in ("str", "timestamp", "value")}


class YamlReader:
    def __init__(self, file: str) -> None:
        self._file = file
        self._yaml = YAML(typ="safe", pure=True)
        self._lines: dict[KeyPath, int] = {}

    def read(self, text: str) -> Document:
        try:
            root = self._yaml.compose(text)
            data = None if root is None else self._value(root, (), root)
        except MarkedYAMLError as error:
            mark = error.problem_mark or error.context_mark
            raise InputError(
                f"not valid YAML: {error.problem or error.context}",
                "check the indentation (spaces, never tabs) and the quotes here",
                file=self._file,
                line=mark.line + 1 if mark else 0,
            ) from None
        except (YAMLError, ValueError, AssertionError) as error:
            problem = str(error).partition("\n")[0]
            raise InputError(f"not valid YAML: {problem}", file=self._file) from None
        except RecursionError:
            raise InputError(f"is nested more than {MAX_DEPTH} deep", file=self._file) from None
        return Document(data, self._file, self._lines)

    def _value(self, node: Any, path: KeyPath, start: Any) -> Any:
        self._lines[path] = start.start_mark.line + 1
        # Aliases can make a short file unfold without end.
        if len(path) > MAX_DEPTH:
            raise self._error(node, f"is nested more than {MAX_DEPTH} deep")
        if len(self._lines) > MAX_YAML_VALUES:
            raise self._error(node, f"holds more than {MAX_YAML_VALUES:,} values")
        if isinstance(node, MappingNode):
            return self._mapping(node, path)
        if isinstance(node, SequenceNode):
            return [self._value(item, (*path, at), item) for at, item in enumerate(node.value)]
        if node.tag in _TEXT:
            return node.value
        if node.tag in _NUMBER_LIKE:
            return self._yaml.constructor.construct_object(node)
        raise self._error(node, f"the tag `{node.tag}` is not supported", "quote the value")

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
            elif key.value in own:
                raise self._error(key, f"the key `{key.value}` appears twice", "keep one of them")
            else:
                own[key.value] = self._value(value, (*path, key.value), key)
        return merged | own

    def _error(self, node: Any, cause: str, fix: str = "") -> InputError:
        return InputError(cause, fix, file=self._file, line=node.start_mark.line + 1)
