"""Makes, finds, rotates and revokes keys, each with its record."""

import re
import secrets
from typing import get_args

from msgspec.structs import replace

from sayso.approval.requests import Person
from sayso.base.clock import span, timestamp
from sayso.base.errors import InputError, RefusedError
from sayso.gate.admin.actors import Actor, name_of
from sayso.gate.admin.rights import Right, admit_look, require
from sayso.gate.engine.runs import check_name, end_run
from sayso.gate.home import Home
from sayso.gate.project import Project
from sayso.relations.relationship import is_plain_id
from sayso.store.keys import KEY_PREFIX, Key, Keys, Purpose
from sayso.store.runs import token_hash

__all__ = [
    "KEY_PREFIX",
    "PURPOSES",
    "Key",
    "Purpose",
    "find_key",
    "key_anywhere",
    "live_keys",
    "make_key",
    "revoke_key",
    "rotate_key",
    "token_hash",
]

PURPOSES: tuple[Purpose, ...] = get_args(Purpose)
_LONGEST_OVERLAP = 30 * 86400.0


def make_key(
    project: Project,
    name: str,
    person: Person,
    *,
    can: tuple[Purpose, ...] = (),
    sources: tuple[str, ...] = (),
    users: tuple[str, ...] = (),
    agents: tuple[str, ...] = (),
    leaders: bool = False,
    lifetime: float | None = None,
) -> tuple[Key, str]:
    """The key, and its secret."""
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
        can=tuple(dict.fromkeys(can)),
        sources=sources,
    )
    with project.store.write(project.name):
        require(project, person, Right.KEYS, "making a key")
        project.store.timeline.settle(project.name, project.clock())
        _check(key)
        if any(other.name == name for other in keys.live(project.name, now)):
            raise RefusedError(f"there is a key called {name} already; revoke it, or rename this")
        limits = {"can": key.can, "sources": sources, "users": users, "agents": agents}
        project.record(
            "key_created",
            key=name,
            leaders=leaders or None,
            expires=key.expires and timestamp(key.expires),
            by=person.name,
            **{limit: names or None for limit, names in limits.items()},
        )
        return key, keys.add(key)


def find_key(project: Project, secret: str) -> Key | None:
    now = project.store.timeline.now(project.name, project.clock())
    return Keys(project.store.database).find(project.name, secret, now)


def key_anywhere(home: Home, secret: str) -> Key | None:
    keys = Keys(home.store.database)
    key = keys.anywhere(secret, home.now())
    if key and (key.expires or key.retires):  # its project may have reached a later time
        return keys.anywhere(secret, home.store.timeline.now(key.project, home.now()))
    return key


def writer_of(key: Key, source: str | None) -> str:
    """Its name for the record, if it may write that source's relationships, or any at all."""
    if not key.may("relationships"):
        cause = "is limited" if key.limited else "was not made with --can relationships"
        raise RefusedError(f"the key {key.name} {cause}, so it writes no relationships")
    if source is not None and not key.writes(source):
        raise RefusedError(f"the key {key.name} writes only the source {', '.join(key.sources)}")
    return name_of(key)


def live_keys(project: Project, actor: Actor) -> list[Key]:
    admit_look(project, actor, Right.KEYS, "keys")
    return Keys(project.store.database).live(project.name, project.clock())


def rotate_key(project: Project, name: str, actor: Person | Key, overlap: float) -> tuple[Key, str]:
    """A new secret for the same key and its runs. The old one works for `overlap` seconds more.

    A key may rotate itself, but only a person's rotation gives it its whole lifetime again.
    """
    if not 0 <= overlap <= _LONGEST_OVERLAP:
        raise InputError(f"an overlap lasts at most {span(_LONGEST_OVERLAP)}")
    keys, now = Keys(project.store.database), project.clock()
    with project.store.write(project.name):
        project.store.timeline.settle(project.name, project.clock())
        if isinstance(actor, Key) and (actor.project, actor.name) == (project.name, name):
            # Or whoever had stolen the old secret could take the key back.
            if actor.retires is not None or actor not in keys.secrets_of(actor, now):
                raise RefusedError("this secret has been replaced already, so it rotates nothing")
            new = actor
        else:
            require(project, actor, Right.KEYS, "rotating another key")
            old = _named(project, name)
            expires = old.expires and now + old.expires - old.created
            new = replace(old, created=now, expires=expires, retires=None)
        new = replace(new, rotations=new.rotations + 1)
        keys.retire(new, now + overlap, now)
        project.record("key_rotated", key=name, overlap=overlap, by=name_of(actor))
        return new, keys.add(new)


def revoke_key(project: Project, name: str, by: Actor) -> int:
    """Ends the runs that it started, which a thief could otherwise keep. Returns how many."""
    store, keys, now = project.store, Keys(project.store.database), project.clock()
    require(project, by, Right.KEYS, "revoking a key")  # a refusal holds up nobody's calls
    with store.write(project.name):
        require(project, by, Right.KEYS, "revoking a key")
        key = _named(project, name)
        started = (store.runs.by_id(project.name, run) for run in keys.remove(key, now))
        live = [run for run in started if run and not run.ended]
        for run in live:
            end_run(project, run)
        project.record("key_revoked", key=name, by=name_of(by))
    return len(live)


def _named(project: Project, name: str) -> Key:
    """With its newest secret."""
    live = Keys(project.store.database).live(project.name, project.clock())
    if not (found := [key for key in live if key.name == name]):
        raise RefusedError(f"there is no key called {name}; `sayso keys` lists them")
    return max(found, key=lambda key: key.rotations)


def _check(key: Key) -> None:
    if not re.fullmatch(r"\w[\w.@-]{0,63}", key.name):
        raise InputError("a key's name is up to 64 letters, digits, dots and dashes")
    for what, names in (("user", key.users), ("agent", key.agents)):
        for each in names:
            check_name(what, each)
    if not set(key.can) <= set(PURPOSES):
        raise InputError(f"a key can be for {', '.join(PURPOSES)}, and nothing else")
    if not all(map(is_plain_id, key.sources)):
        raise InputError("a source is a plain name, such as `workday`")
    if key.sources and "relationships" not in key.can:
        raise InputError("only a key for relationships has sources", "add --can relationships")
    if key.limited and set(key.can) - {"runs"}:
        fix = "make another key for the rest"
        raise InputError("a key that is limited to users or agents is for runs alone", fix)
    if key.leaders and not key.may("runs"):
        raise InputError("only a key for runs starts leaders", "add --can runs")
