"""The HTTP API, for applications and runs. Nothing here answers a request or reads a cookie."""

from starlette.types import ASGIApp

from sayso.server.api import calls, exceptions, relationships, runs
from sayso.server.api.callers import Callers
from sayso.server.api.endpoint import Endpoint
from sayso.server.api.openapi import document
from sayso.server.origin_checks import json_response
from sayso.server.service import Service

OPERATIONS = (
    *calls.OPERATIONS,
    *runs.OPERATIONS,
    *exceptions.OPERATIONS,
    *relationships.OPERATIONS,
)


def in_front_of(others: ASGIApp, service: Service) -> ASGIApp:
    """Its paths are looked up directly, since every tool call pays for each layer on the way."""
    callers = Callers(service)
    by_path: dict[str, Endpoint] = {}
    for operation in OPERATIONS:
        endpoint = by_path.setdefault(operation.path, Endpoint(service, callers))
        endpoint.operations[operation.method] = operation
    apps: dict[str, ASGIApp] = {**by_path, "/openapi.json": json_response(document(OPERATIONS))}
    return lambda scope, receive, send: apps.get(scope["path"], others)(scope, receive, send)
