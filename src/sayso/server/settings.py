"""How a server is set up."""

from urllib.parse import urlsplit

from msgspec import Struct

from sayso.base.errors import InputError
from sayso.gate.remote_link import web_address

_USUAL_PORTS = {"http": 80, "https": 443}


class Settings(Struct, frozen=True, kw_only=True):
    public_url: str
    """An origin, spelt as a browser spells it."""
    other_hosts: tuple[str, ...] = ()
    max_body: int = 16 * 2**20
    most_open_requests: int = 100
    """For each user."""
    webhook_url: str | None = None
    webhook_secret: str = ""

    @property
    def hosts(self) -> set[str]:
        """The names by which it may be called."""
        public = urlsplit(self.public_url).hostname or ""
        named = (host.lower().strip("[]") for host in self.other_hosts)
        return {public, "localhost", "127.0.0.1", "::1", *named}

    def link_to(self, request: str) -> str:
        return f"{self.public_url}/requests/{request}"


def origin_of(public_url: str) -> str:
    url = web_address(public_url, "the public URL")
    if url.path.strip("/") or url.query or url.fragment:
        raise InputError("the public URL cannot have a path", "give Sayso a host name of its own")
    return f"{url.scheme}://{url.netloc.lower().removesuffix(f':{_USUAL_PORTS[url.scheme]}')}"
