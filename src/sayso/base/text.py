"""Makes text that came from an agent safe to show to a person."""

import re
import unicodedata

_UNUSUAL = re.compile(r"[^\x20-\x7e]")
_UNSEEN_CATEGORIES = {"Cc", "Cf", "Cs", "Co", "Cn", "Zl", "Zp", "Zs"}
_BLANK_LETTERS = "\u115f\u1160\u3164\uffa0\u2800\u034f"


def visible(text: str, keep: str = "") -> str:
    """Spells out control characters, bidi marks and invisible ones, other than `keep`."""

    def spell(match: re.Match[str]) -> str:
        character = match[0]
        unseen = unicodedata.category(character) in _UNSEEN_CATEGORIES
        if character in keep or not (unseen or character in _BLANK_LETTERS):
            return character
        return character.encode("unicode_escape").decode("ascii")

    return _UNUSUAL.sub(spell, text)


def shortened(text: str, limit: int) -> str:
    """Never cuts silently: what is left out is counted."""
    if len(text) <= limit:
        return text
    return f"{text[:limit]}… [{len(text) - limit:,} more characters]"
