"""Suggests the name that somebody meant to type."""

from collections.abc import Iterable
from typing import Any


def choices(wrong: Any, known: Iterable[str], otherwise: str = "") -> str:
    """A fix for a name that is not among the known ones."""
    names = sorted(known)
    return close_to(wrong, names) or (f"use one of: {', '.join(names)}" if names else otherwise)


def close_to(wrong: Any, known: Iterable[str]) -> str:
    import difflib

    close = difflib.get_close_matches(str(wrong).lower(), list(known), n=1)
    return f"did you mean `{close[0]}`?" if close else ""
