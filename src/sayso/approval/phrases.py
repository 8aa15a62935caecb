"""Confirmation phrases, for the low and medium tiers."""

import hashlib
import hmac
import secrets
import time
from collections.abc import Callable

from sayso.approval.requests import Challenge, Request
from sayso.base.errors import RefusedError
from sayso.base.terms import Tier

PHRASE_LIFETIME = 180.0


def new_phrase(request: Request, now: float, claim_nonce: Callable[[str], bool]) -> str:
    """`claim_nonce` is false for digits that this run has had before."""
    kind = next(each.kind for each in request.exceptions if each.tier is request.tier)
    day = time.strftime("%Y%m%d", time.localtime(now))
    if request.tier is Tier.LOW:
        return f"CONFIRM {kind}-{day}"
    for _ in range(50_000):
        if claim_nonce(nonce := f"{secrets.randbelow(10_000):04}"):
            return f"CONFIRM {kind}-{nonce}-{day}"
    raise RefusedError("this run has used up its confirmation codes; start a new run")


def nonce_of(phrase: str) -> str:
    return phrase.strip().rsplit("-", 2)[1]


def keyed(key: bytes, *words: str) -> str:
    return hmac.new(key, "\0".join(words).encode(errors="replace"), hashlib.sha256).hexdigest()


def challenge_for(key: bytes, request: Request, person: str, phrase: str, now: float) -> Challenge:
    return Challenge(keyed(key, request.id, person, phrase), now + PHRASE_LIFETIME)


def is_right(key: bytes, request: Request, person: str, typed: str, now: float) -> bool:
    shown = request.challenge
    if shown is None or now >= shown.expires:
        return False
    return hmac.compare_digest(shown.digest, keyed(key, request.id, person, typed.strip()))
