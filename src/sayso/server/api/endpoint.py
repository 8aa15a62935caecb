"""One route of the API: who may call it, what it takes, and how its errors are told."""

import inspect
import logging
import math
from codecs import BOM_UTF8
from collections.abc import Awaitable, Callable
from typing import Any, Generic, TypeVar, get_type_hints
from urllib.parse import parse_qs

import msgspec
from msgspec import Struct
from starlette.types import Receive, Scope, Send

from sayso.base.errors import InputError, SaysoError, StoreError
from sayso.base.reading import parse_json
from sayso.base.terms import Reason
from sayso.base.warn import warn
from sayso.gate.admin.actors import NotFoundError
from sayso.gate.backend import RunHandle
from sayso.gate.engine.remote_calls import UnknownKeyError
from sayso.gate.engine.runs import StoppedError
from sayso.gate.project import Project
from sayso.gate.remote.wire import KEY_HEADER, Ruling
from sayso.server.api.callers import Callers, Kind, account_of
from sayso.server.api.older_clients import as_understood
from sayso.server.bodies import read_body
from sayso.server.origin_checks import Problem
from sayso.server.served import Served
from sayso.server.service import Service

Caller = TypeVar("Caller", bound=Any)
T = TypeVar("T")

PROJECT = "sayso.project"
"""In the scope of a request whose address names a project."""

_KEY_HEADER = KEY_HEADER.lower().encode()
_SMALL_BODY = 4096


class Asked(Struct, Generic[Caller]):
    service: Service
    served: Served
    caller: Caller
    key: str
    """An application key that came beside a run token. It has not been checked."""
    is_small: bool = True
    """Whether the body is short enough to be worked on by the event loop."""
    traceparent: bytes | None = None

    @property
    def project(self) -> Project:
        return self.served.project

    def aside(self, work: Callable[..., T], *arguments: Any) -> Awaitable[T]:
        """On a thread, taking turns only with this caller's other work."""
        caller = self.caller
        who = caller.run.user if isinstance(caller, RunHandle) else account_of(caller)
        return self.served.workers.run(who, work, *arguments)


class Operation:
    """The handler's annotations give the shapes of its `body` or `query`, and its reply."""

    def __init__(
        self,
        route: str,
        kinds: Kind | tuple[Kind, ...],
        handler: Callable[..., Any],
        reply: object = None,
        *,
        limited: bool = True,
    ) -> None:
        """What takes rights away is not `limited` in its rate."""
        hints = get_type_hints(handler)
        self.method, self.path = route.split(" ")
        self.kinds = kinds if isinstance(kinds, tuple) else (kinds,)
        self.limited = limited
        self.handler = handler
        self.blocks = not inspect.iscoroutinefunction(handler)
        self.body = hints.get("body")
        self.query = hints.get("query")
        self.reply = reply or hints["return"]


class Endpoint:
    def __init__(self, service: Service, callers: Callers) -> None:
        self._service = service
        self._callers = callers
        self.operations: dict[str, Operation] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            body = msgspec.json.encode(await self._reply(scope, receive))
        except Exception as error:
            problem = _told(error)
            self._service.metrics.problems.labels(problem.status).inc()
            return await problem.response()(scope, receive, send)
        headers = [(b"content-length", b"%d" % len(body)), (b"content-type", b"application/json")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        return await send({"type": "http.response.body", "body": body})

    async def _reply(self, scope: Scope, receive: Receive) -> object:
        if (operation := self.operations.get(scope["method"])) is None:
            methods = ", ".join(self.operations)
            raise Problem(405, f"this path takes {methods}", {"Allow": methods})
        headers = dict(scope["headers"])
        authorization = headers.get(b"authorization", b"").decode("latin-1")
        served, caller = await self._callers.identify(
            operation.kinds, authorization, scope.get(PROJECT)
        )
        if operation.limited and (wait := served.rates.wait_for(account_of(caller))):
            again = {"Retry-After": str(math.ceil(wait))}
            raise Problem(429, "this caller has sent too many requests; try again shortly", again)
        key = headers.get(_KEY_HEADER, b"").decode("latin-1")
        asked = Asked(self._service, served, caller, key, True, headers.get(b"traceparent"))
        arguments: list[object] = [asked]
        if operation.body:
            # Read only now, so that a stranger cannot make the server hold a large one.
            content = await read_body(scope, receive, self._service.settings.max_body)
            if len(content) <= _SMALL_BODY:
                arguments.append(_decoded(content, operation.body))
            else:
                asked.is_small = False
                arguments.append(await asked.aside(_decoded, content, operation.body))
        elif operation.query:
            arguments.append(_parameters(scope["query_string"], operation.query))
        if operation.blocks:
            reply = await asked.aside(operation.handler, *arguments)
        else:
            reply = await operation.handler(*arguments)
        return as_understood(reply, headers) if operation.reply is Ruling else reply


def _decoded(content: bytes, shape: Any) -> Any:
    try:
        data = parse_json(content.removeprefix(BOM_UTF8).decode())
        if b"\\u" in content:
            msgspec.json.encode(data)  # fails on half a surrogate pair, which no store can hold
        return msgspec.convert(data, shape)
    except UnicodeError:
        raise InputError("the body is not valid Unicode in UTF-8") from None
    except (msgspec.ValidationError, RecursionError, OverflowError) as error:
        raise InputError(f"the body does not fit: {error}") from None


def _parameters(query: bytes, shape: Any) -> Any:
    lists = {field.name for field in msgspec.structs.fields(shape) if field.default == ()}
    try:
        given = parse_qs(query.decode(), keep_blank_values=True, errors="strict", max_num_fields=99)
        # One that is repeated stays a list, and so is refused where a single value belongs.
        values = {n: v if n in lists or v[1:] else v[0] for n, v in given.items()}
        return msgspec.convert(values, shape, strict=False)
    except (ValueError, msgspec.ValidationError) as error:
        raise InputError(f"the query does not fit: {error}") from None


def _told(error: Exception) -> Problem:
    if isinstance(error, Problem):
        return error
    if isinstance(error, UnknownKeyError):
        return Problem(401, str(error))
    if isinstance(error, StoppedError):
        return Problem(403, str(error), reason=Reason.STOPPED)
    if isinstance(error, NotFoundError):
        return Problem(404, str(error))
    if isinstance(error, StoreError):
        warn(str(error))  # it names paths and hosts, so it is for the operator
        return Problem(503, "the server cannot reach its store or its sign-on provider just now")
    if not isinstance(error, SaysoError):
        logging.getLogger("sayso").error("sayso: a request failed", exc_info=error)
        return Problem(500, "the server failed; its log says why")
    return Problem(400 if isinstance(error, InputError) else 403, str(error))
