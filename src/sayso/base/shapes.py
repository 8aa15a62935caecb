"""Checks a document against typed structs, and says where and why it does not fit."""

from collections.abc import Iterable
from typing import Any, TypeVar

import msgspec

from sayso.base.documents import Document, KeyPath
from sayso.base.errors import InputError

T = TypeVar("T")


def fit(document: Document, shape: type[T]) -> T:
    try:
        return msgspec.convert(document.data, shape)
    except msgspec.ValidationError as error:
        from sayso.base.misfit import find_misfit

        # msgspec's own message leaves out mapping keys, so it cannot lead to a line.
        path, cause, fix = find_misfit(document.data, shape) or ((), str(error), "")
        raise error_at(document, path, cause, fix) from None


def error_at(document: Document, path: KeyPath, cause: str, fix: str = "") -> InputError:
    return InputError(cause, fix, file=document.file, line=document.line(path))


def choices(wrong: Any, known: Iterable[str], otherwise: str = "") -> str:
    """A fix for a name that is not among the known ones."""
    names = sorted(known)
    return close_to(wrong, names) or (f"use one of: {', '.join(names)}" if names else otherwise)


def close_to(wrong: Any, known: Iterable[str]) -> str:
    import difflib

    close = difflib.get_close_matches(str(wrong).lower(), list(known), n=1)
    return f"did you mean `{close[0]}`?" if close else ""
