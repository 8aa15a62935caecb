"""One way in which a person can make an unknown tool or program known, while answering."""

from msgspec import Struct


class MapChoice(Struct, frozen=True):
    name: str
    """The tool or the program, or a glob for the tools of one server."""
    meaning: str
    """A risk, or the name of a server's catalogue."""
    label: str
