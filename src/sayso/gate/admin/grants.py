"""Makes, lists and revokes grants."""

import secrets
from collections.abc import Sequence

import msgspec

from sayso.approval.requests import Person
from sayso.base.clock import local_time, span, timestamp
from sayso.base.errors import InputError, RefusedError
from sayso.base.spelling import choices
from sayso.core.grants import Grant
from sayso.gate.admin.actors import Actor, NotFoundError, manages, name_of
from sayso.gate.project import Project
from sayso.policy.compiled import Policy

_LONGEST_TARGET = 2000


def make_grant(
    project: Project,
    person: Person,
    grantee: str,
    kinds: Sequence[str],
    target: str,
    expires: float,
) -> Grant:
    """Anybody may, since a grant covers only what its maker could answer themselves."""
    policy, now = project.policy(), project.clock()
    _check_scope(policy, grantee, kinds, target)
    if expires <= now:
        raise InputError(f"the expiry, {local_time(expires)}, is in the past", "give a later one")
    if expires - now > policy.longest_grant:
        fix = "give an earlier expiry, or raise `grants.max` in the policy"
        raise InputError(f"a grant lasts at most {span(policy.longest_grant)}", fix)
    grant = Grant(
        id=f"grant-{secrets.token_hex(4)}",
        grantee=grantee,
        kinds=tuple(dict.fromkeys(kinds)),
        target=target,
        expires=expires,
        granted_by=person.name,
        granted_at=now,
        channel=person.channel,
    )
    with project.store.write(project.name):
        project.store.timeline.settle(project.name, project.clock())
        project.store.grants.save(project.name, grant)
        _record(project, "grant_created", grant, channel=person.channel)
    return grant


def grants_of(project: Project, actor: Actor) -> list[Grant]:
    """Live and past, oldest first."""
    return [each for each in project.store.grants.all(project.name) if _reaches(actor, each)]


def revoke_grant(project: Project, grant_id: str, by: Actor) -> Grant:
    """It binds at once: each use of an approval made under a grant looks the grant up again."""
    with project.store.write(project.name):
        grant = project.store.grants.get(project.name, grant_id)
        if grant and _reaches(by, grant):
            if not grant.revoked:
                grant = msgspec.structs.replace(grant, revoked=True)
                project.store.grants.save(project.name, grant)
                _record(project, "grant_revoked", grant, by=name_of(by))
            return grant
    raise NotFoundError(f"there is no grant {grant_id} in this project")


def _reaches(actor: Actor, grant: Grant) -> bool:
    return manages(actor) or grant.granted_by == name_of(actor)


def _check_scope(policy: Policy, grantee: str, kinds: Sequence[str], target: str) -> None:
    leaders = [name for name, agent in policy.agents.items() if agent.leader]
    if grantee not in leaders:
        fix = choices(grantee, leaders, "give the agent `leader: true` in the policy")
        raise InputError(f"`{grantee}` is not a leader", fix)
    if not kinds or not target.strip():
        raise InputError("a grant needs a kind of exception and a target")
    if len(target) > _LONGEST_TARGET:
        raise InputError(f"a target has at most {_LONGEST_TARGET:,} characters")
    for name in kinds:
        if (kind := policy.exceptions.get(name)) is None:
            fix = choices(name, policy.exceptions, "declare it under `exceptions`")
            raise InputError(f"the policy has no exception `{name}`", fix)
        if not kind.grantable:
            raise RefusedError(f"no grant covers `{name}`: it is of the high tier, or irreversible")


def _record(project: Project, event: str, grant: Grant, **fields: str) -> None:
    project.record(
        event,
        grant=grant.id,
        grantee=grant.grantee,
        scope=grant.scope,
        kinds=grant.kinds,
        target=grant.target,
        expires=timestamp(grant.expires),
        granted_by=grant.granted_by,
        user=grant.granted_by,
        **fields,
    )
