"""Destinations, in the one spelling that questions, rules, patterns and the record share.

A place on the network is `host[:port][/path]`, where the path names a repository or nothing.
A place that a tool knows by name is `kind:name`, such as `kubernetes:prod`.
"""

import re

UNTOLD = "?"
"""A destination that is not known until the command runs."""

NAMED_KINDS = ("kubernetes", "docker", "remote", "service")

REGISTRIES = {
    "cargo": ("crates.io", "index.crates.io", "static.crates.io"),
    "composer": ("repo.packagist.org", "packagist.org"),
    "conda": ("conda.anaconda.org", "repo.anaconda.com"),
    "docker": ("docker.io", "registry-1.docker.io"),
    "gem": ("rubygems.org",),
    "go": ("proxy.golang.org", "sum.golang.org"),
    "maven": ("repo.maven.apache.org", "repo1.maven.org"),
    "npm": ("registry.npmjs.org", "registry.yarnpkg.com"),
    "nuget": ("api.nuget.org",),
    "pip": ("pypi.org", "files.pythonhosted.org"),
}
"""The usual registry of each package manager, then its other hosts."""

_HOST = r"[\w-]+(?:\.[\w-]+)*\.?|\[[0-9a-f:.]+\]"
# No backslash, and one `@` at most: URL parsers disagree about where such a host ends.
_URL = rf"(?is)(?:([a-z][a-z0-9+.:-]*)://)?(?:[^\s/\\?#@]*@)?({_HOST})(?::(\d{{0,5}}))?([/?#].*)?"
_SCP = rf"(?is)(?:[^\s/\\:@]*@)?({_HOST}):(?!//)(.*)"
_USUAL_PORTS = {"http": "80", "https": "443", "ssh": "22", "git": "9418", "ws": "80", "wss": "443"}
_LOOPBACK = {"localhost", "0.0.0.0", "[::]", "ip6-localhost"}


def host_of(address: str) -> str:
    """`host[:port]` of a URL, whose scheme may be left out."""
    if not (url := re.fullmatch(_URL, address)):
        return UNTOLD
    scheme, host, port = (url[1] or "").lower().rpartition("+")[2], url[2].lower(), url[3]
    try:  # as clients do, which turns a full-width letter into a plain one
        host = host.removesuffix(".") if host.isascii() else host.encode("idna").decode()
    except UnicodeError:
        return UNTOLD
    return f"{host}:{int(port)}" if port and port != _USUAL_PORTS.get(scheme) else host


def repository_of(address: str) -> str:
    """`host/owner/name` of a git URL, also one written as `git@host:owner/name.git`."""
    if "://" not in address and (short := re.fullmatch(_SCP, address)):
        host, path = host_of(short[1]), short[2]
    elif url := re.fullmatch(_URL, address):
        host, path = host_of(address), re.split("[?#]", url[4] or "")[0]
    else:
        return UNTOLD
    names = [
        name for name in path.lower().removesuffix("/").removesuffix(".git").split("/") if name
    ]
    # A server may resolve `..` or decode `%2e` into some other repository.
    if not all(re.fullmatch(r"([\w.~+@-]|%20)+", name) and name.strip(".") for name in names):
        return UNTOLD
    return UNTOLD if host == UNTOLD else "/".join([host, *names])


def split(destination: str) -> tuple[str, str, str]:
    """The host, the port and the path. A named destination is all host."""
    if destination.partition(":")[0] in NAMED_KINDS:
        return destination, "", ""
    place, _, path = destination.partition("/")
    host, colon, port = place.rpartition(":")
    return (host, port, path) if colon and not place.endswith("]") else (place, "", path)


def is_loopback(destination: str) -> bool:
    host = split(destination)[0]
    if host in _LOOPBACK or host.endswith(".localhost"):
        return True
    if not host.startswith(("127.", "[")):
        return False
    import ipaddress

    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


def is_registry(destination: str) -> bool:
    return any(destination in hosts for hosts in REGISTRIES.values())


def database_host(address: str) -> str:
    """Of a database's URL, a host's name, a socket's path, or libpq's `host=… dbname=…`."""
    given = re.findall(r"(?i)(?:^|[\s?&;])(host(?:addr)?|server|service)\s*=\s*([^\s&;]*)", address)
    if len(given) > 1 or (given and given[0][0] == "service"):
        return UNTOLD
    address = given[0][1].replace("%2F", "/") if given else address
    if re.match(
        r"[/.]|(jdbc:)?(file|sqlite\d?|h2|unix|npipe)(\+\w+)?:|[\w+]+://([^/@]*@)?(/|$)", address
    ):
        return "localhost"
    scheme, slashes, rest = address.rpartition("://")
    return host_of(scheme + slashes + re.split("[/?;]", rest.rpartition("@")[2])[0])
