"""Undoes what a word processor, a chat or a web page does to text that is pasted from it."""

import re
import unicodedata

from sayso.base.errors import InputError

DASHES = "\u2010\u2011\u2012\u2013\u2014\u2015\u2212"
MOST_ALTERNATIVES = 256
_PLAIN = str.maketrans(
    dict.fromkeys(DASHES, "-")
    | dict.fromkeys("\u2018\u2019\u201a\u201b\u2039\u203a\u2032\u00b4", "'")
    | dict.fromkeys("\u201c\u201d\u201e\u201f\u00ab\u00bb\u2033", '"')
    | dict.fromkeys("\u2217\u204e", "*")
    | dict.fromkeys("\u2044\u2215", "/")
)
_STRAY = frozenset("\u00a0\u200b\ufeff\u2013\u2014\u2018\u201c\u201d")


def as_typed(text: str) -> str:
    """With plain quotes, hyphens and spaces, and without quotes or spaces around the whole."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text.translate(_PLAIN))
        text = "".join(each for each in text if unicodedata.category(each) != "Cf")
    text = text.strip()
    for quote in "\"'`":
        # One alone is what is left where YAML has cut a list at a comma inside curly quotes.
        if quote not in text[1:-1]:
            text = text.strip(quote).strip()
    return text


def alternatives(text: str) -> list[str]:
    """`*.{csv,xlsx}` is `*.csv` and `*.xlsx`, as in a shell."""
    if "}" not in text.partition("{")[2]:
        return [text]
    import bracex

    try:
        spaceless = re.sub(r"\{[^{}]*\}", lambda group: re.sub(r" *, *", ",", group[0]), text)
        return bracex.expand(spaceless, keep_escapes=True, limit=MOST_ALTERNATIVES)
    except (bracex.ExpansionLimitException, RecursionError, OverflowError, MemoryError):
        cause = f"`{text[:80]}` stands for more than {MOST_ALTERNATIVES} patterns"
        raise InputError(cause, "use `*`, `?` or a range such as `[0-9]`") from None


def check_as_typed(text: str) -> None:
    """For a name that is compared exactly, so that no second reading of it is safe."""
    if text != text.strip() or not _STRAY.isdisjoint(text):
        cause = f"{text!a} holds a stray space, a curly quote or a long dash"
        raise InputError(cause, f"write it as `{as_typed(text)}`")
