"""`sayso mcp`."""

import os
import re
import signal
import socket
import sys
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec

import click

from sayso.base.clock import seconds
from sayso.base.errors import InputError
from sayso.cli.context import (
    given_context,
    identified_run,
    identity_options,
    open_gate,
    run_token,
)
from sayso.cli.options import common_options, given
from sayso.cli.output import complain
from sayso.cli.person import require_person
from sayso.gate.library.adapters import backend_of
from sayso.gate.library.gate import Gate
from sayso.gate.library.run import Run
from sayso.hosts.mcp.forwarded_user import NamingUser, user_header, user_variable
from sayso.hosts.mcp.process import ServerProcess
from sayso.hosts.mcp.relay import Connect, ConnectFor
from sayso.hosts.mcp.stdio import serve_stdio

_LOOPBACK = ("127.0.0.1", "localhost", "[::1]")
_Server = Callable[[str | None], Connect]
"""Takes the user to tell it of, if any."""


@click.command(context_settings={"allow_interspersed_args": False})
@identity_options
@click.option(
    "--wait",
    metavar="DURATION",
    help="How long a call waits for approval; 0 for never. Default: while an inbox is open.",
)
@click.option("--url", help="A Streamable HTTP server, in place of COMMAND.")
@click.option("--listen", metavar="[HOST:]PORT", help="Serve Streamable HTTP, in place of stdio.")
@click.option("--allow-host", multiple=True, metavar="NAME", help="A name that clients call it by.")
@click.option("--forward-user", is_flag=True, help="Tell the server who the user is.")
@click.argument("command", nargs=-1)
@common_options
def mcp(
    wait: str | None,
    url: str | None,
    listen: str | None,
    allow_host: tuple[str, ...],
    forward_user: bool,
    command: tuple[str, ...],
) -> None:
    """Stand in front of the MCP server COMMAND, and decide each call.

    With --url, SAYSO_MCP_TOKEN is sent to the server as the bearer. With --listen, each client
    sends a run's token, or an OIDC access token that starts a run for --agent.
    """
    if listen:
        _require("mcp", "prometheus_client")
    connect = partial(_connection, server_at(url, command), forward_user)
    gate = open_gate(wait=None if wait is None else _duration(wait))
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(number, _stop)
    if listen:
        _listen(gate, connect, listen, allow_host)
    else:
        with _run(gate) as run:
            serve_stdio(connect(run.user), run)


def server_at(url: str | None, command: tuple[str, ...]) -> _Server:
    if bool(command) == bool(url):
        raise click.UsageError("give the server as `-- COMMAND` or as --url, and only one of them")
    return _http_server(url) if url else partial(_process, command)


def _require(*packages: str) -> None:
    if not all(map(find_spec, packages)):
        raise InputError("MCP over HTTP needs an extra", "in Sayso's clone, pip install '.[mcp]'")


def _stop(*_: object) -> None:
    """Unwinds, so that the server is stopped and the run is ended."""
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(number, signal.SIG_IGN)
    sys.exit(0)


def _duration(text: str) -> float:
    return 0.0 if re.fullmatch(r"0+[smh]?", text) else seconds(text)


def _run(gate: Gate) -> Run:
    if run_token() or not (given("user") and given("agent")):
        return identified_run(gate)
    if backend_of(gate).is_leader(given("agent")):
        require_person("starting a leader")
    return gate.start(given("user"), given("agent"), context=given_context())


def _connection(server: _Server, forward_user: bool, user: str) -> Connect:
    if not forward_user:
        return server(None)
    return lambda receive, lost: NamingUser(server(user)(receive, lost), user)


def _process(command: tuple[str, ...], user: str | None) -> Connect:
    return partial(ServerProcess, command, variables=user_variable(user) if user else {})


def _http_server(url: str) -> _Server:
    _require("mcp")
    from sayso.hosts.mcp.http_upstream import HttpServer, check_url

    check_url(url)
    token = os.environ.get("SAYSO_MCP_TOKEN", "").strip()
    if not re.fullmatch(r"[!-~]*", token):
        raise InputError("SAYSO_MCP_TOKEN must be the token alone, in ASCII and without spaces")
    bearer = {"authorization": f"Bearer {token}"} if token else {}
    return lambda user: partial(HttpServer, url, bearer | (user_header(user) if user else {}))


def _listen(gate: Gate, connect: ConnectFor, address: str, names: tuple[str, ...]) -> None:
    from sayso.hosts.mcp.bearers import Bearers
    from sayso.hosts.mcp.http_checks import PATH
    from sayso.hosts.mcp.http_listener import serve_http

    if given("user") or given("run") or given("context"):
        raise click.UsageError("with --listen, each client's bearer says who it is")
    if (agent := given("agent")) and backend_of(gate).is_leader(agent):
        raise InputError(f"`{agent}` is a leader, and only a person starts a leader's run")
    parts = re.fullmatch(r"(?:(\[[^\]]+\]|[^:]+):)?([0-9]{1,5})", address)
    if parts is None or int(parts[2]) > 65535:
        raise InputError(f"`{address}` is not an address", "write it like 8700 or 0.0.0.0:8700")
    host = parts[1] or _LOOPBACK[0]
    family = socket.AF_INET6 if host.startswith("[") else socket.AF_INET
    with socket.create_server((host.strip("[]"), int(parts[2])), family=family) as listening:
        listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        complain(f"listening on http://{host}:{listening.getsockname()[1]}{PATH}")
        hosts = {name.lower() for name in (host, *_LOOPBACK, *names)}
        bearers = Bearers(gate, agent, os.environ.get("SAYSO_OIDC_ISSUER", "").strip())
        serve_http(connect, bearers, listening, hosts)
