"""The remembered rules as they are right now, wherever they are kept."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Protocol

from sayso.approval.rule_entries import Entry, entry_of, format_rules, parse_rules
from sayso.base.clock import timestamp
from sayso.base.errors import InputError, StoreError
from sayso.base.file_watch import Watch
from sayso.base.files import replace_file
from sayso.base.reading import read_text
from sayso.base.warn import warn
from sayso.core.rules import Rule, RuleIndex

RULES_FILE = "approval-rules.json"
MAX_RULES_BYTES = 32_000_000

_Loaded = tuple[Callable[[], bool], str, list[Entry], dict[str, RuleIndex]]


class RuleStorage(Protocol):
    name: str

    def watch(self) -> Callable[[], bool]:
        """Call it just before `read`. What it returns is true until the text changes."""

    def read(self) -> str: ...

    def write(self, text: str) -> None: ...


class RuleFile:
    def __init__(self, home: str) -> None:
        self.name = os.path.join(home, RULES_FILE)

    def watch(self) -> Callable[[], bool]:
        return Watch([self.name]).unchanged

    def read(self) -> str:
        return read_text(self.name, MAX_RULES_BYTES) if os.path.exists(self.name) else ""

    def write(self, text: str) -> None:
        try:
            replace_file(self.name, text, 0o600)
        except OSError as error:
            raise StoreError(f"{self.name} cannot be written: {error.strerror}") from None


class RuleBook:
    def __init__(self, storage: RuleStorage) -> None:
        self.storage = storage
        self._loaded: _Loaded | None = None
        self._latest: dict[str, tuple[list[Rule], RuleIndex]] = {}
        """A project keeps its index while its own rules stay, whatever the others do."""

    def document(self) -> dict[str, Any]:
        """Raises InputError if it does not parse, so that nothing overwrites it."""
        return parse_rules(self.storage.read(), self.storage.name)

    def entries(self) -> list[Entry]:
        return _entries(self.document())

    def save(self, document: dict[str, Any]) -> None:
        """The caller holds the store's write lock from `document` to here."""
        text = format_rules(document)
        # A longer one would not be read, and then no project would have any rule.
        if len(text.encode()) > max(MAX_RULES_BYTES, len(self.storage.read().encode())):
            raise InputError("there is no room for more rules", "remove some that are unused")
        self.storage.write(text)

    def expire(self, project: str, was: float, now: float) -> None:
        """Ends the rules that had expired before the clock was set back from `was`."""
        with suppress(InputError):  # no rule applies while the file is broken
            document, revived = self.document(), False
            for entry in _entries(document):
                expires = entry.rule.expires if entry.rule and entry.applies_in(project) else None
                if expires and now < expires <= was:
                    entry.written["expires"], revived = timestamp(now), True
            if revived:
                self.save(document)

    def index(self, project: str) -> RuleIndex:
        loaded = self._loaded
        if loaded is None or not loaded[0]():
            loaded = self._loaded = self._load()
        *_, entries, indexes = loaded
        if project not in indexes:
            applying = (entry.rule for entry in entries if entry.applies_in(project))
            rules, latest = [*filter(None, applying)], self._latest.get(project)
            if latest is None or latest[0] != rules:
                latest = self._latest[project] = rules, RuleIndex(rules)
            indexes[project] = latest[1]
        return indexes[project]

    def stands(self, project: str, index: RuleIndex) -> bool:
        """Whether `index(project)` gives this very index again.

        After a change it reads the rules anew. Deciding again instead would let one project's
        stream of changes use up the tries of another project's calls.
        """
        return self.index(project) is index

    def _load(self) -> _Loaded:
        unchanged, text = self.storage.watch(), ""
        try:
            text = self.storage.read()
            if self._loaded and self._loaded[1] == text:
                return unchanged, *self._loaded[1:]
            entries = _entries(parse_rules(text, self.storage.name))
        except InputError as error:
            warn(f"no remembered rule applies, because {error}")
            return unchanged, text, [], {}
        for entry in entries:
            if entry.problem:
                warn(f"{self.storage.name}: rule {entry.number} is ignored: {entry.problem}")
        return unchanged, text, entries, {}


def _entries(document: dict[str, Any]) -> list[Entry]:
    return [entry_of(number, written) for number, written in enumerate(document["rules"], 1)]
