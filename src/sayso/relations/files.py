"""Reads relationships from files. Each comes with its line, which is 0 in a JSON list."""

import os
from collections.abc import Sequence
from typing import Any

from sayso.base.documents import Document, KeyPath
from sayso.base.errors import InputError
from sayso.base.reading import parse_json, parse_yaml, read_text
from sayso.base.shapes import error_at
from sayso.relations.entries import relationship_of
from sayso.relations.relationship import Relationship
from sayso.relations.sheets import read_sheet

MAX_FILE_BYTES = 128_000_000
MAX_YAML_BYTES = 4_000_000  # the YAML parser is about a hundred times slower than the others

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")

Rows = list[tuple[int, Relationship]]


def read_relationships(path: str) -> Rows:
    """The file's ending gives its format. Any other ending means CSV."""
    ending = os.path.splitext(path)[1].lower()
    if ending in _WORKBOOKS:
        raise InputError("is a workbook", "save the sheet as CSV (UTF-8)", file=path)
    if ending in (".yaml", ".yml"):
        return _listed(parse_yaml(read_text(path, MAX_YAML_BYTES), path))
    text = read_text(path, MAX_FILE_BYTES)
    if ending == ".json":
        return _listed(Document(parse_json(text, path), path))
    if ending in (".jsonl", ".ndjson"):
        return _json_lines(text, path)
    return read_sheet(text, path)


def relationships_from(items: Sequence[Any], document: Document, path: KeyPath) -> Rows:
    """`items` is the list at `path` in `document`."""
    rows = []
    for at, item in enumerate(items):
        line = document.lines.get((*path, at), 0)
        try:
            rows.append((line, relationship_of(item)))
        except InputError as error:
            cause = error.cause if line else f"entry {at + 1}: {error.cause}"
            raise error_at(document, (*path, at), cause, error.fix) from None
    return rows


def _listed(document: Document) -> Rows:
    data = document.data
    if isinstance(data, list):
        return relationships_from(data, document, ())
    keys = data.keys() & {"relationships", "tuples"} if isinstance(data, dict) else set()
    if len(keys) == 1 and isinstance(data[key := keys.pop()], list):
        if data.get("continuation_token"):
            cause = "is one page of a longer export: it has a `continuation_token`"
            fix = "export all of it, with `fga tuple read --max-pages 0`"
            raise InputError(cause, fix, file=document.file)
        return relationships_from(data[key], document, (key,))
    fix = "write one list, alone or under `relationships`"
    raise InputError("holds no list of relationships", fix, file=document.file)


def _json_lines(text: str, file: str) -> Rows:
    rows = []
    # Not `splitlines`, which also breaks at characters that JSON allows inside a string.
    for number, line in enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1):
        if line.strip():
            try:
                rows.append((number, relationship_of(parse_json(line.removeprefix("\ufeff")))))
            except InputError as error:
                raise InputError(error.cause, error.fix, file=file, line=number) from None
    return rows
