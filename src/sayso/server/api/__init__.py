"""The HTTP API. Nothing here answers a request or reads a cookie."""

import re
from collections.abc import Awaitable

from starlette.types import ASGIApp, Receive, Scope, Send

from sayso.server.api import (
    calls,
    exceptions,
    handoffs,
    keys,
    policies,
    records,
    relationships,
    rules,
    runs,
    stops,
)
from sayso.server.api.callers import Callers
from sayso.server.api.endpoint import PROJECT, Endpoint
from sayso.server.api.openapi import document
from sayso.server.api.reported_machine import ReportedMachine
from sayso.server.origin_checks import json_response
from sayso.server.service import Service

OPERATIONS = (
    *calls.OPERATIONS,
    *runs.OPERATIONS,
    *exceptions.OPERATIONS,
    *handoffs.OPERATIONS,
    *relationships.OPERATIONS,
    *records.OPERATIONS,
    *rules.OPERATIONS,
    *keys.OPERATIONS,
    *policies.OPERATIONS,
    *stops.OPERATIONS,
)

_IN_A_PROJECT = re.compile(r"/projects/([^/\0]+)(/v1/.*)")


def in_front_of(others: ASGIApp, service: Service) -> ASGIApp:
    """Its paths are looked up directly, since every tool call pays for each layer on the way."""
    service.judge_rules_on(lambda: ReportedMachine([]))
    callers = Callers(service)
    by_path: dict[str, Endpoint] = {}
    for operation in OPERATIONS:
        endpoint = by_path.setdefault(operation.path, Endpoint(service, callers))
        endpoint.operations[operation.method] = operation
    apps: dict[str, ASGIApp] = {**by_path, "/openapi.json": json_response(document(OPERATIONS))}

    def otherwise(scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        if (named := _IN_A_PROJECT.fullmatch(scope["path"])) and named[2] in by_path:
            return by_path[named[2]]({**scope, PROJECT: named[1]}, receive, send)
        return others(scope, receive, send)

    return lambda scope, receive, send: apps.get(scope["path"], otherwise)(scope, receive, send)
