"""Tells the kinds of caller apart. Each route takes one kind, and each secret shows its kind."""

from enum import Enum

from starlette.concurrency import run_in_threadpool

from sayso.base.errors import RefusedError
from sayso.gate.admin.keys import KEY_PREFIX, Key, token_hash
from sayso.gate.backend import RunHandle
from sayso.gate.engine.remote_calls import UnknownKeyError
from sayso.gate.engine.runs import RUN_PREFIX
from sayso.gate.oidc import Identity
from sayso.server.origin_checks import Problem
from sayso.server.service import Service

_MOST_HELD = 50_000


class Kind(Enum):
    APPLICATION = "an application key"
    RUN = "a run token"
    USER = "a user's access token"


class Callers:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._held: dict[str, RunHandle] = {}

    async def identify(self, kind: Kind, authorization: str) -> Key | RunHandle | Identity:
        scheme, _, secret = authorization.partition(" ")
        secret = secret.strip()
        if scheme.lower() != "bearer" or not secret:
            raise Problem(401, f"this takes {kind.value}, as `Authorization: Bearer …`")
        if _kind_of(secret) is not kind:
            raise Problem(401, f"this takes {kind.value}, and that is not one")
        try:
            if kind is Kind.RUN:
                return await self._run(secret)
            if kind is Kind.APPLICATION:
                return await run_in_threadpool(key_for, self._service, secret)
            if self._service.oidc is None:
                raise RefusedError("single sign-on is not set up on this server")
            return await self._service.oidc.aside(self._service.oidc.identify, secret)
        except RefusedError as error:
            raise Problem(401, str(error)) from None

    async def _run(self, token: str) -> RunHandle:
        """Only which run a token names is kept. Whether it is live is read for every call."""
        digest = token_hash(token)
        if (handle := self._held.get(digest)) is None:
            try:
                found = await run_in_threadpool(self._service.engine.attach, token)
            except RefusedError:
                raise RefusedError("that token belongs to no run on this server") from None
            if len(self._held) >= _MOST_HELD:
                self._held.clear()
            handle = self._held[digest] = RunHandle(found.run)
        return handle


def key_for(service: Service, secret: str) -> Key:
    if (key := service.calls.key(secret)) is None:
        raise UnknownKeyError
    return key


def _kind_of(secret: str) -> Kind:
    if secret.startswith(RUN_PREFIX):
        return Kind.RUN
    return Kind.APPLICATION if secret.startswith(KEY_PREFIX) else Kind.USER
