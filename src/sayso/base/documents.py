"""Data that was read from a file, with the lines that errors point at."""

from collections.abc import Sequence
from typing import Any

MAX_DEPTH = 100

KeyPath = tuple[str | int, ...]


class Document:
    """Plain JSON-like data, and the line that each key and list item came from."""

    def __init__(self, data: Any, file: str = "", lines: dict[KeyPath, int] | None = None) -> None:
        self.data = data
        self.file = file
        self.lines = lines or {}

    def line(self, path: Sequence[str | int]) -> int:
        """The line of `path`, or of the nearest thing around it."""
        around = (tuple(path[:length]) for length in range(len(path), -1, -1))
        return next((self.lines[key] for key in around if key in self.lines), 0)

    def place(self, path: Sequence[str | int]) -> tuple[str, int]:
        """The file and the line of `path`."""
        return self.file, self.line(path)
