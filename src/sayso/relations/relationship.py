"""One fact about who stands in what relation to what."""

from typing import Any

from msgspec import Struct

MAX_ID_LENGTH = 256


# Caches hold very many, and none is part of a cycle, so the garbage collector can pass them over.
class Relationship(Struct, frozen=True, omit_defaults=True, gc=False):
    user: str
    relation: str
    object: str
    condition: str | None = None
    context: dict[str, Any] | None = None

    @property
    def key(self) -> tuple[str, str, str]:
        """What makes two rows the same one, whatever their conditions."""
        return self.user, self.relation, self.object

    def __str__(self) -> str:
        return f"{self.user} {self.relation} {self.object}"


def is_plain_id(text: str) -> bool:
    """Whether `text` can follow `type:` and name exactly one object.

    A type ends at the first colon, so URNs fit, and so do names with spaces inside. Whatever
    cannot be seen is refused, since it would make two ids look like one.
    """
    return (
        0 < len(text) <= MAX_ID_LENGTH
        and text != "*"
        and "#" not in text
        and text.isprintable()
        and text == text.strip()
    )


def object_type(object: str) -> str | None:
    """The type of `type:id`, or None when it is malformed."""
    type, _, id = object.partition(":")
    return type if type and is_plain_id(id) else None


def user_form(user: str) -> str | None:
    """How a model lists this kind of user (`user`, `user:*`, `team#member`); None if malformed."""
    object, userset, relation = user.partition("#")
    type, _, id = object.partition(":")
    if id == "*" and type and not userset:
        return user
    if not type or not is_plain_id(id) or (userset and not relation):
        return None
    return f"{type}#{relation}" if userset else type
