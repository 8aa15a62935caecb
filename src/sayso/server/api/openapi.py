"""The OpenAPI document, made from the same shapes that check each request."""

import inspect
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import msgspec

from sayso.gate.remote.wire import KEY_HEADER, Failure, ToolCall
from sayso.server.api.callers import Kind
from sayso.server.api.endpoint import Operation

_SCHEMES = {
    Kind.APPLICATION: "applicationKey",
    Kind.RUN: "runToken",
    Kind.USER: "accessToken",
    Kind.PERSON: "personToken",
}
_FAILURES = {
    "400": "The body or the query cannot be used.",
    "401": "The bearer is missing, of another kind, unknown or revoked.",
    "403": "The caller may not do this.",
    "404": "There is no such thing in the caller's project.",
    "413": "The body is past the server's limit.",
    "429": "The caller is past its rate limit. `Retry-After` says for how many seconds.",
    "503": "The store or the sign-on provider cannot be reached. Treat it as a denial.",
}
_PROBES = {
    "/healthz": "Whether the process answers.",
    "/readyz": "Whether the store answers (503 if not), and which policy is in force.",
    "/metrics": "Prometheus metrics.",
}


def document(operations: Sequence[Operation]) -> dict[str, Any]:
    used = (shape for each in operations for shape in (each.body, each.reply) if shape)
    shapes = list(dict.fromkeys([Failure, *used]))
    schemas, components = msgspec.json.schema_components(
        shapes, ref_template="#/components/schemas/{name}"
    )
    content = {
        shape: {"content": {"application/json": {"schema": schema}}}
        for shape, schema in zip(shapes, schemas, strict=True)
    }
    paths: dict[str, dict[str, Any]] = {}
    for operation in operations:
        described = _described(operation, content)
        paths.setdefault(operation.path, {})[operation.method.lower()] = described
    for path, text in _PROBES.items():
        paths[path] = {"get": {"summary": text, "responses": {"200": {"description": "Yes."}}}}
    schemes = {
        name: {"type": "http", "scheme": "bearer", "description": f"{kind.value.capitalize()}."}
        for kind, name in _SCHEMES.items()
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "Sayso", "version": version("sayso")},
        "paths": paths,
        "components": {"schemas": components, "securitySchemes": schemes},
    }


def _described(operation: Operation, content: dict[Any, dict[str, Any]]) -> dict[str, Any]:
    summary, _, further = (inspect.getdoc(operation.handler) or "").partition("\n\n")
    failures = {code: {"description": text} | content[Failure] for code, text in _FAILURES.items()}
    described: dict[str, Any] = {
        "operationId": operation.handler.__name__,
        "summary": summary,
        "description": further or summary,
        "security": [{_SCHEMES[kind]: []} for kind in operation.kinds],
        "responses": {"200": {"description": "Done."} | content[operation.reply], **failures},
    }
    if operation.body:
        described["requestBody"] = {"required": True} | content[operation.body]
    if operation.query:
        shape = msgspec.json.schema_components([operation.query])[1][operation.query.__name__]
        described["parameters"] = [
            {"name": name, "in": "query", "required": name in shape["required"], "schema": schema}
            for name, schema in shape["properties"].items()
        ]
    if operation.body is ToolCall:
        header = {"name": KEY_HEADER, "in": "header", "schema": {"type": "string"}}
        described["parameters"] = [header | {"description": "An application key, for evidence."}]
    return described
