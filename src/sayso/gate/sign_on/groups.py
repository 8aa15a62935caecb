"""Turns the groups that a token lists into relationships."""

from collections.abc import Mapping
from typing import Any

from sayso.base.errors import RefusedError
from sayso.gate.sign_on.settings import OidcSettings
from sayso.relations.model import Model
from sayso.relations.relationship import Relationship, is_plain_id


def claim_at(claims: Any, name: str) -> Any:
    """`realm_access.roles` is a claim inside another. A name may also have dots of its own."""
    if not isinstance(claims, dict):
        return None
    if name in claims:
        return claims[name]
    dots = (at for at, character in enumerate(name) if character == ".")
    found = (claim_at(claims.get(name[:at]), name[at + 1 :]) for at in dots)
    return next((value for value in found if value is not None), None)


def memberships(
    claims: Mapping[str, Any], user: str, settings: OidcSettings, model: Model | None
) -> tuple[Relationship, ...]:
    """A model that has no use for groups takes any token, whatever it lists."""
    type, _, relation = settings.group_relation.partition("#")
    if model and not model.permits(Relationship(f"user:{user}", relation, f"{type}:any")):
        return ()
    names = dict.fromkeys(filter(is_plain_id, _group_names(claims, settings.groups_claim)))
    return tuple(Relationship(f"user:{user}", relation, f"{type}:{name}") for name in names)


def _group_names(claims: Mapping[str, Any], claim: str) -> list[str]:
    """Groups that cannot be read are never taken for none: one of them may be a ban."""
    claimed = claim_at(claims, claim)
    if _are_left_out(claims, claim, absent=claimed is None):
        raise RefusedError(
            "the provider left this user's groups out of the token, as Entra does past 200 groups. "
            "Fix: have it send only the groups that are assigned to this application"
        )
    listed = [] if claimed is None else claimed if isinstance(claimed, list) else [claimed]
    if not all(type(each) in (str, int) for each in listed):
        raise RefusedError(
            f"the token's `{claim}` claim is not a list of names. Fix: set "
            "SAYSO_OIDC_GROUPS_CLAIM to one that is, such as `realm_access.roles`"
        )
    # Keycloak sends paths. The last name alone would not do: `/sales/admins` is not `admins`.
    return [name for each in map(str, listed) for name in (each, each.removeprefix("/"))]


def _are_left_out(claims: Mapping[str, Any], claim: str, *, absent: bool) -> bool:
    elsewhere = claims.get("_claim_names")
    names = set(elsewhere) if isinstance(elsewhere, dict) else set()
    if claims.get("hasgroups") or "groups:src1" in claims:
        names.add("groups")
    # Entra can send groups as `roles`, and still calls them `groups` when it leaves them out.
    return bool(names & {claim, claim.partition(".")[0]}) or (absent and "groups" in names)
