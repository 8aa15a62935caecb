"""Who can sign in to the web inbox: invites people, lists them and removes them."""

from collections import Counter

from msgspec import Struct
from msgspec.structs import replace

from sayso.approval.requests import Person
from sayso.base.clock import timestamp
from sayso.base.errors import InputError, RefusedError
from sayso.gate.admin.actors import Actor, NotFoundError, check_manages
from sayso.gate.approvals.quorum import void_yeses
from sayso.gate.engine.runs import check_name
from sayso.gate.home import Home
from sayso.gate.project import Project
from sayso.store.database import SHARED
from sayso.store.people import People, Ticket

_LONGEST_LINK = 7 * 86400
_LONGEST_LABEL = 60


class Credentials(Struct, frozen=True):
    """How many of each a person holds."""

    name: str
    passkeys: int
    sessions: int
    links: int


def inbox_address(project: Project) -> str | None:
    """That of the server that started last."""
    return People(project.store.database).inbox_address()


def make_link(project: Project, person: Person, name: str, lifetime: float) -> tuple[str, float]:
    """The secret with which `name` makes a passkey, and when it expires. It voids any earlier."""
    check_manages(person, "making an enrolment link")
    check_name("user", name)
    if lifetime > _LONGEST_LINK:
        raise InputError("a link works for at most 7d")
    people, now = People(project.store.database), project.clock()
    link = Ticket(name, now + lifetime, {"by": person.name})
    with project.store.write(project.name), project.store.write(SHARED):
        people.revoke("link", name, now)
        project.record("link_made", user=name, by=person.name, expires=timestamp(link.expires))
        return people.issue("link", link, now), link.expires


def passkey_label(typed: str) -> str:
    if len(label := " ".join(typed.split())) > _LONGEST_LABEL:
        raise InputError(f"a passkey's name has at most {_LONGEST_LABEL} characters")
    return label


def name_passkey(project: Project, person: Person, passkey_id: str, label: str) -> None:
    people = People(project.store.database)
    with project.store.write(SHARED):
        passkey = people.passkey(passkey_id)
        if passkey is None or passkey.name != person.name:
            raise NotFoundError("you have no such passkey")
        people.save_passkey(replace(passkey, label=passkey_label(label)))


def known_people(home: Home, actor: Actor) -> list[Credentials]:
    check_manages(actor, "listing people")
    people, now = People(home.store.database), home.now()
    held = people.passkeys(), people.held("session", now), people.held("link", now)
    counts = [Counter(each.name for each in kind) for kind in held]
    names = sorted({name for kind in counts for name in kind})
    return [Credentials(name, *(kind[name] for kind in counts)) for name in names]


def remove_person(project: Project, person: Person, name: str) -> Credentials:
    check_manages(person, "removing a person")
    people, now = People(project.store.database), project.clock()
    with project.store.write():  # their yeses may be to requests of any project
        removed = {
            "passkeys": people.remove_passkeys(name),
            "sessions": people.revoke("session", name, now),
            "links": people.revoke("link", name, now),
        }
        if void_yeses(project, name) or any(removed.values()):
            project.record("person_removed", user=name, by=person.name, **removed)
            return Credentials(name, **removed)
    raise RefusedError(f"there is nobody called {name}; `sayso people` lists them")
