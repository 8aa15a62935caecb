"""Takes a private copy of a call's arguments as plain JSON data, within stated limits."""

import os
from collections.abc import Mapping
from typing import Any

import msgspec

from sayso.base.documents import MAX_DEPTH
from sayso.base.errors import InputError

MAX_CALL_SIZE = 64 * 1024 * 1024
MAX_VALUES = 1_000_000
_LARGEST_NUMBER = 10**400
_SMALL = 1000


def plain_arguments(args: Any) -> dict[str, Any]:
    if type(args) is dict and _is_small_and_flat(flat := args.copy()):
        return flat
    if not isinstance(args, Mapping):
        raise InputError("the arguments must be an object of names and values")
    copied: dict[str, Any] = _copy(args, 0, [MAX_CALL_SIZE, MAX_VALUES])
    return copied


def _is_small_and_flat(args: dict[Any, Any]) -> bool:
    """True of most calls, which then need no walk."""
    for key in args:
        if type(key) is not str or not key.isprintable() or len(key) > _SMALL:
            return False
        value = args[key]
        if type(value) is str:
            if len(value) > _SMALL or not value.isprintable():
                return False
        elif type(value) is not int or not -_LARGEST_NUMBER < value < _LARGEST_NUMBER:
            return False
    return len(args) < _SMALL


def _copy(value: Any, depth: int, left: list[int]) -> Any:
    kind = type(value)
    if kind is str:
        return _text(value, left)
    if kind is int or kind is float:
        if not -_LARGEST_NUMBER < value < _LARGEST_NUMBER:
            raise InputError("the arguments hold a number that is too large, or not finite")
        return value
    if kind is bool or value is None:
        return value
    if depth >= MAX_DEPTH:
        raise InputError(f"the arguments are nested more than {MAX_DEPTH} deep")
    if kind is not dict and kind is not list:
        return _copy(_as_builtin(value), depth + 1, left)
    left[1] -= len(value)
    if left[1] < 0:
        raise InputError(f"the arguments hold more than {MAX_VALUES:,} values")
    if kind is list:
        return [_copy(item, depth + 1, left) for item in value]
    return {_text(key, left): _copy(item, depth + 1, left) for key, item in value.items()}


def _text(value: Any, left: list[int]) -> str:
    if type(value) is not str:
        raise InputError("the arguments have a key that is not text")
    left[0] -= len(value)
    if left[0] < 0:
        raise InputError(f"the arguments are larger than {MAX_CALL_SIZE:,} characters")
    # CEL and the operating system both stop at NUL, and would see less than the tool does.
    if "\0" in value:
        raise InputError("the arguments hold a NUL character")
    if not value.isascii():
        try:
            value.encode()
        except UnicodeEncodeError:
            raise InputError("the arguments hold text that is not valid Unicode") from None
    return value


def _as_builtin(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, tuple | list):
        return list(value)
    try:
        return msgspec.to_builtins(value, enc_hook=_library_value)
    except (TypeError, ValueError, RecursionError):
        raise InputError(f"a value of type {type(value).__name__} cannot be checked") from None


def _library_value(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    raise TypeError


def plain_result(result: Any) -> Any:
    """A tool's result as JSON data, or None if it cannot be read as such."""
    try:
        return msgspec.to_builtins(result, enc_hook=_library_value)
    except (TypeError, ValueError, RecursionError):
        return None
