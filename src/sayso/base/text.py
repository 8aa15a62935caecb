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
    """Keeps both ends, since a command often ends in its gravest part, and counts the rest."""
    if len(text) <= limit:
        return text
    from sayso.base.secrets import secret_around

    # Part of a secret would not be recognised and masked, so a secret on a cut is left out whole.
    head, tail = secret_around(text, limit - limit // 2)[0], len(text) - limit // 2
    tail = secret_around(text, tail)[1]
    return f"{text[:head]} … [{tail - head:,} more characters] … {text[tail:]}"
