"""The `*** Begin Patch` format, which Codex applies as a tool and as a shell command."""

import re

from sayso.base.terms import Access

_HEADER = re.compile(r"(?m)^[^\S\n]*+\*\*\* (Add File|Update File|Delete File|Move to): (.*\S)")


def changed_files(patch: str) -> list[tuple[str, Access]]:
    """Versions differ on whether blanks before a path belong to it, so both readings count."""
    return [
        (path, Access.DELETE if action == "Delete File" else Access.WRITE)
        for action, written in _HEADER.findall(patch)
        for path in dict.fromkeys((written, written.lstrip()))
    ]
