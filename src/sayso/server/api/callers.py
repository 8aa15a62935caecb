"""Tells the kinds of caller apart, and finds each one's project. Each secret shows its kind."""

from enum import Enum

from starlette.concurrency import run_in_threadpool

from sayso.approval.requests import Person
from sayso.base.errors import RefusedError
from sayso.gate.admin.keys import KEY_PREFIX, Key, key_anywhere, token_hash
from sayso.gate.admin.runs import run_anywhere
from sayso.gate.backend import RunHandle
from sayso.gate.engine.remote_calls import UnknownKeyError
from sayso.gate.engine.runs import RUN_PREFIX
from sayso.gate.oidc import Identity
from sayso.server.origin_checks import Problem
from sayso.server.served import Served
from sayso.server.service import Service

_MOST_HELD = 50_000
_NO_RUN = "that token belongs to no run on this server"

Caller = Key | RunHandle | Identity | Person


class Kind(Enum):
    APPLICATION = "an application key"
    RUN = "a run token"
    USER = "a user's access token"
    PERSON = "a person's own access token"


FOR_STAFF = (Kind.APPLICATION, Kind.PERSON)
"""What each may do there is for `gate.admin` to say."""


class Callers:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._held: dict[str, tuple[Served, RunHandle]] = {}

    async def identify(
        self, kinds: tuple[Kind, ...], authorization: str, named: str | None
    ) -> tuple[Served, Caller]:
        """`named` is the project in the address. Only an access token does not tell its own."""
        scheme, _, secret = authorization.partition(" ")
        secret = secret.strip()
        if scheme.lower() != "bearer" or not secret:
            raise Problem(401, f"this takes {_either(kinds)}, as `Authorization: Bearer …`")
        if (kind := _kind_of(secret, kinds)) not in kinds:
            raise Problem(401, f"this takes {_either(kinds)}, and that is not one")
        found: tuple[Served, Caller]
        try:
            if kind is Kind.RUN:
                # Only which run a token names is kept. Whether it is live is read for every call.
                digest = token_hash(secret)
                found = self._held.get(digest) or await run_in_threadpool(self._run, secret, digest)
            elif kind is Kind.APPLICATION:
                found = await run_in_threadpool(self._key, secret)
            else:
                return await self._signed_on(kind, secret, named)
        except RefusedError as error:
            raise Problem(401, str(error)) from None
        if named is not None and named != found[0].project.name:
            raise Problem(401, f"that is not {kind.value} of the project in the address")
        return found

    def _run(self, token: str, digest: str) -> tuple[Served, RunHandle]:
        found = run_anywhere(self._service.home, token)
        if not (found and (served := self._service.served(found[0]))):
            raise RefusedError(_NO_RUN)
        if len(self._held) >= _MOST_HELD:
            self._held.clear()
        return self._held.setdefault(digest, (served, RunHandle(found[1])))

    def _key(self, secret: str) -> tuple[Served, Key]:
        key = key_anywhere(self._service.home, secret)
        if not (key and (served := self._service.served(key.project))):
            raise UnknownKeyError
        return served, key

    async def _signed_on(self, kind: Kind, token: str, named: str | None) -> tuple[Served, Caller]:
        if (oidc := self._service.oidc) is None:
            raise RefusedError("single sign-on is not set up on this server")
        identify = oidc.identify if kind is Kind.USER else oidc.identify_person
        identity = await oidc.aside(identify, token)
        served = await run_in_threadpool(self._named, named)
        if kind is Kind.USER:
            return served, identity
        return served, Person(identity.user, "web", identity.relationships)

    def _named(self, name: str | None) -> Served:
        service = self._service
        # Even if only one is published, or a second would break the clients of the first.
        if name is None and service.home.serves_published:
            fix = "add /projects/NAME to the server's address"
            raise Problem(400, f"an access token does not say which project it is for; {fix}")
        if (served := service.served(name or service.project.name)) is None:
            raise Problem(404, "this server has no such project")
        return served


def key_for(served: Served, secret: str) -> Key:
    if (key := served.calls.key(secret)) is None:
        raise UnknownKeyError
    return key


def account_of(caller: Caller) -> str:
    """Whose rate a request counts toward. A run shares that of the run at the top of its tree."""
    if isinstance(caller, RunHandle):
        return caller.run.top
    if isinstance(caller, Key):
        return caller.id
    return f"user {caller.user}" if isinstance(caller, Identity) else f"person {caller.name}"


def _kind_of(secret: str, kinds: tuple[Kind, ...]) -> Kind:
    if secret.startswith(RUN_PREFIX):
        return Kind.RUN
    if secret.startswith(KEY_PREFIX):
        return Kind.APPLICATION
    return Kind.PERSON if Kind.PERSON in kinds else Kind.USER


def _either(kinds: tuple[Kind, ...]) -> str:
    return " or ".join(kind.value for kind in kinds)
