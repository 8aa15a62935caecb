"""Who asks for a change, and whether they may change what is not their own."""

from typing import NewType

from sayso.approval.requests import Person
from sayso.base.errors import RefusedError
from sayso.store.keys import Key

Account = NewType("Account", str)
"""The account that runs a command. It may be an agent's, so it only reads and takes rights away."""

Actor = Person | Account | Key


class NotFoundError(RefusedError):
    """There is no such thing, or it is somebody else's. The caller cannot tell which."""


def name_of(actor: Actor) -> str:
    """For the record."""
    if isinstance(actor, Key):
        return f"key {actor.name}"
    return actor.name if isinstance(actor, Person) else actor


def manages(actor: Actor) -> bool:
    """Whoever can open the store manages it. Somebody who has only signed in does not."""
    return actor.owns_state if isinstance(actor, Person) else isinstance(actor, str)


def check_manages(actor: Actor, action: str) -> None:
    if not manages(actor):
        raise RefusedError(f"{action} is only for those who run this gate")
