"""Health checks and metrics. They take no credential, so they tell nothing about anybody."""

from functools import partial

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from sayso.base.errors import StoreError
from sayso.gate.engine.integrity import confirm_store
from sayso.server.origin_checks import json_response
from sayso.server.service import Service


def routes(service: Service) -> list[Route]:
    return [
        Route("/healthz", _alive),
        Route("/readyz", partial(_ready, service)),
        Route("/metrics", partial(_metrics, service)),
    ]


async def _alive(_: Request) -> Response:
    return json_response({"status": "ok"})


def _ready(service: Service, _: Request) -> Response:
    """A stale policy is still ready, or one bad edit would take every replica down."""
    project, file = service.project, service.policy_file
    policy = {"policy": file and file.current().digest, "policy_stale": service.policy_stale}
    try:
        confirm_store(project)
    except StoreError:
        return json_response({"status": "the store cannot be reached", **policy}, 503)
    return json_response({"status": "ok", **policy})


def _metrics(service: Service, _: Request) -> Response:
    return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_LATEST)
