"""Sorts a program's arguments into subcommands, options and operands, by its catalogue entry."""

from itertools import pairwise

from sayso.shell.catalogue.entry import END, GAP, Choice, Entry, When
from sayso.shell.catalogue.lookup import Catalogue
from sayso.shell.evaluate.values import UNKNOWN

_SWITCHED_ON = (None, "true", "client", "server")


class Arguments:
    def __init__(self, words: list[str], key: str, entry: Entry, catalogue: Catalogue) -> None:
        self.words = words
        self.key = key
        self.entry = entry
        """The entry of the deepest subcommand that has one."""
        self.outer: list[tuple[Entry, int]] = []
        """The entries above it, each with the number of operands that led to it."""
        self.start = 0
        """How many operands led to `entry`."""
        self.all_operands: list[str] = []
        self.positions: list[int] = []
        self.loose: set[int] = set()
        """Operands that follow an unlisted option, and so may really be its value."""
        self.options: list[tuple[str, str | None]] = []
        self.values: list[tuple[str, str]] = []
        """The role and the value of each option that has one."""
        self.unlisted: list[str] = []
        self.perhaps_flags: tuple[int, ...] = ()
        """Positions of options that took another option for their value."""
        self.harmless: set[int] = set()
        """Positions of options before the subcommand that a rule need not spell out."""
        self.dashes: int | None = None
        """How many of `operands` stand before `--`."""
        self.command: list[str] = []
        """What a wrapper runs."""
        self._sort(catalogue)
        self.operands = self.all_operands[self.start :]
        self.names = set(dict(self.options))

    def has(self, options: str) -> bool:
        """Whether one of them is given, in full or abbreviated."""
        wanted = options.split()
        if not self.names.isdisjoint(wanted):
            return True
        if not self.unlisted:
            return False
        return any(self._abbreviates(name, full) for name in self.unlisted for full in wanted)

    def given(self, options: str) -> list[str]:
        wanted = options.split()
        return [value for name, value in self.options if name in wanted and value is not None]

    def with_role(self, role: str) -> list[str]:
        return [value for each, value in self.values if each == role]

    def picked_names(self) -> tuple[str, ...]:
        """The globs that it chooses files by, without those that leave files out."""
        if not self.values:
            return ()
        return tuple(glob for glob in self.with_role("names") if not glob.startswith("!"))

    def matching(self, entry: Entry, start: int) -> list[tuple[When, int]]:
        """The entry's `when` patterns that hold, each with the number of operands it covers."""
        found = []
        is_firm = start < len(self.all_operands) and start not in self.loose
        for rule in entry.when_starting(self.all_operands[start]) if is_firm else entry.when:
            end = self._match(entry, rule.words, start) if rule.words else start
            if end < 0 or not all(map(self._has_option, rule.options)):
                continue
            if not any(map(self._surely_has, rule.without)):
                found.append((rule, end))
        return found

    def _match(self, entry: Entry, places: tuple[Choice, ...], index: int) -> int:
        operands = self.all_operands
        if not places:
            return index
        if index >= len(operands):
            return index if places[0] is END else -1
        if places[0] is GAP:
            ends = (self._match(entry, places[1:], later) for later in range(index, len(operands)))
            return next((end for end in ends if end >= 0), -1)
        word = operands[index]
        fits = places[0].fits(word) or places[0].fits(entry.canonical(word))
        if fits and (end := self._match(entry, places[1:], index + 1)) >= 0:
            return end
        may_skip = index in self.loose and places[0] is not END and index < 40
        return self._match(entry, places, index + 1) if may_skip else -1

    def _has_option(self, choice: Choice) -> bool:
        for name, value in self.options:
            if self.entry.long and choice.fits(f"-{name}"):  # `--all` was sorted as `-all`
                return True
            if choice.fits(name) or (value is not None and choice.fits(f"{name}={value}")):
                return True
        if not self.unlisted:
            return False
        return any(self._abbreviates(name, full) for name in self.unlisted for full in choice.exact)

    def _surely_has(self, choice: Choice) -> bool:
        """For options that make a call milder: given in full, and never switched off."""
        takes = self.entry.takes
        values = [None if name in takes else v for name, v in self.options if choice.fits(name)]
        negated = any(name[:5] == "--no-" and choice.fits(f"--{name[5:]}") for name in self.names)
        return bool(values) and not negated and all(v in _SWITCHED_ON for v in values)

    def without_perhaps_flags(self) -> list[str]:
        words = (w[:-1] if at in self.perhaps_flags else w for at, w in enumerate(self.words))
        return [w for at, w in enumerate(words) if w != "-" or at not in self.perhaps_flags]

    def is_dry_run(self) -> bool:
        choice = self.entry.dry_run
        if choice is None or not self._surely_has(choice):
            return False
        # After an unlisted option it may be that option's value.
        return not any(
            choice.fits(word.partition("=")[0]) and before in self.unlisted
            for before, word in pairwise(self.words)
        ) and not any(word.startswith(UNKNOWN) for word in self.words)

    def _abbreviates(self, name: str, full: str) -> bool:
        return len(name) > 2 and name[1] == "-" and full.startswith(name)

    def _sort(self, catalogue: Catalogue) -> None:
        words, operands = self.words, self.all_operands
        index, after_unlisted, on_path = 0, False, True
        ended = self.entry.written.style == "words"
        while index < len(words):
            word = words[index]
            sign = word[:1]
            if word == "--" and not ended:
                ended, after_unlisted = True, False
                self.dashes = len(operands) - self.start
            elif sign == "+" and self.key == "cargo":  # a toolchain
                self.options.append((word, None))
            elif sign == "-" and len(word) > 1 and not ended:
                count = len(self.unlisted)
                last = self._option(index)
                if not operands and word.partition("=")[0] in self.entry.harmless:
                    self.harmless.update(range(index, last + 1))
                after_unlisted = len(self.unlisted) > count and "=" not in word and last == index
                index = last
            else:
                written = self.entry.written
                key = f"{self.key} {self.entry.canonical(word)}" if on_path else ""
                descends = on_path and " " not in word and catalogue.leads_on(key)
                if written.wraps and not descends and len(operands) - self.start >= written.skip:
                    self.command = words[index:]
                    return
                if after_unlisted:
                    self.loose.add(len(operands))
                operands.append(word)
                self.positions.append(index)
                if descends:
                    self._descend(key, catalogue)
                else:
                    on_path = on_path and after_unlisted
                    ended = ended or written.style == "ordered"
                after_unlisted = False
            index += 1

    def _descend(self, key: str, catalogue: Catalogue) -> None:
        self.key = key
        if entry := catalogue.shipped(key):
            if self.entry.written.style == "global":
                self.options = []
            self.outer.append((self.entry, self.start))
            self.entry, self.start, self.unlisted = entry, len(self.all_operands), []

    def _option(self, index: int) -> int:
        """Takes the option at `index`, and returns the position of its last word."""
        word, entry = self.words[index], self.entry
        takes = entry.takes
        if entry.written.style == "global" and len(self.all_operands) > self.start + len(
            self.loose
        ):
            takes = {}
        if word[1] == "-" or entry.long or word in takes or word in entry.flags:
            name, equals, value = word.partition("=")
            if entry.long and name[1] == "-" and name not in takes and name not in entry.flags:
                name = name[1:]
            return self._long(index, name, value if equals else None, takes)
        for at in range(1, len(word)):
            name = "-" + word[at]
            if name in takes:
                rest = word[at + 1 :]
                return self._take(
                    index, name, rest.removeprefix("=") if rest else None, takes[name]
                )
            if name in entry.joined:
                self.options.append((name, word[at + 1 :] or None))
                break
            self.options.append((name, None))
            if name not in entry.flags and not word[at].isdigit():
                self.unlisted.append(name)
            if word[at] in "/=~":  # an unlisted option's own value, as in `-I/usr/include`
                self.values.append(("path", word[2:].removeprefix("=")))
                break
        return index

    def _long(self, index: int, name: str, value: str | None, takes: dict[str, str]) -> int:
        if name in takes:
            return self._take(index, name, value, takes[name])
        if name not in self.entry.flags:
            self.unlisted.append(name)
            meant = [full for full in takes if self._abbreviates(name, full)]
            # The next word stays an operand as well, in case this is some other option.
            following = self.words[index + 1 : index + 2] if value is None else [value]
            for full, word in ((full, word) for full in meant for word in following):
                self.options.append((full, word))
                self.values.append((takes[full], word))
        self.options.append((name, value))
        if value is not None:
            self.values.append(("path", value))
        if UNKNOWN in name:
            self.unlisted.append(name)
        return index

    def _take(self, index: int, name: str, value: str | None, role: str) -> int:
        if value is None and index + 1 < len(self.words):
            index += 1
            value = self.words[index]
            if value[:1] == "-" and value.partition("=")[0] in self.entry.takes:
                self.perhaps_flags += (index - 1,) if len(name) == 2 and role != "pattern" else ()
        self.options.append((name, value))
        if value is not None:
            self.values.append((role, value))
        return index
