"""Reads an exported record back, in flat memory."""

from collections.abc import Iterator

from sayso.audit.chain import Link, canonical
from sayso.base.errors import InputError
from sayso.base.reading import parse_json

_LONGEST_LINE = 128_000_000
_FIX = "give what `sayso audit export` printed, in UTF-8"


def exported_links(path: str) -> Iterator[Link]:
    lines = filter(str.strip, _lines(path))
    first = next(lines, None)
    if first is None:
        return
    # Another encoding, an archive or `audit --json` is a mistake, and no sign of tampering.
    if "\0" in first or first.lstrip().startswith("["):
        raise InputError("is not JSON Lines text", _FIX, file=path)
    yield _link(first)
    yield from map(_link, lines)


def _lines(path: str) -> Iterator[str]:
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            while line := file.readline(_LONGEST_LINE):
                yield line
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", file=path) from None


def _link(line: str) -> Link:
    try:
        fields = parse_json(line)
        claimed = fields.pop("hash")
        return Link(canonical(fields), str(claimed), fields)
    except (InputError, AttributeError, KeyError, TypeError, ValueError):
        return Link(b"", "", None)
