"""Removes a rule so that its user can put it back for a few minutes."""

from msgspec import Struct

from sayso.approval.requests import Person
from sayso.gate.admin.actors import NotFoundError
from sayso.gate.admin.rules import add_rules, remove_rule
from sayso.gate.home import Home
from sayso.store.people import People, Ticket

UNDO_LIFETIME = 600


class Removal(Struct, frozen=True):
    match: str
    can_be_undone: bool


def remove_for_now(home: Home, rule_id: str, person: Person) -> str:
    """Returns the secret that stands for this removal."""
    written, now = remove_rule(home, rule_id, person).written, home.now()
    ticket = Ticket(person.name, now + UNDO_LIFETIME, written)
    return People(home.store.database).issue("undo", ticket, now)


def removal_of(home: Home, secret: str, person: Person) -> Removal | None:
    if (ticket := _ticket(home, secret, person)) is None:
        return None
    # Putting it back is adding a rule, which a person may do only for themselves.
    is_own = ticket.about.get("user") == person.name and not ticket.about.get("all_projects")
    return Removal(ticket.about["match"], is_own)


def undo_removal(home: Home, secret: str, person: Person) -> None:
    if (ticket := _ticket(home, secret, person)) is None:
        raise NotFoundError("that removal can no longer be undone")
    add_rules(home.named(ticket.about["project"]), [ticket.about], person, "a removal undone")
    People(home.store.database).take("undo", secret, home.now())


def _ticket(home: Home, secret: str, person: Person) -> Ticket | None:
    ticket = People(home.store.database).find("undo", secret, home.now())
    return ticket if ticket and ticket.name == person.name else None
