"""What the tools of well-known MCP servers do. Each TOML file here is one server."""

import os
from functools import cache

import msgspec
from msgspec import Struct, field

from sayso.base.terms import Access, Effect, Risk

_FOLDER = os.path.dirname(__file__)


class ToolFile(Struct, frozen=True, forbid_unknown_fields=True):
    source: str = field(name="from")
    access: Access
    optional: bool = False


class ToolEntry(Struct, frozen=True, forbid_unknown_fields=True):
    """Of the entries that name a tool, the first whose `when` fits the call counts."""

    names: tuple[str, ...]
    risk: Risk
    does: str = ""
    """For the person who is asked."""
    when: dict[str, tuple[str, ...]] = {}
    """The values that some arguments must have."""
    effects: tuple[Effect, ...] = ()
    goes_to: str = ""
    """A destination, which may hold arguments: `github.com/{owner}/{repo}`."""
    sends: bool = False
    """What the agent wrote or read is left at the destination."""
    url: str = ""
    """The argument that may hold an address to open."""
    branch: str = ""
    """The argument that names the branch that it writes."""
    statement: str = ""
    """The argument that holds SQL."""
    like: tuple[str, ...] = ()
    """A shell command that does the same, with arguments in braces. It is judged, never run."""
    files: tuple[ToolFile, ...] = ()
    prints_secret: bool = False
    exact: bool = False
    """An "always" covers only the same arguments, since they are code."""


class ServerCatalogue(Struct, frozen=True, forbid_unknown_fields=True):
    tools: tuple[ToolEntry, ...]
    absolute_paths: bool = False
    """The server has its own idea of where a relative path starts."""
    local_database: bool = False


@cache
def catalogue_names() -> tuple[str, ...]:
    files = sorted(os.listdir(_FOLDER))
    return tuple(file.removesuffix(".toml") for file in files if file.endswith(".toml"))


@cache
def server_catalogue(name: str) -> ServerCatalogue:
    with open(os.path.join(_FOLDER, f"{name}.toml"), "rb") as file:
        return msgspec.toml.decode(file.read(), type=ServerCatalogue)
