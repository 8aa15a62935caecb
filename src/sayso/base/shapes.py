"""Checks a document against typed structs, and says where and why it does not fit."""

from typing import TypeVar

import msgspec

from sayso.base.documents import Document, KeyPath
from sayso.base.errors import InputError

T = TypeVar("T")


def fit(document: Document, shape: type[T]) -> T:
    try:
        return msgspec.convert(document.data, shape)
    except msgspec.ValidationError as error:
        from sayso.base.shape_errors import find_misfit

        # msgspec's own message leaves out mapping keys, so it cannot lead to a line.
        path, cause, fix = find_misfit(document.data, shape) or ((), str(error), "")
        raise error_at(document, path, cause, fix) from None


def error_at(document: Document, path: KeyPath, cause: str, fix: str = "") -> InputError:
    file, line = document.place(path)
    return InputError(cause, fix, file=file, line=line)
