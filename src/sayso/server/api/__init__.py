"""The HTTP API, for applications and runs. Nothing here answers a request or reads a cookie."""

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from sayso.server.api import calls, exceptions, relationships, runs
from sayso.server.api.callers import Callers
from sayso.server.api.endpoint import Endpoint
from sayso.server.api.openapi import document
from sayso.server.doorway import json_response
from sayso.server.service import Service

OPERATIONS = (
    *calls.OPERATIONS,
    *runs.OPERATIONS,
    *exceptions.OPERATIONS,
    *relationships.OPERATIONS,
)


def routes(service: Service) -> list[Route]:
    callers, described = Callers(service), document(OPERATIONS)

    async def openapi(_: Request) -> Response:
        return json_response(described)

    by_path: dict[str, Endpoint] = {}
    for operation in OPERATIONS:
        endpoint = by_path.setdefault(operation.path, Endpoint(service, callers))
        endpoint.operations[operation.method] = operation
    found = (Route(path, each, methods=each.operations) for path, each in by_path.items())
    return [*found, Route("/openapi.json", openapi)]
