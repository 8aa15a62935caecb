"""Enrols, uses and removes passkeys. The server verifies their signatures."""

from collections.abc import Callable

from msgspec.structs import replace

from sayso.approval.requests import Person, Request
from sayso.base.errors import RefusedError
from sayso.gate.admin.actors import NotFoundError
from sayso.gate.project import Project
from sayso.store.database import SHARED
from sayso.store.people import Passkey, People

__all__ = [
    "DEAD_LINK",
    "Passkey",
    "enrol_passkey",
    "passkey_link",
    "passkeys_of",
    "remove_passkey",
    "use_passkey",
]

DEAD_LINK = "this link has been used or has expired; ask for a new one"


def passkeys_of(project: Project, name: str) -> list[Passkey]:
    return People(project.store.database).passkeys(name)


def passkey_link(project: Project, request: Request) -> str:
    """The request's page, if somebody who may answer it there has a passkey. Else empty."""
    people = People(project.store.database)
    enrolled = people.passkeys(None if request.approvers else request.user)
    address = people.inbox_address()
    return f"{address}/requests/{request.id}" if address and enrolled else ""


def enrol_passkey(project: Project, link_secret: str, passkey: Passkey) -> None:
    """It takes a link, never a session, so a stolen session cannot add a passkey."""
    people = People(project.store.database)
    with project.store.write(project.name), project.store.write(SHARED):
        if people.passkey(passkey.id):
            raise RefusedError("that passkey is enrolled already")
        link = people.take("link", link_secret, project.clock())
        if link is None or link.name != passkey.name:
            raise RefusedError(DEAD_LINK)
        people.save_passkey(passkey)
        key = {"passkey": passkey.id, "public_key": passkey.public_key}
        project.record("passkey_enrolled", user=link.name, by=link.about["by"], **key)


def use_passkey(project: Project, passkey_id: str, verify: Callable[[Passkey], int]) -> Passkey:
    """`verify` raises, or returns the authenticator's new count of signatures."""
    people = People(project.store.database)
    # One write, so that a passkey removed meanwhile is not saved back.
    with project.store.write(SHARED):
        if (passkey := people.passkey(passkey_id)) is None:
            raise RefusedError("that passkey is not enrolled here")
        people.save_passkey(replace(passkey, sign_count=verify(passkey), last_used=project.clock()))
    return passkey


def remove_passkey(project: Project, person: Person, passkey_id: str, *, keep_one: bool) -> None:
    people, name = People(project.store.database), person.name
    with project.store.write(project.name), project.store.write(SHARED):
        own = [each.id for each in people.passkeys(name)]
        if passkey_id not in own:
            raise NotFoundError("you have no such passkey")
        if keep_one and own == [passkey_id]:
            raise RefusedError("that is your only way to sign in; enrol another passkey first")
        people.remove_passkey(passkey_id)
        # Whoever has the lost device may have signed in with it already.
        people.revoke("session", name, project.clock())
        project.record("passkey_removed", user=name, by=name, passkey=passkey_id)
