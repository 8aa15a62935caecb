"""The `network` key of a policy, and the patterns that name destinations."""

import re
from contextlib import AbstractContextManager
from fnmatch import fnmatchcase
from typing import Literal, Protocol

from msgspec import Struct

from sayso.base.addresses import NAMED_KINDS, UNTOLD, repository_of, split
from sayso.base.errors import InputError
from sayso.base.spelling import choices

_FIX = "write it like api.example.com, *.example.com, github.com/acme/* or kubernetes:staging"
_PLACE = re.compile(r"([a-z0-9_*-]+(?:\.[a-z0-9_*-]+)*|\[[0-9a-f:.]+\])(?::(\d{1,5}|\*))?")
_PATH = re.compile(r"([a-z0-9_.~+@*-]|%20)+")
_USUAL_PORTS = ("80", "443", "22")


class NetworkSpec(Struct, forbid_unknown_fields=True):
    """Destinations that are known beside the defaults, and when an unknown one is asked about."""

    allow: list[str] = []
    ask: Literal["sends", "always"] = "sends"


class DestinationPattern:
    """A host, with a port or the start of a repository's path if wanted, or `kind:name`.

    With no port it covers every port, and with no path every repository.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        body = text.strip()
        kind, colon, name = body.partition(":")
        self._port = ""
        self._path: list[str] = []
        self._named = kind.lower() in NAMED_KINDS and bool(name)
        if self._named:
            self._host = f"{kind.lower()}:{name.strip()}"
            return
        if body.lower().startswith("git@") and colon:
            body = f"{kind[4:]}/{name}"
        body = re.sub(r"^(?:[a-z+]+|\*)://(?:git@)?", "", body.lower())
        place, _, path = body.partition("/")
        found = _PLACE.fullmatch(place.removesuffix("."))
        self._path = [*filter(None, path.removesuffix("/").removesuffix(".git").split("/"))]
        if not found or not all(map(_PATH.fullmatch, self._path)):
            named = colon and kind.isalpha() and name[:1].isalpha()
            fix = choices(kind, NAMED_KINDS, _FIX) if named else _FIX
            raise InputError(f"{text!r} is not a destination", fix)
        if re.fullmatch(r"[\d.]+/\d+", body):
            raise InputError(f"{text!r} is a range of addresses", "write it like 10.0.*")
        self._host, self._port = found[1], (found[2] or "").strip("*")
        while self._path and not self._path[-1].strip("*"):
            self._path.pop()

    def __repr__(self) -> str:
        return f"DestinationPattern({self.text!r})"

    def covers(self, destination: str) -> bool:
        """Whether the destination is surely one of these, for `network.allow`."""
        if destination == UNTOLD:
            return self._host == "*" and not (self._port or self._path)
        host, port, path = split(destination)
        names = path.split("/") if path else []
        return self._is_at(host, port) and len(names) >= len(self._path) and self._leads(names)

    def matches(self, destination: str, url: str = "") -> bool:
        """Whether it may be one of these, for `deny` entries and exceptions."""
        if destination == UNTOLD:
            return not self._named
        host, port, path = split(destination)
        daemon = split(host.removeprefix("docker:"))[0]
        spellings = (host, daemon, f"www.{host}", host.removeprefix("www."))
        if not any(self._is_at(each, port) for each in spellings):
            return False
        if self._path and url and not path:
            if (whole := repository_of(url)) == UNTOLD:
                return True
            path = split(whole)[2]
        names = path.split("/") if path else []
        return len(names) >= len(self._path) and self._leads(names)

    def _is_at(self, host: str, port: str) -> bool:
        if self._port not in ("", port) and (port or self._port not in _USUAL_PORTS):
            return False
        if self._host.startswith("["):
            return host == self._host
        if self._host.replace("*", "").replace(".", "").isdigit():  # `10.0.*` is no `10.0.evil.com`
            return host.replace(".", "").isdigit() and fnmatchcase(host, self._host)
        return fnmatchcase(host, self._host)

    def _leads(self, names: list[str]) -> bool:
        return all(map(fnmatchcase, names, self._path))


class Network(Struct, frozen=True):
    allow: tuple[DestinationPattern, ...] = ()
    asks_always: bool = False

    def allows(self, destination: str, url: str = "") -> bool:
        """`url` lets a pattern with a path cover the pages below it."""
        names = (destination, repository_of(url)) if url else (destination,)
        return any(pattern.covers(name) for pattern in self.allow for name in names)


class _Context(Protocol):
    def at(self, *path: str | int) -> AbstractContextManager[None]: ...


def compile_network(context: _Context, spec: NetworkSpec) -> Network:
    patterns = []
    for index, text in enumerate(spec.allow):
        with context.at("network", "allow", index):
            patterns.append(DestinationPattern(text))
    return Network(tuple(patterns), spec.ask == "always")
