"""Makes, finds and revokes application keys, each with its record."""

import re
import secrets

from sayso.approval.requests import Person
from sayso.base.clock import timestamp
from sayso.base.errors import InputError, RefusedError
from sayso.gate.admin.actors import Actor, check_manages, name_of
from sayso.gate.engine.runs import check_name, end_run
from sayso.gate.project import Project
from sayso.store.keys import KEY_PREFIX, Key, Keys
from sayso.store.runs import token_hash

__all__ = ["KEY_PREFIX", "Key", "find_key", "live_keys", "make_key", "revoke_key", "token_hash"]


def make_key(
    project: Project,
    name: str,
    person: Person,
    *,
    users: tuple[str, ...] = (),
    agents: tuple[str, ...] = (),
    leaders: bool = False,
    lifetime: float | None = None,
) -> tuple[Key, str]:
    """The key, and its secret."""
    check_manages(person, "making a key")
    if not re.fullmatch(r"\w[\w.@-]{0,63}", name):
        raise InputError("a key's name is up to 64 letters, digits, dots and dashes")
    for what, names in (("user", users), ("agent", agents)):
        for each in names:
            check_name(what, each)
    keys, now = Keys(project.store.database), project.clock()
    key = Key(
        id=f"key-{secrets.token_hex(5)}",
        project=project.name,
        name=name,
        users=users,
        agents=agents,
        leaders=leaders,
        created=now,
        created_by=person.name,
        expires=lifetime and now + lifetime,
    )
    with project.store.write(project.name):
        if any(other.name == name for other in keys.live(project.name, now)):
            raise RefusedError(f"there is a key called {name} already; revoke it, or rename this")
        project.record(
            "key_created",
            key=name,
            users=users or None,
            agents=agents or None,
            leaders=leaders or None,
            expires=key.expires and timestamp(key.expires),
            by=person.name,
        )
        return key, keys.add(key)


def find_key(project: Project, secret: str) -> Key | None:
    return Keys(project.store.database).find(project.name, secret, project.clock())


def live_keys(project: Project, actor: Actor) -> list[Key]:
    check_manages(actor, "listing keys")
    return Keys(project.store.database).live(project.name, project.clock())


def revoke_key(project: Project, name: str, by: Actor) -> int:
    """Ends the runs that it started, which a thief could otherwise keep. Returns how many."""
    check_manages(by, "revoking a key")
    store, keys, now = project.store, Keys(project.store.database), project.clock()
    with store.write(project.name):
        key = next((key for key in keys.live(project.name, now) if key.name == name), None)
        if key is None:
            raise RefusedError(f"there is no key called {name}; `sayso keys` lists them")
        started = (store.runs.by_id(project.name, run) for run in keys.remove(key, now))
        live = [run for run in started if run and not run.ended]
        for run in live:
            end_run(project, run)
        project.record("key_revoked", key=name, by=name_of(by))
    return len(live)
