"""Which project a policy file stands for, even while the file does not load."""

import os
import re
from contextlib import suppress
from typing import NamedTuple

import msgspec

from sayso.base.errors import InputError, PolicyError, StoreError
from sayso.base.places import project_of
from sayso.base.reading import parse_yaml, read_text
from sayso.policy.extending import MAX_POLICY_BYTES
from sayso.policy.loading import PolicySource
from sayso.store.database import SHARED
from sayso.store.store import Store

_NAMES = "project-names"
# With its line end, since a file that was cut off in this line holds only part of the name.
_PROJECT_LINE = re.compile(r"""^["']?project["']?[ \t]*:.*\n""", re.MULTILINE)


class Names(NamedTuple):
    current: str
    former: str = ""
    """What the file stood for before that."""
    since: int = 0
    """How long the record of `current` was at the change."""


def project_name(store: Store, file: str, source: PolicySource) -> str:
    """The policy's `project`, else its folder. It raises rather than guess."""
    try:
        name = source.current().project or project_of(os.path.dirname(file))
    except PolicyError:
        # A key must be revocable, and the record readable, while somebody mends the policy.
        name = _stated_name(file) or _names(store, file).current
        if not (name and _has_records(store, name)):
            raise
        return name
    _note_name(store, file, name)
    return name


def displaced_project(store: Store, file: str, name: str) -> str | None:
    """The project that `file` used to stand for, until something more is recorded under `name`.

    A policy that has lost its `project` line still loads, and looks just like another project's.
    """
    names = _names(store, file)
    before, since = (names.former, names.since) if names.current == name else (names.current, 0)
    if before and _has_records(store, before) and store.records.head(name).seq == since:
        return before
    return None


def _note_name(store: Store, file: str, name: str) -> None:
    # Where there is no store yet, a command that only reads must not make one.
    if (last := _names(store, file)).current == name or store.identity() is None:
        return
    former = displaced_project(store, file, last.current) or last.current
    is_restored = name in (former, last.former)
    names = Names(name, "" if is_restored else former, store.records.head(name).seq)
    with suppress(StoreError), store.database.write_unsynced(SHARED):
        store.documents.put(file, _NAMES, msgspec.json.encode(names).decode())


def _names(store: Store, file: str) -> Names:
    kept = store.documents.get(file, _NAMES)
    return msgspec.json.decode(kept, type=Names) if kept else Names("")


def _stated_name(file: str) -> str | None:
    with suppress(InputError):
        if len(lines := _PROJECT_LINE.findall(read_text(file, MAX_POLICY_BYTES))) == 1:
            data = parse_yaml(lines[0]).data
            name = data.get("project") if isinstance(data, dict) else None
            return name if isinstance(name, str) else None
    return None


def _has_records(store: Store, name: str) -> bool:
    return store.records.head(name).seq != 0
