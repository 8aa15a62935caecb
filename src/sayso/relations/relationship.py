"""One fact about who stands in what relation to what."""

from typing import Any

from msgspec import Struct


class Relationship(Struct, frozen=True, omit_defaults=True):
    user: str
    relation: str
    object: str
    condition: str | None = None
    context: dict[str, Any] | None = None

    def __str__(self) -> str:
        return f"{self.user} {self.relation} {self.object}"
