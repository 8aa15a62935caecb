"""The company's OpenID Connect provider: who a token stands for, and how a browser gets one."""

from __future__ import annotations

import asyncio
import base64
import hashlib
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar
from urllib.parse import quote_plus, urlencode

from joserfc import jwt
from joserfc.errors import InvalidKeyIdError, JoseError
from joserfc.jws import JWSRegistry
from msgspec import Struct

from sayso.base.errors import RefusedError
from sayso.base.text import shortened
from sayso.gate.project import Project
from sayso.gate.sign_on.claims import check_access_token, check_scopes, user_of
from sayso.gate.sign_on.groups import claim_at, memberships
from sayso.gate.sign_on.provider import Provider, fetch
from sayso.gate.sign_on.refusals import RefusalLog
from sayso.gate.sign_on.settings import OidcSettings, settings_from_environment
from sayso.relations.relationship import Relationship

__all__ = ["Identity", "Oidc", "OidcSettings"]

# Never `none` or an HMAC, whose key would be one that the provider has published.
_ALGORITHMS = [f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)]
_SIGNATURES = JWSRegistry(algorithms=_ALGORITHMS, strict_check_header=False)
_CLOCK_SKEW = 60
_FRESH_WITHIN = 30
_FRESH_AT_GOOGLE_WITHIN = 300
_THREADS = 16

T = TypeVar("T")


class Identity(Struct, frozen=True):
    user: str
    relationships: tuple[Relationship, ...]
    expires: float
    claims: dict[str, Any]


class Oidc:
    """Its methods block. A bad token is a RefusedError, and an absent provider a StoreError.

    With a project, a user's groups count only if its model has a use for them.
    """

    def __init__(self, settings: OidcSettings, project: Project | None = None) -> None:
        self._provider = Provider(settings.issuer)
        settings.check()
        self.settings = settings
        self._project = project
        self._refusals = RefusalLog()
        self._threads = ThreadPoolExecutor(_THREADS, "sayso-oidc")

    @classmethod
    def from_environment(cls, project: Project | None = None) -> Oidc | None:
        settings = settings_from_environment()
        return cls(settings, project) if settings else None

    async def aside(self, method: Callable[..., T], *arguments: Any) -> T:
        """Runs one of its methods on its own threads, so a silent provider uses up no others."""
        return await asyncio.wrap_future(self._threads.submit(method, *arguments))

    def identify(self, access_token: str, project: Project | None = None) -> Identity:
        with self._refusals.watching("an access token"):
            if not (audience := self.settings.audience):
                raise RefusedError(
                    "no access token is accepted, since SAYSO_OIDC_AUDIENCE is not set"
                )
            claims = self._verified(access_token, audience)
        with self._refusals.watching(f"an access token of {self._holder(claims)}"):
            check_access_token(claims, self.settings, audience)
            check_scopes(claims, self.settings)
            return self._identity(claims, project or self._project)

    def identify_person(self, access_token: str) -> Identity:
        """For an administrator or an auditor. No token that an agent may hold will do."""
        with self._refusals.watching("a person's token"):
            if not (audience := self.settings.admin_audience):
                raise RefusedError(
                    "no person's token is accepted, since SAYSO_OIDC_ADMIN_AUDIENCE is not set"
                )
            claims = self._verified(access_token, audience)
        with self._refusals.watching(f"a person's token of {self._holder(claims)}"):
            if self.settings.audience in _audiences(claims):
                raise RefusedError("that token also starts runs, so an agent may be holding it")
            check_access_token(claims, self.settings, audience)
            return self._identity(claims, self._project)

    def sign_in_url(
        self, redirect_uri: str, state: str, nonce: str, verifier: str, **extra: str
    ) -> str:
        """`verifier` is the PKCE secret, of 43 to 128 URL-safe characters."""
        challenge = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest())
        query = {
            "response_type": "code",
            "client_id": self.settings.client_id,
            "redirect_uri": redirect_uri,
            "scope": self.settings.scopes,
            "state": state,
            "nonce": nonce,
            "code_challenge": challenge.decode().rstrip("="),
            "code_challenge_method": "S256",
        }
        endpoint = self._provider.endpoints().authorization_endpoint
        return f"{endpoint}{'&' if '?' in endpoint else '?'}{urlencode(query | extra)}"

    def other_account(self) -> dict[str, str]:
        """For `sign_in_url`: the provider is not to go by the session that it has."""
        return {"prompt": "select_account" if self.settings.is_google else "login"}

    def afresh(self) -> dict[str, str]:
        """For `sign_in_url`: the person is to prove who they are. Google can only say when."""
        if self.settings.is_google:
            return self.other_account() | {
                "claims": '{"id_token":{"auth_time":{"essential":true}}}'
            }
        return {"prompt": "login", "max_age": "0"}

    def check_fresh(self, identity: Identity, began: float) -> None:
        """Choosing an account proves nothing, since whoever has the browser can do it."""
        google, proved = self.settings.is_google, identity.claims.get("auth_time")
        within = _FRESH_AT_GOOGLE_WITHIN if google else _FRESH_WITHIN
        if isinstance(proved, int | float) and proved >= began - within:
            return
        cause = "the provider did not have you sign in again, which a passkey needs."
        if google and proved:
            cause += " Sign out of Google, sign in again, and add it within five minutes; or ask"
        else:
            cause += " Ask" if proved else " Its token has no `auth_time`. Ask"
        with self._refusals.watching(f"a new passkey for {identity.user}"):
            raise RefusedError(f"{cause} an administrator for a link from `sayso enrol`")

    def redeem(self, code: str, redirect_uri: str, nonce: str, verifier: str) -> Identity:
        """Exchanges the code that the browser came back with, and checks the ID token."""
        client, secret = self.settings.client_id, self.settings.client_secret
        form = {
            "grant_type": "authorization_code",
            "code": code,
            "redirect_uri": redirect_uri,
            "code_verifier": verifier,
            "client_id": client,
        }
        auth = (quote_plus(client), quote_plus(secret)) if secret else None
        with self._refusals.watching("a sign-in"):
            reply = fetch("POST", self._provider.endpoints().token_endpoint, data=form, auth=auth)
            if not isinstance(token := reply.get("id_token"), str):
                raise RefusedError(f"the provider refused the sign-in: {reply.get('error')}")
            claims = self._verified(token, client)
            if not nonce or claims.get("nonce") != nonce or claims.get("azp", client) != client:
                raise RefusedError("the provider's answer belongs to another sign-in")
        with self._refusals.watching(f"the sign-in of {self._holder(claims)}"):
            return self._identity(claims, self._project)

    def _verified(self, token: str, audience: str) -> dict[str, Any]:
        keys = self._provider.keys
        try:
            try:
                claims = jwt.decode(token, keys(), registry=_SIGNATURES).claims
            except InvalidKeyIdError:  # the provider may have a new key
                claims = jwt.decode(token, keys(afresh=True), registry=_SIGNATURES).claims
            self._check_parties(claims, audience)
            jwt.JWTClaimsRegistry(leeway=_CLOCK_SKEW, exp={"essential": True}).validate(claims)
        except (JoseError, ValueError, TypeError, AttributeError, RecursionError) as error:
            raise RefusedError(f"the token is not accepted: {_cause(error, token)}") from None
        if not claims["exp"] > time.time():
            raise RefusedError("the token is not accepted: it has expired")
        return claims

    def _check_parties(self, claims: dict[str, Any], audience: str) -> None:
        """The provider signed these, so they are safe to quote, and they show what to mend."""
        issuer, meant_for = claims.get("iss"), claims.get("aud")
        if self.settings.is_google and issuer == "accounts.google.com":  # it uses both spellings
            issuer = self.settings.issuer
        if issuer != self.settings.issuer:
            raise RefusedError(
                f"the token is not accepted: its `iss` is {issuer}, not {self.settings.issuer}"
            )
        if audience not in _audiences(claims):
            raise RefusedError(
                f"the token is not accepted: its `aud` is {meant_for}, not {audience}"
            )

    def _identity(self, claims: dict[str, Any], project: Project | None) -> Identity:
        user, model = user_of(claims, self.settings), project.policy().model if project else None
        return Identity(
            user, memberships(claims, user, self.settings, model), claims["exp"], claims
        )

    def _holder(self, claims: dict[str, Any]) -> str:
        return shortened(str(claim_at(claims, self.settings.user_claim) or claims.get("sub")), 100)


def _audiences(claims: dict[str, Any]) -> list[Any]:
    return named if isinstance(named := claims.get("aud"), list) else [named]


def _cause(error: Exception, token: str) -> str:
    """Only its kind. The library's own words can quote the token, which anybody may have made."""
    if isinstance(error, InvalidKeyIdError):
        return "it names a key that the provider does not publish, or that cannot be used"
    if str(token).count(".") != 2:
        return "it is not a signed JWT; opaque and encrypted tokens cannot be checked"
    if not isinstance(error, JoseError):
        return "it is malformed"
    claim = getattr(error, "claim", None)
    return error.error.replace("_", " ") + (f" (`{claim}`)" if claim else "")
