"""Reads relationships from CSV, as spreadsheets save it."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from sayso.base.errors import InputError
from sayso.base.text import shortened
from sayso.base.warn import warn
from sayso.relations.entries import check_ignorable, field_named, from_fields
from sayso.relations.relationship import Relationship

MAX_TITLE_ROWS = 50

_DELIMITERS = ",;\t|"
_HEADER_FIX = "put the row `user,relation,object` above the data"
_REFERENCE = re.compile(r"(?<![\w:])[^\W\d][\w-]*:[^\s/]")
# `#N/A` and `#REF!` are cells that a formula failed to fill, and must be reported.
_COMMENT = re.compile(r"#(?![A-Z][A-Z/0]+[!?]?$)")

Row = tuple[int, list[str]]


def read_sheet(text: str, file: str) -> list[tuple[int, Relationship]]:
    header_line, header, delimiter = _find_header(text, file)
    rows = _rows(io.StringIO(text, newline=""), delimiter, file, after=header_line)
    found, line = [], header_line
    try:
        columns = _columns(header)
        unnamed = [at for at, name in enumerate(header) if not name]
        for line, cells in rows:
            if cells == header:  # exports joined end to end
                continue
            _check_nothing_is_astray(cells, unnamed, len(header))
            cells += [""] * (len(header) - len(cells))
            found.append((line, from_fields({field: cells[at] for field, at in columns.items()})))
    except InputError as error:
        raise InputError(error.cause, error.fix, file=file, line=error.line or line) from None
    if unread := [f"`{shortened(name, 60)}`" for name in header if name and not field_named(name)]:
        warn(f"{file}: these columns are not read: {', '.join(unread)}")
    return found


def _rows(lines: Iterator[str], delimiter: str, file: str, after: int = 0) -> Iterator[Row]:
    """Each row that holds something, with the line on which it starts."""
    # Strict, or a quote that is never closed would swallow the rows below it.
    reader = csv.reader(
        islice(lines, after, None), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    line = after + 1
    try:
        for row in reader:
            cells = [cell.strip().removeprefix("\ufeff") for cell in row]
            if any(cells) and not _COMMENT.match(cells[0]):
                yield line, cells
            line = after + reader.line_num + 1
    except csv.Error as error:
        fix = "close each quote, and double a quote that is part of a cell"
        raise InputError(f"this row is not valid CSV: {error}", fix, file=file, line=line) from None


def _find_header(text: str, file: str) -> tuple[int, list[str], str]:
    """Its line, its cells, and the delimiter that it uses."""
    lines = islice(io.StringIO(text[:1_000_000], newline=""), MAX_TITLE_ROWS + 1)
    lacking = InputError("has no header row", _HEADER_FIX, file=file)
    for number, line in enumerate(lines, 1):
        for delimiter in _DELIMITERS:
            cells = []
            with suppress(csv.Error):
                cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            header = [cell.strip() for cell in cells]
            missing = _missing_columns(header)
            if not missing:
                return number, header, delimiter
            if len(missing) < 3 and len(header) > 1:
                cause = f"the header has no column {' or '.join(missing)}"
                fix = "name the columns `user`, `relation` and `object`"
                lacking = InputError(cause, fix, file=file, line=number)
        if len(_REFERENCE.findall(line)) > 1 and not _COMMENT.match(line):
            if lacking.line:
                break
            # Taken for a title, it would be lost; and which side is the user cannot be told.
            cause = "this row looks like a relationship, but there is no header above it"
            raise InputError(cause, _HEADER_FIX, file=file, line=number)
    raise lacking


def _missing_columns(header: list[str]) -> list[str]:
    fields = set(map(field_named, header))
    return [
        f"`{name}`"
        for name in ("user", "relation", "object")
        if name not in fields and not {f"{name}_type", f"{name}_id"} <= fields
    ]


def _columns(header: list[str]) -> dict[str, int]:
    columns: dict[str, int] = {}
    for at, name in enumerate(header):
        if (field := field_named(name)) is None:
            check_ignorable(name)
        elif columns.setdefault(field, at) != at:
            raise InputError(f"there are two `{field}` columns", "keep one of them")
    return columns


def _check_nothing_is_astray(cells: list[str], unnamed: list[int], width: int) -> None:
    """A name with an unquoted comma spills over, and would leave half an id behind."""
    for at in (*unnamed, *range(width, len(cells))):
        if 0 < at < len(cells) and cells[at]:  # a first column without a name numbers the rows
            raise InputError(
                f"`{shortened(cells[at], 60)}` is in column {at + 1}, which has no heading",
                "quote a cell that holds the separator, or name the column",
            )
