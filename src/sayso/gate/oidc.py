"""The company's OpenID Connect provider: who a token stands for, and how a browser gets one."""

from __future__ import annotations

import asyncio
import base64
import hashlib
import os
import re
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar
from urllib.parse import quote_plus, urlencode

import httpx
import msgspec
from joserfc import jwt
from joserfc.errors import InvalidKeyIdError, JoseError
from joserfc.jwk import KeySet
from joserfc.jws import JWSRegistry
from msgspec import Struct

from sayso.base.errors import InputError, RefusedError, StoreError
from sayso.gate.project import Project
from sayso.gate.remote.link import is_loopback, web_address
from sayso.relations.relationship import Relationship, is_plain_id

# Never `none` or an HMAC, whose key would be one that the provider has published.
_ALGORITHMS = [f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)]
_SIGNATURES = JWSRegistry(algorithms=_ALGORITHMS, strict_check_header=False)
_KEYS_LAST = 300.0
_LEAST_PAUSE = 2.0  # between fetches, or made-up key ids would flood the provider
_CLOCK_SKEW = 60
_TIMEOUT = 10.0
_THREADS = 16

T = TypeVar("T")


class OidcSettings(Struct, frozen=True, kw_only=True):
    """Each comes from SAYSO_OIDC_ and its name in capitals."""

    issuer: str
    audience: str = ""
    client_id: str = ""
    client_secret: str = ""
    scopes: str = "openid profile email"
    user_claim: str = "sub"
    groups_claim: str = "groups"
    group_relation: str = "group#member"


class Identity(Struct, frozen=True):
    user: str
    relationships: tuple[Relationship, ...]
    expires: float
    claims: dict[str, Any]


class _Discovery(Struct, frozen=True):
    issuer: str
    jwks_uri: str
    authorization_endpoint: str = ""
    token_endpoint: str = ""


class Oidc:
    """Its methods block. A bad token is a RefusedError, and an absent provider a StoreError."""

    def __init__(self, settings: OidcSettings, project: Project) -> None:
        _check_address(settings.issuer, "SAYSO_OIDC_ISSUER")
        if not (settings.audience or settings.client_id):
            fix = "set SAYSO_OIDC_AUDIENCE for access tokens, or SAYSO_OIDC_CLIENT_ID for sign-in"
            raise InputError("SAYSO_OIDC_ISSUER alone accepts no token", fix)
        if not re.fullmatch(r"[\w-]+#[\w-]+", settings.group_relation):
            raise InputError("SAYSO_OIDC_GROUP_RELATION must look like group#member")
        self.settings = settings
        self._project = project
        self._lock = threading.Lock()
        self._threads = ThreadPoolExecutor(_THREADS, "sayso-oidc")
        self._published: tuple[_Discovery, KeySet] | None = None
        self._fetched = self._tried = float("-inf")

    @classmethod
    def from_environment(cls, project: Project) -> Oidc | None:
        named = {n: os.getenv(f"SAYSO_OIDC_{n.upper()}") for n in OidcSettings.__struct_fields__}
        given = {name: value.strip() for name, value in named.items() if value}
        if given and "issuer" not in given:
            raise InputError("single sign-on is half set up", "set SAYSO_OIDC_ISSUER")
        return cls(OidcSettings(**given), project) if given else None

    async def aside(self, method: Callable[..., T], *arguments: Any) -> T:
        """Runs one of its methods on its own threads, so a silent provider uses up no others."""
        return await asyncio.wrap_future(self._threads.submit(method, *arguments))

    def identify(self, access_token: str) -> Identity:
        settings = self.settings
        if not settings.audience:
            raise RefusedError("no access token is accepted, since SAYSO_OIDC_AUDIENCE is not set")
        claims = self._verified(access_token, settings.audience)
        if settings.audience == settings.client_id and claims.keys() & {"nonce", "at_hash"}:
            raise RefusedError("that is an ID token, not an access token")
        return self._identity(claims)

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
        endpoint = self._provider()[0].authorization_endpoint
        return f"{endpoint}{'&' if '?' in endpoint else '?'}{urlencode(query | extra)}"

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
        reply = _fetch("POST", self._provider()[0].token_endpoint, data=form, auth=auth)
        if not isinstance(token := reply.get("id_token"), str):
            raise RefusedError(f"the provider refused the sign-in: {reply.get('error')}")
        claims = self._verified(token, client)
        if not nonce or claims.get("nonce") != nonce or claims.get("azp", client) != client:
            raise RefusedError("the provider's answer belongs to another sign-in")
        return self._identity(claims)

    def _verified(self, token: str, audience: str) -> dict[str, Any]:
        try:
            try:
                claims = jwt.decode(token, self._provider()[1], registry=_SIGNATURES).claims
            except InvalidKeyIdError:  # the provider may have a new key
                claims = jwt.decode(token, self._provider(0)[1], registry=_SIGNATURES).claims
            jwt.JWTClaimsRegistry(
                leeway=_CLOCK_SKEW,
                iss={"essential": True, "value": self.settings.issuer},
                aud={"essential": True, "value": audience},
                exp={"essential": True},
            ).validate(claims)
        except (JoseError, ValueError, TypeError, AttributeError, RecursionError) as error:
            raise RefusedError(f"the token is not accepted: {error}") from None
        if not claims["exp"] > time.time():
            raise RefusedError("the token is not accepted: it has expired")
        return claims

    def _identity(self, claims: dict[str, Any]) -> Identity:
        settings = self.settings
        user = claims.get(settings.user_claim)
        if not (isinstance(user, str) and is_plain_id(user)):
            raise RefusedError(f"the token's `{settings.user_claim}` claim does not name a user")
        if settings.user_claim == "email" and claims.get("email_verified") in (False, "false"):
            raise RefusedError("the provider has not verified that email address")
        claimed = claims.get(settings.groups_claim, [])
        groups = claimed if isinstance(claimed, list) else [claimed]
        kind, _, relation = settings.group_relation.partition("#")
        rows = (
            Relationship(f"user:{user}", relation, f"{kind}:{group}")
            for group in groups
            if isinstance(group, str) and is_plain_id(group)
        )
        return Identity(user, tuple(filter(self._fits_model, rows)), claims["exp"], claims)

    def _fits_model(self, row: Relationship) -> bool:
        """A policy that has no use for groups still takes a token that lists some."""
        model = self._project.policy().model
        try:
            model.validate(row)
        except InputError:
            return False
        return True

    def _provider(self, oldest: float = _KEYS_LAST) -> tuple[_Discovery, KeySet]:
        """Fetched again when it is older than `oldest`, so that a withdrawn key stops working."""
        # A token with a known key need not wait for a fetch that another token caused.
        if self._published and time.monotonic() - self._fetched <= oldest:
            return self._published
        with self._lock:
            now = time.monotonic()
            if now - self._fetched > oldest and now - self._tried > _LEAST_PAUSE:
                try:
                    self._published, self._fetched = self._discover(), now
                finally:
                    self._tried = time.monotonic()
            if self._published is None or now - self._fetched > _KEYS_LAST:
                raise StoreError(f"the provider {self.settings.issuer} cannot be reached")
            return self._published

    def _discover(self) -> tuple[_Discovery, KeySet]:
        issuer = self.settings.issuer
        document = _fetch("GET", f"{issuer.rstrip('/')}/.well-known/openid-configuration")
        try:
            found = msgspec.convert(document, _Discovery)
            if found.issuer != issuer:
                raise ValueError(f"it calls itself {found.issuer}")
            for address in filter(None, msgspec.structs.astuple(found)):
                _check_address(address, "each of its endpoints")
            return found, KeySet.import_key_set(_fetch("GET", found.jwks_uri))
        except (InputError, JoseError, ValueError, KeyError, TypeError) as error:
            raise StoreError(f"the provider {issuer} cannot be used: {error}") from None


def _check_address(address: str, what: str) -> None:
    url = web_address(address, what)
    if url.scheme != "https" and not is_loopback(url.hostname or ""):
        raise InputError(f"{what} must be https, since tokens and keys travel there")


def _fetch(method: str, address: str, **request: Any) -> Any:
    try:
        reply = httpx.request(method, address, timeout=_TIMEOUT, **request)
        return msgspec.json.decode(reply.content, type=dict)
    except (httpx.HTTPError, httpx.InvalidURL, msgspec.DecodeError) as error:
        raise StoreError(f"the provider gave no usable answer at {address}: {error}") from None
