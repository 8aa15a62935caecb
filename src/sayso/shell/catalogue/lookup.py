"""What is known about programs: the files under programs/, and a policy's own entries."""

import os
import re
from collections.abc import Mapping, Sequence
from functools import cache
from types import MappingProxyType
from typing import Any

import msgspec

from sayso.base.errors import InputError
from sayso.shell.catalogue.entry import Entry, Written

_FOLDER = os.path.join(os.path.dirname(__file__), "programs")
_HEADER = re.compile(r'\n\["(.+)"\]\n')
_VERSION = re.compile(r"-?\d+(\.\d+)*$|(?<=.)[@=[<>].*$|\.exe$")


class Catalogue:
    def __init__(self, extra: Mapping[str, Any] = MappingProxyType({})) -> None:
        self._taught = {_key(name): _project_entry(name, value) for name, value in extra.items()}
        self._taught_programs = {key[0] for key in self._taught}
        self.teaches = bool(extra)

    def known_name(self, program: str) -> str:
        """The name that it is listed by: `python3.12` is `python`, `vite@5` is `vite`."""
        index = _index()
        program = program.replace(" ", "\\ ")  # a program named `git log` is not git
        if program in index:
            return program
        if program.startswith("create-"):  # what `npm create` starts
            return "create-app"
        # A case-insensitive file system runs `RM` as `rm`.
        spellings = (program.lower(), _VERSION.sub("", program.lower()))
        return next((name for name in spellings if name in index), program)

    def shipped(self, key: str) -> Entry | None:
        """`key` is a program, or a program and subcommand words."""
        return _entry(key) if _index().get(key) else None

    def knows(self, program: str) -> bool:
        return self.known_name(program) in _index() or program in self._taught_programs

    def leads_on(self, key: str) -> bool:
        """Some shipped entry's key is `key`, or starts with its words."""
        return key in _index()

    def taught(self, program: str, operands: Sequence[str]) -> tuple[Entry, int] | None:
        """The policy's entry that fits most closely, and how many operands its key has."""
        if program not in self._taught_programs:
            return None
        for length in range(min(len(operands), 8), -1, -1):
            if entry := self._taught.get((program, *operands[:length])):
                return entry, length
        return None


def shipped_entries() -> dict[str, Entry]:
    return {key: _entry(key) for key, source in _index().items() if source}


@cache
def _index() -> dict[str, str]:
    """Each key's TOML, unparsed, so that one command pays only for the entries that it needs."""
    index: dict[str, str] = {}
    for name in sorted(os.listdir(_FOLDER)):
        with open(os.path.join(_FOLDER, name), encoding="utf-8") as file:
            sections = _HEADER.split(file.read())
        for header, source in zip(sections[1::2], sections[2::2], strict=True):
            for key in header.split(", "):
                index[key] = source
                while key := key.rpartition(" ")[0]:
                    index.setdefault(key, "")
    return index


@cache
def _entry(key: str) -> Entry:
    parent = key.rpartition(" ")[0]
    while parent and not _index()[parent]:
        parent = parent.rpartition(" ")[0]
    written = msgspec.toml.decode(_index()[key], type=Written)
    return Entry(written, _entry(parent) if parent else None)


def _key(name: object) -> tuple[str, ...]:
    if not isinstance(name, str) or not name.split() or re.search(r"[|;&<>*]", name):
        raise InputError(f"{name!r} is not the name of a program", "write it as `mytool: execute`")
    program, *words = name.split()
    return (program.removeprefix("./"), *words)


def _project_entry(name: str, value: Any) -> Entry:
    fix = f"write it as `{name}: execute`, or with `risk` and optional `effects`"
    fields = {"risk": value} if isinstance(value, str) else value
    try:
        written = msgspec.convert(fields, Written)
        entry = Entry(written)
        if "risk" not in fields or entry.traits.risk is None:
            raise ValueError("it has no `risk`")
        if written.handler or written.finds:
            raise ValueError("only shipped entries have a `handler` or `finds`")
    except (ValueError, msgspec.ValidationError) as error:
        raise InputError(f"the program `{name}` cannot be used: {error}", fix) from None
    return entry
