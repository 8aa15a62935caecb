"""How a server is set up."""

from urllib.parse import urlsplit

from msgspec import Struct


class Settings(Struct, frozen=True, kw_only=True):
    public_url: str
    """An origin, spelt as a browser spells it."""
    other_hosts: tuple[str, ...] = ()
    max_body: int = 16 * 2**20
    most_open_requests: int = 100
    """For each user."""
    most_per_second: int = 2000
    """Requests from one run and those below it, or from one key or person."""
    webhook_url: str | None = None
    webhook_secret: str = ""

    @property
    def hosts(self) -> set[str]:
        """The names by which it may be called."""
        public = urlsplit(self.public_url).hostname or ""
        return {public, "localhost", "127.0.0.1", "::1", *self.other_hosts}

    def link_to(self, request: str) -> str:
        return f"{self.public_url}/requests/{request}"
