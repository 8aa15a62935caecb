"""What an HTTP request must pass before its message reaches a relay."""

from collections.abc import Collection, Mapping

from mcp.shared import inbound
from mcp.types.version import MODERN_PROTOCOL_VERSIONS
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request

from sayso.base.errors import RefusedError
from sayso.gate.remote.link import is_loopback
from sayso.gate.sign_on.settings import MissingScopeError
from sayso.hosts.mcp.bearers import Bearers, Caller
from sayso.hosts.mcp.messages import (
    HEADER_MISMATCH,
    INVALID_PARAMS,
    META,
    SESSION,
    Message,
    ProtocolError,
    part,
    stateless_version,
)
from sayso.hosts.mcp.reading import MAX_MESSAGE_SIZE, TOO_LARGE, read_client

PATH = "/mcp"
METADATA_PATH = f"/.well-known/oauth-protected-resource{PATH}"


def check_site(request: Request, hosts: Collection[str]) -> None:
    """A web page can reach a loopback port, by its address or by a name that it rebinds."""
    named = [host.lower() for host in request.headers.getlist("host")]
    if len(named) != 1 or not any(_is_host(named[0], host) for host in hosts):
        raise HTTPException(421, "that is not this proxy's host name; --allow-host adds one")
    own = (f"http://{named[0]}", f"https://{named[0]}")
    if any(origin.lower() not in own for origin in request.headers.getlist("origin")):
        raise HTTPException(403, "requests from other sites are refused")


def _is_host(named: str, host: str) -> bool:
    name, _, port = named.rpartition(":")
    return named == host or (name == host and port.isdigit())


def site_of(request: Request) -> str:
    """As the client sees it, after `check_site`. Off this machine, tokens travel only by TLS."""
    scheme = request.url.scheme if is_loopback(request.url.hostname or "") else "https"
    return f"{scheme}://{request.url.netloc}"


async def identify(request: Request, bearers: Bearers) -> Caller:
    given = request.headers.getlist("authorization")
    scheme, _, bearer = given[0].partition(" ") if len(given) == 1 else ("", "", "")
    hints = [f'resource_metadata="{site_of(request)}{METADATA_PATH}"'] if bearers.issuer else []
    if bearers.scopes:
        hints.insert(0, f'scope="{" ".join(bearers.scopes)}"')
    status, cause = 401, "send `Authorization: Bearer TOKEN`"
    if scheme.lower() == "bearer" and bearer.strip():
        try:
            return await bearers.caller(bearer.strip())
        except MissingScopeError as error:
            status, cause, hints = 403, str(error), ['error="insufficient_scope"', *hints]
        except RefusedError:
            cause, hints = "that token stands for no live run", ['error="invalid_token"', *hints]
    raise HTTPException(status, cause, {"WWW-Authenticate": f"Bearer {', '.join(hints)}".strip()})


async def posted_message(request: Request) -> Message:
    if not request.headers.get("content-type", "").lower().startswith("application/json"):
        raise HTTPException(415, "the body must be application/json")
    length = request.headers.get("content-length", "")
    if length.isdecimal() and int(length) > MAX_MESSAGE_SIZE:
        raise HTTPException(413, TOO_LARGE)
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_MESSAGE_SIZE:
            raise HTTPException(413, TOO_LARGE)
    message = await run_in_threadpool(read_client, bytes(body))
    _check_envelope(request, message)
    _check_routing(request, message)
    return message


def check_mirrored(request: Request, message: Message, schemas: Mapping[str, Message]) -> None:
    """The arguments that a tool wants repeated as `Mcp-Param-*` headers, which route a call too."""
    params = part(message, "params")
    name = params.get("name")
    if message["method"] == "tools/call" and type(name) is str and name in schemas:
        arguments = part(params, "arguments")
        if flaw := inbound.validate_mcp_param_headers(schemas[name], arguments, request.headers):
            raise ProtocolError(HEADER_MISMATCH, f"the {flaw.message}", message["id"])


def _check_envelope(request: Request, message: Message) -> None:
    """A stateless request says in `_meta` what a handshake would have said."""
    if "id" not in message or "method" not in message:
        return
    params = part(message, "params")
    if stateless_version(params) is None and (
        message["method"] == "initialize"
        or SESSION in request.headers
        or request.headers.get(inbound.MCP_PROTOCOL_VERSION_HEADER) not in MODERN_PROTOCOL_VERSIONS
    ):
        return
    for key in (f"{META}protocolVersion", f"{META}clientCapabilities"):
        if part(params, "_meta").get(key) is None:
            raise ProtocolError(INVALID_PARAMS, f"`_meta` needs `{key}`", message["id"])


def _check_routing(request: Request, message: Message) -> None:
    """Whatever stands in front of the proxy may have routed or allowed it by these headers."""
    method, params = message.get("method", ""), part(message, "params")
    version = stateless_version(params)
    due = {
        inbound.MCP_METHOD_HEADER: method,
        inbound.MCP_NAME_HEADER: params.get(inbound.NAME_BEARING_METHODS.get(method, "taskId")),
    }
    if version is not None:
        due[inbound.MCP_PROTOCOL_VERSION_HEADER] = version
    for header, value in due.items():
        given = [inbound.decode_header_value(each) for each in request.headers.getlist(header)]
        nameless = header == inbound.MCP_NAME_HEADER and method not in inbound.NAME_BEARING_METHODS
        required = version is not None and "id" in message and not nameless
        if given != [value] and (given or required):
            cause = f"the header {header} does not match the body"
            raise ProtocolError(HEADER_MISMATCH, cause, message.get("id"))
