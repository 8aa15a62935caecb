"""What administrators, auditors and keys may do in a project, and the record of their looks."""

from contextlib import suppress
from enum import StrEnum
from typing import Any

from sayso.approval.requests import Person
from sayso.base.errors import EvaluationError, InputError, RefusedError
from sayso.core.access import first_role
from sayso.gate.admin.actors import Actor, manages, name_of
from sayso.gate.engine.people import facts_about
from sayso.gate.home import Home
from sayso.gate.project import Project
from sayso.store.keys import Key

_SAME_LOOK_FOR = 300.0
_MOST_LOOKS_KEPT = 10_000


class Right(StrEnum):
    AUDIT = "audit"
    """Search, verify and export the whole record."""
    REVIEW = "review"
    """List relationships, and who may reach what."""
    RUNS = "runs"
    KEYS = "keys"
    POLICY = "policy"
    RULES = "rules"
    """See and remove everybody's rules and grants."""
    STOP = "stop"
    RESUME = "resume"


_EVERY = frozenset(Right)
_OF_AUDITORS = frozenset({Right.AUDIT, Right.REVIEW})
_OF_KEYS = {"audit": _OF_AUDITORS, "policy": {Right.POLICY}, "stop": {Right.STOP}}


def rights_in(project: Project, actor: Actor) -> frozenset[Right]:
    """By the policy and the relationships as they are now."""
    if manages(actor):
        return _EVERY
    if isinstance(actor, Key):
        purposes = actor.can if actor.project == project.name else ()
        return frozenset(right for each in purposes for right in _OF_KEYS.get(each, ()))
    assert isinstance(actor, Person)
    if _is_among(project, actor, "admins"):
        return _EVERY
    return _OF_AUDITORS if _is_among(project, actor, "auditors") else frozenset()


def require(project: Project, actor: Actor, right: Right, action: str) -> None:
    """Before a change, call it under the project's lock, so that a lost right binds at once."""
    if right in rights_in(project, actor):
        return
    if isinstance(actor, Key):
        purpose = next((name for name, rights in _OF_KEYS.items() if right in rights), None)
        takes = f"a key made with --can {purpose}" if purpose else "an administrator, not a key"
        raise RefusedError(f"{action} takes {takes}")
    who = "auditors and administrators" if right in _OF_AUDITORS else "administrators"
    raise RefusedError(f"{action} is only for the project's {who}")


def note_look(project: Project, actor: Actor, what: str, **query: Any) -> None:
    """Call it before reading. The same look again within minutes is not recorded again.

    Or a follower of the record would feed on its own looks. Whoever can open the store could read
    it unseen in any case, and may be doing so through a role that cannot write.
    """
    if manages(actor):
        return
    asked = {name: value for name, value in query.items() if value not in (None, "", (), [], {})}
    look, now, seen = repr((name_of(actor), what, asked)), project.clock(), project.recent_looks
    if not 0 <= now - seen.get(look, -_SAME_LOOK_FOR) < _SAME_LOOK_FOR:
        project.record("looked", what=what, by=name_of(actor), query=asked or None)
        if len(seen) >= _MOST_LOOKS_KEPT:
            seen.clear()
        seen[look] = now


def admit_look(project: Project, actor: Actor, right: Right, what: str, **query: Any) -> None:
    require(project, actor, right, f"seeing the {what}")
    note_look(project, actor, what, **query)


def projects_with(home: Home, actor: Actor, right: Right) -> list[Project]:
    return [project for project in home.serves() if right in rights_in(project, actor)]


def _is_among(project: Project, person: Person, role: str) -> bool:
    with suppress(InputError, EvaluationError):  # what cannot be worked out gives no right
        policy = project.policy()
        named = getattr(policy, role)
        return first_role([named], *facts_about(project, policy, person)) is not None
    return False
