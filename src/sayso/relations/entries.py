"""One relationship as people write it: the names of its fields, and their values."""

import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from sayso.base.errors import InputError
from sayso.base.reading import parse_json
from sayso.base.text import shortened
from sayso.relations.relationship import Relationship

_FIELDS = {
    **{name: name for name in ("user", "relation", "object", "condition", "context")},
    # The columns of OpenFGA's own CSV files.
    **{name: name for name in ("user_type", "user_id", "user_relation")},
    **{name: name for name in ("object_type", "object_id")},
    "condition_name": "condition",
    "condition_context": "context",
}
_NARROWING = re.compile(
    r"co?n?dit|conte?x|expir|until|valid|activ|status|enabled|disabled|delet|remov|revok"
    r"|(?:^|_)(?:start|end)s?(?:_|$)"
)
_RESHAPED_NUMBER = re.compile(r"\d[.,]\d+E\+\d+|\dE\+\d+|\d+\.0+|\d{1,3}(?:,\d{3})+", re.I)


def tidy(text: str) -> str:
    """Composed, since macOS saves Korean and accented names decomposed."""
    text = text.strip()
    return text if text.isascii() else unicodedata.normalize("NFC", text)


@lru_cache(maxsize=256)
def field_named(name: str) -> str | None:
    return _FIELDS.get(_plain(name))


def check_ignorable(name: str) -> None:
    """Passing over `expires` or a misspelt `condition` would grant more than was meant."""
    if _NARROWING.search(_plain(name)):
        raise InputError(
            f"`{shortened(name, 60)}` looks as if it limits a relationship, but is not read",
            "remove it and the rows that no longer hold, or use `condition` and `context`",
        )


def relationship_of(entry: Any) -> Relationship:
    """From a mapping, or from text such as `user:dana head org:eng`."""
    if isinstance(entry, str) and len(words := tidy(entry).split()) == 3:
        return Relationship(words[0], words[1], words[2])
    if not isinstance(entry, dict):
        raise InputError(
            f"`{shortened(str(entry), 60)}` is not a relationship",
            "give its `user`, `relation` and `object`",
        )
    if isinstance(entry.get("key"), dict) and entry.keys() <= {"key", "timestamp"}:
        entry = entry["key"]  # as `fga tuple read` prints it
    fields: dict[str, Any] = {}
    for name, value in entry.items():
        if (field := field_named(name)) is None:
            check_ignorable(name)
        elif fields.setdefault(field, value) != value:
            raise InputError(f"`{field}` is given twice", "keep one of them")
    if isinstance(condition := fields.get("condition"), dict):
        if "name" not in condition or condition.keys() - {"name", "context"} or "context" in fields:
            raise InputError("`condition` is not understood", "give it a `name` and a `context`")
        fields |= {"condition": _text(condition, "name"), "context": condition.get("context")}
    return from_fields(fields)


def from_fields(fields: Mapping[str, Any]) -> Relationship:
    user = _party(fields, "user")
    if fields.get("user_relation") not in (None, ""):
        user += f"#{_text(fields, 'user_relation')}"
    condition = None if fields.get("condition") in (None, "") else _text(fields, "condition")
    context = fields.get("context") or None
    if isinstance(context, str):
        context = parse_json(context)
    if not isinstance(context, dict | None):
        raise InputError("`context` is not a mapping", 'write it like {"limit": 100}')
    return Relationship(
        user, _text(fields, "relation"), _party(fields, "object"), condition, context or None
    )


def _party(fields: Mapping[str, Any], name: str) -> str:
    if name in fields or f"{name}_id" not in fields:
        return _text(fields, name)
    id = _text(fields, f"{name}_id")
    if _RESHAPED_NUMBER.fullmatch(id):
        raise InputError(
            f"`{name}_id` is `{id}`, which looks like a number that a spreadsheet has reformatted",
            f"format the column as text, or write `type:id` in one `{name}` column",
        )
    return f"{_text(fields, f'{name}_type')}:{id}"


def _text(fields: Mapping[str, Any], name: str) -> str:
    value = fields.get(name)
    if isinstance(value, str) and (text := tidy(value)):
        return text
    if value is None or isinstance(value, str):
        raise InputError(f"this row has no `{name}`", "fill it in, or remove the row")
    raise InputError(f"`{name}` is `{shortened(str(value), 60)}`, not text", "put it in quotes")


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip().lower())
