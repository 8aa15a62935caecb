"""`sayso serve`."""

import ipaddress
import os
import re
import socket
from importlib.util import find_spec
from typing import Any
from urllib.parse import urlsplit

import click

from sayso.base.errors import InputError
from sayso.base.warn import warn
from sayso.cli.options import common_options, given
from sayso.cli.output import report
from sayso.gate.home import Home
from sayso.gate.project import Project
from sayso.gate.published import SERVER_RECORD
from sayso.gate.remote.link import is_loopback, origin_of, web_address

_EXTRA = (
    "httptools",
    "httpx",
    "jinja2",
    "joserfc",
    "prometheus_client",
    "starlette",
    "uvicorn",
    "uvloop",
    "webauthn",
)
_FILE = click.Path(exists=True, dir_okay=False)


@click.command(context_settings={"show_default": True})
@click.option("--host", default="127.0.0.1", help="The address to listen on.")
@click.option("--port", default=8600, type=click.IntRange(0, 65535), help="0 takes a free one.")
@click.option(
    "--public-url",
    metavar="URL",
    envvar="SAYSO_PUBLIC_URL",
    help="Where browsers reach it. Default: SAYSO_PUBLIC_URL, else localhost.",
)
@click.option("--allow-host", multiple=True, metavar="NAME", help="Another name that it goes by.")
@click.option("--trust-proxy", multiple=True, metavar="ADDRESS", help="Trust its X-Forwarded-For.")
@click.option("--tls-cert", type=_FILE, help="Serve https with this PEM certificate chain.")
@click.option("--tls-key", type=_FILE, help="Its private key, if that is in another file.")
@click.option(
    "--max-body",
    default=16,
    type=click.IntRange(1, 64),
    metavar="MIB",
    help="The largest API request.",
)
@click.option(
    "--max-open-requests",
    default=100,
    type=click.IntRange(1),
    metavar="N",
    help="How many may wait for an answer, for each user.",
)
@click.option(
    "--rate-limit",
    default=2000,
    type=click.IntRange(1),
    metavar="N",
    help="Requests a second, for each run, key or person.",
)
@click.option("--published", is_flag=True, help="Serve every published project, not a file.")
@common_options
def serve(host: str, port: int, public_url: str | None, **options: Any) -> None:
    """Serve the HTTP API and the web inbox."""
    if not all(map(find_spec, _EXTRA)):
        raise InputError("the server needs more packages", "install Sayso with its `server` extra")
    from sayso.gate.oidc import Oidc
    from sayso.server import app
    from sayso.server.service import Service
    from sayso.server.settings import Settings

    host = host.strip("[]")
    if not (public_url or is_loopback(host)):
        fix = "give --public-url, the address at which people and agents will reach it"
        raise InputError(f"a server on {host} must know its own name", fix)
    transport = _transport(options["tls_cert"], options["tls_key"], options["trust_proxy"])
    if given("server"):
        raise click.UsageError("--server names a server to use; --host and --port place this one")
    project = _project(options["published"])
    name = None if options["published"] else project.name
    with _listen(host, port) as listening:
        port = listening.getsockname()[1]
        scheme = "https" if options["tls_cert"] else "http"
        settings = Settings(
            public_url=origin_of(public_url or f"{scheme}://localhost:{port}"),
            other_hosts=tuple(map(_host_name, options["allow_host"])),
            max_body=options["max_body"] * 2**20,
            most_open_requests=options["max_open_requests"],
            most_per_second=options["rate_limit"],
            webhook_url=os.environ.get("SAYSO_WEBHOOK_URL"),
            webhook_secret=os.environ.get("SAYSO_WEBHOOK_SECRET", ""),
        )
        service = Service(project, settings, Oidc.from_environment(project if name else None))
        application = app.application(service)
        # Also shows that the store takes records, which one that was moved does not.
        if name:
            project.record("policy_loaded", policy=project.policy().digest)
        else:
            project.record("server_started", url=settings.public_url)
            service.load_published()
        _warn_if_no_passkeys(settings.public_url)
        facts = {"url": settings.public_url, "host": host, "port": port, "project": name}
        what = name or "every published project"
        report(facts, f"Serving {what} at {settings.public_url} (on {host}, port {port})")
        app.serve(service, application, listening, **transport)


def _project(published: bool) -> Project:
    if given("project") or (published and given("policy")):
        raise click.UsageError("serve one --policy, or all that is --published")
    if published:
        home = Home.open()
        if not home.published_names():
            warn("no project is published yet; each is served once `sayso policy publish` has run")
        return home.published(SERVER_RECORD)
    project = Project.open(given("policy"))
    if project.name in Home.of(project).published_names():
        warn(f"{project.name} has a published policy, which only `serve --published` goes by")
    return project


def _host_name(text: str) -> str:
    """As `OriginChecks` compares it, which is without a scheme or a port."""
    bare = f"[{text}]" if re.fullmatch(r"[\da-fA-F]*:[\da-fA-F]*:[\da-fA-F:.]*", text) else text
    name = web_address(bare if "://" in bare else f"http://{bare}", "--allow-host").hostname or ""
    if not re.fullmatch(r"[\w.:-]+", name):
        raise InputError(f"`{text}` is not a host name", "give --allow-host once for each name")
    return name


def _warn_if_no_passkeys(origin: str) -> None:
    url = urlsplit(origin)
    name = url.hostname or ""
    secure = url.scheme == "https" or name.rpartition(".")[2] == "localhost"
    if not secure or re.fullmatch(r"[\d.]+|.*:.*", name):
        warn(f"browsers allow no passkey at {origin}: that takes https and a name, or localhost")


def _transport(cert: str | None, key: str | None, proxies: tuple[str, ...]) -> dict[str, Any]:
    import ssl

    if key and not cert:
        raise click.UsageError("--tls-key goes with --tls-cert")
    for proxy in proxies:
        try:
            ipaddress.ip_network(proxy)
        except ValueError:
            fix = "give --trust-proxy once for each, like 10.0.0.7 or 10.0.0.0/24"
            raise InputError(f"`{proxy}` is not an IP address or a network", fix) from None
    try:
        if cert:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(cert, key)
    except ssl.SSLError:
        raise InputError("--tls-cert and --tls-key must be a PEM certificate and its key") from None
    return {
        "ssl_certfile": cert,
        "ssl_keyfile": key,
        # Otherwise anybody could dodge the limit on sign-in attempts by naming another address.
        "proxy_headers": bool(proxies),
        "forwarded_allow_ips": list(proxies),
    }


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        cause = f"cannot listen on {host}, port {port}: {error.strerror}"
        raise InputError(cause, "choose another --host or --port") from None
