"""The hash chain: each record names the hash of the one before it."""

import hashlib
import json
import re
from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec import Struct

from sayso.base.errors import InputError
from sayso.base.text import visible

RECORD_VERSION = 1
GENESIS = "0" * 64
PRUNED = "audit_pruned"
_REWRITTEN = "or one before it was rewritten: it is not the checkpoint's"
_UNUSUAL = re.compile(r"[^\x00-\x7e]")  # JSON has the lower control characters escaped already
_BLANK_HASH = hashlib.sha256()  # a copy skips OpenSSL's search for the algorithm

canonical = msgspec.json.Encoder(order="sorted").encode


class Link(Struct, frozen=True):
    """A record as it was found."""

    body: bytes
    hash: str
    fields: dict[str, Any] | None
    """None when it cannot be read, or disagrees with how it is indexed."""


class Checkpoint(Struct, frozen=True):
    seq: int
    hash: str

    def __str__(self) -> str:
        return f"sayso-checkpoint-1:{self.seq}:{self.hash}"

    @classmethod
    def parse(cls, text: str) -> "Checkpoint":
        if not (found := re.search(r"sayso-checkpoint-1:(\d{1,18}):([0-9a-f]{64})", text)):
            fix = "pass what `audit checkpoint` printed, or a file that holds it"
            raise InputError("that is not a checkpoint", fix)
        return cls(int(found[1]), found[2])


class Verification(Struct, frozen=True):
    ok: bool
    records: int
    """How many were sound."""
    seq: int | None = None
    """The first record that is wrong."""
    problem: str = ""
    uncovered: int = 0
    """Records after the checkpoint, which could be cut off unnoticed."""


def digest(body: bytes) -> str:
    hashed = _BLANK_HASH.copy()
    hashed.update(body)
    return hashed.hexdigest()


def export_line(body: str, body_hash: str) -> str:
    """What could act on a terminal, or reorder a line, is escaped. It parses to the same record."""
    if not body.isascii() or "\x7f" in body:
        body = _UNUSUAL.sub(_escaped_if_unseen, body)
    return f'{body[:-1]},"hash":"{body_hash}"}}'


def _escaped_if_unseen(match: re.Match[str]) -> str:
    return match[0] if visible(match[0]) == match[0] else json.dumps(match[0])[1:-1]


def verify(links: Iterable[Link], *checkpoints: Checkpoint) -> Verification:
    promised: dict[int, set[Checkpoint]] = {}
    for point in checkpoints:
        promised.setdefault(point.seq, set()).add(point)
    covered = max(promised, default=0)
    remaining = iter(links)
    last, count = Checkpoint(0, GENESIS), 0
    unexplained_start: Checkpoint | None = None

    def broken(seq: int, problem: str) -> Verification:
        return Verification(False, count, seq, f"record {seq} {problem}")

    for link in remaining:
        expected, fields = last.seq + 1, link.fields
        if fields is None or digest(link.body) != link.hash or type(fields.get("seq")) is not int:
            return broken(expected, "was edited")
        if count == 0 and fields["seq"] > 1:
            # Sound only if a later record says that the chain was pruned exactly here.
            last = unexplained_start = Checkpoint(fields["seq"] - 1, fields.get("prev", ""))
        elif fields["seq"] < expected:
            first = 1 if unexplained_start and fields["seq"] <= unexplained_start.seq else None
            return broken(first or fields["seq"], "is out of order or repeated")
        elif fields["seq"] > expected:
            later = any(each.fields and each.fields.get("seq") == expected for each in remaining)
            return broken(expected, "is out of order" if later else "was dropped")
        elif fields.get("prev") != last.hash:
            return broken(max(last.seq, 1), "was edited: the next record names another hash for it")
        if last.seq in promised and promised[last.seq] != {last}:
            return broken(last.seq, _REWRITTEN)
        last, count = Checkpoint(fields["seq"], link.hash), count + 1
        if fields.get("event") == PRUNED and fields.get("through") == str(unexplained_start):
            unexplained_start = None

    if unexplained_start:
        return broken(1, f"was dropped: the chain starts at {unexplained_start.seq + 1}")
    if covered > last.seq:
        return broken(last.seq + 1, f"was cut off: the checkpoint covers {covered} records")
    if last.seq in promised and promised[last.seq] != {last}:
        return broken(last.seq, _REWRITTEN)
    return Verification(True, count, uncovered=min(count, last.seq - covered))
