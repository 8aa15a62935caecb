"""Health and metrics for the listener. They take no credential, so no label holds a name."""

from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Counter,
    Gauge,
    ProcessCollector,
    generate_latest,
)
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from sayso.core.decision import Decision
from sayso.hosts.mcp.bearers import Bearers
from sayso.hosts.mcp.sessions import Sessions


class Probes:
    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        ProcessCollector(registry=self._registry)
        self._calls = Counter(
            "sayso_mcp_calls", "Decided calls.", ["verdict", "reason"], registry=self._registry
        )

    def count(self, decision: Decision) -> None:
        self._calls.labels(decision.verdict, decision.reason).inc()

    def routes(self, sessions: Sessions, bearers: Bearers) -> list[Route]:
        for name, text, read in (
            ("sayso_mcp_sessions", "Open sessions.", sessions.__len__),
            ("sayso_mcp_requests", "Requests under way.", sessions.under_way),
        ):
            Gauge(name, text, registry=self._registry).set_function(read)

        async def alive(_: Request) -> Response:
            return JSONResponse({"status": "ok"})

        def ready(_: Request) -> Response:
            if bearers.gate_answers():
                return JSONResponse({"status": "ok"})
            return JSONResponse({"status": "the gate cannot decide"}, 503)

        async def metrics(_: Request) -> Response:
            return Response(generate_latest(self._registry), media_type=CONTENT_TYPE_LATEST)

        return [Route("/healthz", alive), Route("/readyz", ready), Route("/metrics", metrics)]
