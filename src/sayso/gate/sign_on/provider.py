"""What a provider publishes: its endpoints and its keys."""

import threading
import time
from contextlib import suppress
from typing import Any

import httpx
import msgspec
from joserfc.errors import JoseError
from joserfc.jwk import Key, KeySet, import_key
from msgspec import Struct

from sayso.base.errors import InputError, StoreError
from sayso.gate.remote.link import is_loopback, web_address

_KEYS_LAST = 300.0
_LEAST_PAUSE = 2.0  # between fetches, or made-up key ids would flood the provider
_TIMEOUT = 10.0


class Discovery(Struct, frozen=True):
    issuer: str
    jwks_uri: str
    authorization_endpoint: str = ""
    token_endpoint: str = ""


class Provider:
    def __init__(self, issuer: str) -> None:
        _check_address(issuer, "SAYSO_OIDC_ISSUER")
        self._issuer = issuer
        self._lock = threading.Lock()
        self._published: tuple[Discovery, KeySet] | None = None
        self._fetched = self._tried = float("-inf")

    def endpoints(self) -> Discovery:
        return self._current(_KEYS_LAST)[0]

    def keys(self, *, afresh: bool = False) -> KeySet:
        return self._current(0 if afresh else _KEYS_LAST)[1]

    def _current(self, oldest: float) -> tuple[Discovery, KeySet]:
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
                raise StoreError(f"the provider {self._issuer} cannot be reached")
            return self._published

    def _discover(self) -> tuple[Discovery, KeySet]:
        issuer = self._issuer
        document = fetch("GET", f"{issuer.rstrip('/')}/.well-known/openid-configuration")
        try:
            found = msgspec.convert(document, Discovery)
            if found.issuer != issuer:
                raise ValueError(f"it calls itself {found.issuer}")
            for address in filter(None, msgspec.structs.astuple(found)):
                _check_address(address, "each of its endpoints")
            return found, _signing_keys(fetch("GET", found.jwks_uri)["keys"])
        except (InputError, ValueError, KeyError, TypeError) as error:
            raise StoreError(f"the provider {issuer} cannot be used: {error}") from None


def fetch(method: str, address: str, **request: Any) -> Any:
    try:
        reply = httpx.request(method, address, timeout=_TIMEOUT, **request)
        return msgspec.json.decode(reply.content, type=dict)
    except (httpx.HTTPError, httpx.InvalidURL, msgspec.DecodeError) as error:
        raise StoreError(f"the provider gave no usable answer at {address}: {error}") from None


def _signing_keys(published: list[Any]) -> KeySet:
    """A key that cannot be used is passed over, as RFC 7517 asks: the others still can."""
    keys: list[Key] = []
    for each in published:
        with suppress(JoseError, ValueError, LookupError, TypeError, AttributeError):
            if each["kty"] in ("RSA", "EC") and each.get("use", "sig") == "sig":
                key = import_key(each)
                keys.append(key)
    if not keys:
        raise ValueError("it publishes no RSA or ECDSA key for signatures")
    return KeySet(keys)


def _check_address(address: str, what: str) -> None:
    url = web_address(address, what)
    if url.scheme != "https" and not is_loopback(url.hostname or ""):
        raise InputError(f"{what} must be https, since tokens and keys travel there")
