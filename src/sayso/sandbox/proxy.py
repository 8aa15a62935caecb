"""How an `online` command reaches the network: an HTTP proxy that leads anywhere but this machine.

All of a run's commands share one loopback, so that each reaches the others' servers. The password
in its proxy variables is what sets an `online` command apart.
"""

import base64
import ipaddress
import secrets
import socket
from urllib.parse import SplitResult, unquote, urlsplit

from sayso.sandbox.relay import join, serve

_MOST_HEAD_BYTES = 65536
_PATIENCE = 30
_OWN_HEADERS = (b"proxy-", b"connection:")
_CLOUD_METADATA = ("fd00:ec2::254", "100.100.100.200", "168.63.129.16")  # beside link-local ones


class Proxy:
    def __init__(self, listener: socket.socket) -> None:
        self._port = listener.getsockname()[1]
        self._onward: dict[bytes, dict[str, str]] = {}
        """For each password, the proxy settings that the command had outside."""
        serve(listener, self._handle)

    def admit(self, environ: dict[str, str]) -> dict[str, str]:
        """The variables that lead a command here."""
        login = f"sayso:{secrets.token_hex(16)}"
        self._onward[base64.b64encode(login.encode())] = {
            name.lower().removesuffix("_proxy"): value
            for name, value in sorted(environ.items())
            if name.lower().endswith("_proxy") and value
        }
        url = f"http://{login}@127.0.0.1:{self._port}"
        names = {"http_proxy": url, "https_proxy": url, "no_proxy": "localhost,127.0.0.1,::1"}
        others = {"NODE_USE_ENV_PROXY": "1", "YARN_HTTP_PROXY": url, "YARN_HTTPS_PROXY": url}
        return names | {name.upper(): value for name, value in names.items()} | others

    def _handle(self, client: socket.socket) -> None:
        head, body = _read_head(client)
        first, *headers = head.split(b"\r\n")
        given = [h.split()[-1] for h in headers if h.lower().startswith(b"proxy-authorization:")]
        if not given or (onward := self._onward.get(given[0])) is None:
            challenge = 'Proxy-Authenticate: Basic realm="sayso"\r\n'
            return _refuse(client, "407 Only an online command may use Sayso's proxy", challenge)
        method, target, version = first.decode("latin-1").split()
        tunnel = method == "CONNECT"
        url = urlsplit(f"https://{target}" if tunnel else target)
        upstream = _upstream(url, onward)
        try:
            server = _connect(url, upstream)
        except PermissionError:
            return _refuse(client, "403 Sayso's sandbox does not lead to this machine")
        except OSError as error:
            return _refuse(client, f"502 Cannot connect ({type(error).__name__})")
        with server:
            if tunnel and not upstream:
                client.sendall(b"HTTP/1.1 200 Connected\r\n\r\n")
            else:
                path = target if upstream else url._replace(scheme="", netloc="").geturl() or "/"
                lines = [f"{method} {path} {version}".encode("latin-1"), *_login(upstream)]
                lines += (each for each in headers if not each.lower().startswith(_OWN_HEADERS))
                # The next request on this connection could be meant for another host.
                lines += [] if tunnel else [b"Connection: close"]
                server.sendall(b"\r\n".join([*lines, b"", b""]))
            server.sendall(body)
            return join(client, server)


def is_this_machine(address: str) -> bool:
    """Also a cloud's metadata service, which hands out the machine's credentials."""
    parsed = ipaddress.ip_address(address)
    parsed = getattr(parsed, "ipv4_mapped", None) or parsed
    if parsed.is_loopback or parsed.is_link_local or parsed.is_unspecified:
        return True
    if str(parsed) in _CLOUD_METADATA:
        return True
    family = socket.AF_INET if parsed.version == 4 else socket.AF_INET6
    try:
        with socket.socket(family) as probe:
            probe.bind((str(parsed), 0))  # which works only for an address of its own
    except OSError:
        return False
    return True


def _connect(url: SplitResult, upstream: SplitResult | None) -> socket.socket:
    port = url.port or (443 if url.scheme == "https" else 80)
    try:
        found = socket.getaddrinfo(url.hostname, port, type=socket.SOCK_STREAM)
    except socket.gaierror:
        if not upstream:  # behind a company's proxy, only the proxy may know the name
            raise
        found = []
    addresses = [str(each[4][0]) for each in found]
    if any(map(is_this_machine, addresses)):
        raise PermissionError
    if upstream:
        return socket.create_connection((upstream.hostname, upstream.port or 80), _PATIENCE)
    for address in addresses[:-1]:  # by address, or the name could change its meaning meanwhile
        try:
            return socket.create_connection((address, port), _PATIENCE / 10)
        except OSError:
            continue
    return socket.create_connection((addresses[-1], port), _PATIENCE)


def _upstream(url: SplitResult, onward: dict[str, str]) -> SplitResult | None:
    if not (proxy := onward.get(url.scheme)):
        return None
    import urllib.request

    if urllib.request.proxy_bypass_environment(url.netloc, onward):  # type: ignore[attr-defined]
        return None
    return urlsplit(proxy if "://" in proxy else f"http://{proxy}")


def _login(upstream: SplitResult | None) -> list[bytes]:
    if not (upstream and upstream.username):
        return []
    login = unquote(f"{upstream.username}:{upstream.password or ''}")
    return [b"Proxy-Authorization: Basic " + base64.b64encode(login.encode())]


def _read_head(client: socket.socket) -> tuple[bytes, bytes]:
    client.settimeout(_PATIENCE)
    data = b""
    while b"\r\n\r\n" not in data:
        if len(data) > _MOST_HEAD_BYTES or not (more := client.recv(8192)):
            raise ValueError("not an HTTP request")
        data += more
    head, _, body = data.partition(b"\r\n\r\n")
    return head, body


def _refuse(client: socket.socket, status: str, headers: str = "") -> None:
    text = f"{status}\n"
    head = f"HTTP/1.1 {status}\r\n{headers}Connection: close\r\nContent-Length: {len(text)}\r\n\r\n"
    client.sendall((head + text).encode())
