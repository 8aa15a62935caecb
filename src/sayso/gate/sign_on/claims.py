"""What a verified token says: whose it is, and whether it may start a user's run."""

import re
from collections.abc import Mapping
from typing import Any

from sayso.base.errors import RefusedError
from sayso.gate.sign_on.groups import claim_at
from sayso.gate.sign_on.settings import MissingScopeError, OidcSettings
from sayso.relations.relationship import is_plain_id

Claims = Mapping[str, Any]

_GUEST = re.compile("#(EXT)#", re.IGNORECASE)
_GUEST_AS_WRITTEN = "%23ext%23"
_NOT_FOR_ACCESS = ("ID", "Refresh", "Offline", "Logout")  # Keycloak's `typ`


def user_of(claims: Claims, settings: OidcSettings) -> str:
    name = claim_at(claims, settings.user_claim)
    # In a relationship `#` is syntax. A name that already has the stand-in could pass for a guest.
    if isinstance(name, str) and _GUEST_AS_WRITTEN in name.lower():
        raise RefusedError(f"the token's `{settings.user_claim}` claim imitates a guest's name")
    if not (isinstance(name, str) and is_plain_id(user := _GUEST.sub(r"%23\1%23", name))):
        raise RefusedError(f"the token's `{settings.user_claim}` claim does not name a user")
    if settings.user_claim == "email" and claims.get("email_verified") in (False, "false"):
        raise RefusedError("the provider has not verified that email address")
    domains = settings.hosted_domain.lower().replace(",", " ").split()
    if domains and str(claims.get("hd")).lower() not in domains:
        raise RefusedError("the account is not of the domain that SAYSO_OIDC_HOSTED_DOMAIN names")
    return user


def check_access_token(claims: Claims, settings: OidcSettings, audience: str) -> None:
    same_audience = audience == settings.client_id
    if claims.get("typ") == "ID" or (same_audience and claims.keys() & {"nonce", "at_hash"}):
        raise RefusedError("that is an ID token, not an access token")
    if claims.get("typ") in _NOT_FOR_ACCESS or "events" in claims:
        raise RefusedError("that is a refresh or logout token, not an access token")
    if claims.get("cnf") or claims.get("typ") == "DPoP":
        raise RefusedError(
            "the token is bound to a key or a certificate (DPoP or mutual TLS), "
            "so it does not count as a plain bearer token"
        )
    if mark := _mark_of_an_application(claims):
        raise RefusedError(f"that is an application's own token, not a user's ({mark})")


def check_scopes(claims: Claims, settings: OidcSettings) -> None:
    given = _scopes(claims)
    for scope in settings.required_scope.split():
        # Entra is asked for `api://ID/name`, and puts only `name` in the token.
        if scope not in given and not ("tid" in claims and scope.rpartition("/")[2] in given):
            raise MissingScopeError(f"the token lacks the scope `{scope}`")


def _scopes(claims: Claims) -> list[Any]:
    given = claims.get("scope") or claims.get("scp")
    return given.split() if isinstance(given, str) else given if isinstance(given, list) else []


def _mark_of_an_application(claims: Claims) -> str | None:
    """There is no standard one, so this knows each provider's."""

    def text(name: str) -> str:
        return value if isinstance(value := claims.get(name), str) else ""

    subject, clients = text("sub"), map(text, ("client_id", "azp", "cid", "appid"))
    marks = {
        # RFC 9068, Okta, and Google's service accounts
        "its subject is its client": subject and subject in clients,
        # Entra, where `idtyp` is optional
        "its `idtyp` says so": text("idtyp") in ("app", "device"),
        "its subject is its `oid`": subject and subject == text("oid") and not _scopes(claims),
        # Auth0
        "its subject ends in `@clients`": subject.endswith("@clients"),
        "its `gty` says so": text("gty").replace("_", "-") == "client-credentials",
        # Okta
        "it has a `cid` and no `uid`": "cid" in claims and "scp" in claims and "uid" not in claims,
        # Keycloak
        "it has a `clientHost`": "clientHost" in claims,
        "it names a service account": text("preferred_username").startswith("service-account-"),
        # Google
        "it has a service account's address": text("email").endswith(".gserviceaccount.com"),
    }
    return next((mark for mark, found in marks.items() if found), None)
