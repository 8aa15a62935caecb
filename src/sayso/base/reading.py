"""Reads the text, YAML and JSON that people and agents hand to Sayso."""

import json
import math
import os
from collections import Counter
from typing import Any

from sayso.base.documents import MAX_DEPTH, Document
from sayso.base.errors import InputError


def read_text(path: str | os.PathLike[str], limit: int) -> str:
    """The text of a UTF-8 file of at most `limit` bytes, without its byte order mark."""
    name = os.fspath(path)
    try:
        with open(name, "rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", file=name) from None
    if len(data) > limit:
        raise InputError(f"is larger than the limit of {limit:,} bytes", file=name)
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError("is not UTF-8 text", "save it as UTF-8", file=name, line=line) from None
    if "\0" in text:
        raise InputError("holds NUL bytes, so is not UTF-8 text", "save it as UTF-8", file=name)
    return text


def parse_json(text: str | bytes, file: str = "") -> Any:
    """Strict JSON: two readers could take a repeated key differently, so it is refused."""
    try:
        if type(text) is str and text.startswith("{"):  # `loads` would build a decoder each time
            return _DECODER.decode(text)
        return json.loads(text, **_STRICT)
    except json.JSONDecodeError as error:
        line = error.lineno if file else 0
        raise InputError(f"not valid JSON: {error.msg}", file=file, line=line) from None
    except ValueError as error:
        raise InputError(f"not valid JSON: {error}", file=file) from None
    except RecursionError:
        raise InputError(f"JSON is nested more than {MAX_DEPTH} deep", file=file) from None


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        counts = Counter(key for key, _ in pairs)
        raise ValueError(
            f"the key {next(key for key in counts if counts[key] > 1)!r} appears twice"
        )
    return found


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text[:40]} is not a finite number")
    return number


_STRICT: dict[str, Any] = {
    "object_pairs_hook": _unique_keys,
    "parse_constant": _finite,
    "parse_float": _finite,
}
_DECODER = json.JSONDecoder(**_STRICT)


def parse_yaml(text: str, file: str = "") -> Document:
    """YAML 1.2, with keys and dates left as text and repeated keys refused."""
    from sayso.base.yaml_reader import YamlReader  # slow to import, and hooks do without it

    return YamlReader(text, file).read()
