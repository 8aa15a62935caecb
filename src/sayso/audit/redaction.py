"""Keeps secrets, and whatever an operation's `redact` names, out of what is stored."""

import hashlib
import hmac
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import msgspec
from msgspec import Struct

from sayso.base.secrets import PAIRED, holds_secret, is_secret_entry, is_secret_name, mask_secrets
from sayso.policy.patterns import Reach, children

MAX_TEXT = 16_384
MAX_VALUES = 2_000
_MAX_TOTAL_TEXT = 8 * MAX_TEXT
_MOST_HIDDEN = 200
_SMALL = 200
_MOST_NAMES_KEPT = 4096
_NOWHERE = Reach()
_harmless_names: set[str] = set()


class Redactor(Struct, eq=False):
    """For one call. A mask is a keyed hash: equal values can be matched, but not guessed."""

    _key: bytes
    _subjects: Callable[[], Iterable[str]] = tuple
    """They stay in sight, or an agent could hide its target by calling it a password."""
    _named: Reach = _NOWHERE
    complete: bool = True
    """Whether `arguments` kept everything."""
    _hidden: dict[str, str] = {}
    _patterns: tuple[re.Pattern[str], ...] = ()
    _hidden_text_left: int = _MAX_TOTAL_TEXT
    _values_left: int = MAX_VALUES
    _text_left: int = _MAX_TOTAL_TEXT

    def __repr__(self) -> str:
        """A traceback may show it, and its fields hold the key and the secrets."""
        return "Redactor()"

    def fresh(self) -> "Redactor":
        """One that hides the same arguments, with its limits unspent."""
        return Redactor(self._key, self._subjects, self._named)

    def arguments(self, args: Any) -> Any:
        """Call it before `text`, which then also masks the values that this one hid."""
        if self._named is _NOWHERE and _is_plainly_harmless(args):
            return args
        self._learn(args, self._named)
        if self._hidden:
            subjects = [each for each in self._subjects() if 0 < len(each) <= MAX_TEXT]
            self._patterns = _any_of(subjects[:_MOST_HIDDEN]), _any_of(self._hidden)
        return self._clean(args, self._named)

    def text(self, text: str) -> str:
        if self._hidden:
            subjects, hidden = self._patterns
            pieces = subjects.split(text)
            pieces[::2] = [hidden.sub(lambda found: self._hidden[found[0]], p) for p in pieces[::2]]
            text = "".join(pieces)
        return mask_secrets(text, self.mask)

    def evidence(self, value: Any) -> Any:
        """`text`, for every string in nested data."""
        if type(value) is str:
            return self.text(value)
        if type(value) is dict:
            return {key: self.evidence(item) for key, item in value.items()}
        return [self.evidence(item) for item in value] if type(value) in (list, tuple) else value

    def mask(self, value: Any) -> str:
        data = value.encode(errors="replace") if type(value) is str else msgspec.json.encode(value)
        return f"[redacted {hmac.new(self._key, data, hashlib.sha256).hexdigest()[:12]}]"

    def hides(self, name: str) -> bool:
        """Whether the whole of this argument is hidden."""
        return self._named.below(name).covers(None) or is_secret_name(name)

    def _learn(self, value: Any, named: Reach) -> None:
        for key, item in children(value):
            if (below := named.below(key)).covers(item) or is_secret_entry(value, key):
                for text in _texts(item):
                    if len(self._hidden) < _MOST_HIDDEN and len(text) <= self._hidden_text_left:
                        self._hidden_text_left -= len(text)
                        self._hidden[text] = self.mask(text)
            elif type(item) in (dict, list):
                self._learn(item, below)

    def _clean(self, value: Any, named: Reach) -> Any:
        if type(value) is str:
            self._text_left -= min(len(value), MAX_TEXT)
            if len(value) > MAX_TEXT or (self._text_left < 0 and len(value) > 100):
                return self._left_out(value, f"{len(value):,} characters")
            cleaned = self.text(value)
            self.complete &= cleaned == value
            return cleaned
        if type(value) not in (dict, list):
            return value
        self._values_left -= len(value)
        if self._values_left < 0:
            return self._left_out(value, f"{len(value):,} values")
        if type(value) is list:
            return [self._child(value, None, item, named) for item in value]
        return {
            self._clean(key, _NOWHERE): self._child(value, key, item, named)
            for key, item in value.items()
        }

    def _child(self, holder: Any, key: str | None, item: Any, named: Reach) -> Any:
        if (below := named.below(key)).covers(item) or is_secret_entry(holder, key):
            self.complete = False
            return self.mask(item)
        return self._clean(item, below)

    def _left_out(self, value: Any, size: str) -> str:
        self.complete = False
        return self.mask(value).replace("redacted", f"{size},")


def _any_of(texts: Iterable[str]) -> re.Pattern[str]:
    """The longest first. A short one counts only as a whole word."""
    ranked = sorted(set(texts), key=len, reverse=True)
    words = (re.escape(text) if len(text) > 5 else rf"\b{re.escape(text)}\b" for text in ranked)
    return re.compile(f"({'|'.join(words) or '(?!)'})")


def _is_plainly_harmless(args: Any) -> bool:
    """True of most calls, which then need no walk."""
    if type(args) is not dict or len(args) > _SMALL:
        return False
    for name in args:
        if name not in _harmless_names and not _is_harmless_name(name):
            return False
        value = args[name]
        if type(value) is str:
            if len(value) > _SMALL or holds_secret(value):
                return False
        elif type(value) is not int:
            return False
    return True


def _is_harmless_name(name: str) -> bool:
    if len(name) > _SMALL or is_secret_name(name) or name in PAIRED or holds_secret(name):
        return False
    if len(_harmless_names) < _MOST_NAMES_KEPT:
        _harmless_names.add(name)
    return True


def _texts(value: Any) -> Iterator[str]:
    if type(value) in (dict, list):
        for _, item in children(value):
            yield from _texts(item)
    elif type(value) in (str, int, float) and 0 < len(text := str(value)) <= MAX_TEXT:
        yield text
