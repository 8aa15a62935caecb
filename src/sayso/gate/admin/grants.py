"""Makes, lists and revokes grants."""

import re
import secrets
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from sayso.approval.requests import Person
from sayso.base.clock import local_time, span, timestamp
from sayso.base.errors import InputError, RefusedError
from sayso.base.spelling import choices
from sayso.core.grants import Grant
from sayso.gate.admin.actors import Actor, NotFoundError, manages, name_of
from sayso.gate.admin.rights import Right, admit_look, rights_in
from sayso.gate.project import Project
from sayso.policy.compiled import Policy
from sayso.store.records import Filter
from sayso.store.timeline import SMALL_STEP

_LONGEST_TARGET = 2000
_REPEAT_WITHIN = 30.0


class GrantUse(Struct, frozen=True):
    requests: int
    last: str
    """The time of the latest."""


def make_grant(
    project: Project,
    person: Person,
    grantee: str,
    kinds: Sequence[str],
    target: str,
    expires: float,
) -> Grant:
    """Anybody may, since a grant covers only what its maker could answer themselves."""
    if len(patterns := patterns_in(target[:_LONGEST_TARGET])) > 1:
        fix = f"make a grant for each of {' and '.join(patterns)}; write `[,]` for a comma itself"
        raise InputError("a grant's target is one pattern", fix)
    return make_grants(project, person, grantee, kinds, target, expires)[0]


def make_grants(
    project: Project,
    person: Person,
    grantee: str,
    kinds: Sequence[str],
    targets: str,
    expires: float,
) -> list[Grant]:
    """One for each pattern in `targets`. Asking again at once gives the same grants."""
    policy, now = project.policy(), project.clock()
    _check_scope(policy, grantee, kinds, targets)
    if expires <= now:
        raise InputError(f"the expiry, {local_time(expires)}, is in the past", "give a later one")
    if expires - now > policy.longest_grant:
        fix = "give an earlier expiry, or raise `grants.max` in the policy"
        raise InputError(f"a grant lasts at most {span(policy.longest_grant)}", fix)
    wanted = [
        Grant(
            id=f"grant-{secrets.token_hex(4)}",
            grantee=grantee,
            kinds=tuple(dict.fromkeys(kinds)),
            target=pattern,
            expires=expires,
            granted_by=person.name,
            granted_at=now,
            channel=person.channel,
        )
        for pattern in patterns_in(targets)
    ]
    with project.store.write(project.name):
        project.store.timeline.settle(project.name, project.clock())
        return [_saved(project, grant) for grant in wanted]


def patterns_in(targets: str) -> list[str]:
    """Commas part them, except within brackets."""
    found = (each.strip() for each in re.findall(r"(?:\[[^]]*]|[^,])+", targets))
    return list(dict.fromkeys(filter(None, found)))


def grants_of(project: Project, actor: Actor) -> list[Grant]:
    """Live and past, oldest first."""
    return [each for each in project.store.grants.all(project.name) if _reaches(actor, each)]


def every_grant(project: Project, actor: Actor) -> list[Grant]:
    admit_look(project, actor, Right.RULES, "grants")
    return project.store.grants.all(project.name)


def uses_of(project: Project, grants: Sequence[Grant]) -> dict[str, GrantUse]:
    """By the grant's id: the requests that a leader has approved under it."""
    if not grants:
        return {}
    approvals = Filter(
        events=["exception_approved"],
        since=min(each.granted_at for each in grants) - SMALL_STEP,
        until=max(each.expires for each in grants) + SMALL_STEP,
    )
    times: dict[str, dict[str, str]] = {each.id: {} for each in grants}
    for record in project.store.records.scan(project.name, approvals):
        times.get(record.get("grant_ref", ""), {})[record["request"]] = record["ts"]
    return {name: GrantUse(len(used), max(used.values())) for name, used in times.items() if used}


def revoke_grant(project: Project, grant_id: str, by: Actor) -> Grant:
    """It binds at once: each use of an approval made under a grant looks the grant up again.

    Any other live grant that says just the same goes with it, or the right would stay.
    """
    with project.store.write(project.name):
        grant = project.store.grants.get(project.name, grant_id)
        if grant and (_reaches(by, grant) or Right.RULES in rights_in(project, by)):
            twins = _live_twins(project, grant) if grant.live(project.clock()) else [grant]
            for each in twins:
                if not each.revoked:
                    project.store.grants.save(project.name, replace(each, revoked=True))
                    _record(project, "grant_revoked", each, by=name_of(by))
            return replace(grant, revoked=True)
    raise NotFoundError(f"there is no grant {grant_id} in this project")


def _saved(project: Project, grant: Grant) -> Grant:
    for twin in _live_twins(project, grant):
        is_repeat = abs(grant.expires - twin.expires) < _REPEAT_WITHIN
        if is_repeat and twin.channel == grant.channel:
            return twin
    project.store.grants.save(project.name, grant)
    _record(project, "grant_created", grant, channel=grant.channel)
    return grant


def _live_twins(project: Project, grant: Grant) -> list[Grant]:
    def meaning(each: Grant) -> object:
        return each.granted_by, each.grantee, set(each.kinds), each.target

    live = (each for each in project.store.grants.all(project.name) if each.live(project.clock()))
    return [each for each in live if meaning(each) == meaning(grant)]


def _reaches(actor: Actor, grant: Grant) -> bool:
    return manages(actor) or grant.granted_by == name_of(actor)


def _check_scope(policy: Policy, grantee: str, kinds: Sequence[str], target: str) -> None:
    leaders = [name for name, agent in policy.agents.items() if agent.leader]
    if grantee not in leaders:
        fix = choices(grantee, leaders, "give the agent `leader: true` in the policy")
        raise InputError(f"`{grantee}` is not a leader", fix)
    if len(target) > _LONGEST_TARGET:
        raise InputError(f"a target has at most {_LONGEST_TARGET:,} characters")
    if not kinds or not patterns_in(target):
        raise InputError("a grant needs a kind of exception and a target")
    for name in kinds:
        if not policy.known_exception(name).grantable:
            why = "it is of the high tier, or irreversible, or needs several people"
            raise RefusedError(f"no grant covers `{name}`: {why}")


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
