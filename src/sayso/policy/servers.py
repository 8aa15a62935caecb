"""The policy's `servers`: which tools belong to an MCP server that Sayso has a catalogue for."""

import re
import shlex

from sayso.base.errors import InputError
from sayso.base.spelling import choices
from sayso.base.terms import RISK_ORDER, Risk
from sayso.policy.compiled import FileArgument, Operation, Role, Server, ServerTool, tool_key
from sayso.policy.patterns import ArgumentPath
from sayso.policy.server_catalogues import ToolEntry, catalogue_names, server_catalogue
from sayso.policy.spec import ServerSpec

_HOSTED = re.compile(r"mcp__(.+)__|mcp_([^_].*)_")


def compile_server(glob: str, spec: ServerSpec | str, roles: list[Role]) -> Server:
    spec = ServerSpec(spec) if isinstance(spec, str) else spec
    if spec.catalogue not in catalogue_names():
        fix = choices(spec.catalogue, catalogue_names())
        raise InputError(f"Sayso has no catalogue `{spec.catalogue}`", fix)
    name, prefixes = _naming(glob, spec.catalogue)
    catalogue = server_catalogue(spec.catalogue)
    holders = tuple(role for role in roles if spec.permission in role.permissions)
    entries: dict[str, list[ToolEntry]] = {}
    for entry in catalogue.tools:
        for tool in entry.names:
            entries.setdefault(tool, []).append(entry)

    def operation(tool: str, listed: list[ToolEntry]) -> Operation:
        files = listed[0].files if listed else ()
        return Operation(
            name=f"{name}.{tool}",
            permission=spec.permission,
            roles=holders,
            risk=min((entry.risk for entry in listed), key=RISK_ORDER, default=Risk.UNKNOWN),
            files=tuple(FileArgument(ArgumentPath(f.source), f.access, f.optional) for f in files),
            remember="arguments" if any(entry.exact for entry in listed) else "targets",
            server_tool=ServerTool(name, catalogue, tuple(listed)),
        )

    operations = {tool_key(tool): operation(tool, listed) for tool, listed in entries.items()}
    return Server(name, spec.catalogue, prefixes, operations, operation("unlisted", []))


def _naming(glob: str, catalogue: str) -> tuple[str, tuple[str, ...]]:
    """The server's name, and what each host puts before the names of its tools."""
    prefix = glob.removesuffix("*")
    hosted = _HOSTED.fullmatch(prefix)
    if not re.fullmatch(r"[\w.:/-]*\*", glob, re.ASCII) or (glob.startswith("mcp_") and not hosted):
        raise InputError(
            f"`{glob}` does not name the tools of one server",
            f"write it like 'mcp__{catalogue}__*' for a host, or '*' for `sayso mcp`",
        )
    if not hosted:
        return prefix.strip("_.:/-") or catalogue, (prefix,)
    name = hosted[1] or hosted[2]
    return name, (f"mcp__{name}__", f"mcp_{name}_")


def catalogues_with(tool: str) -> list[tuple[str, str]]:
    """The globs and catalogues that a host's tool could belong to. Only a person can tell."""
    found = []
    for catalogue in catalogue_names():
        for name in (name for entry in server_catalogue(catalogue).tools for name in entry.names):
            prefix = tool[: -len(name)]
            fits = tool_key(tool).endswith(tool_key(name)) and _HOSTED.fullmatch(prefix)
            # A name such as `query` or `list_tables` says little on its own.
            telling = catalogue in prefix.lower() or (prefix.endswith("__") and len(name) > 12)
            if fits and telling:
                found.append((f"{prefix}*", catalogue))
    return sorted(set(found), key=lambda each: (each[1] not in each[0].lower(), len(each[0]), each))


def mapping_hint(tool: str) -> str:
    """The command that would settle a tool that the policy does not know."""
    for glob, catalogue in catalogues_with(tool):
        return f"sayso map {shlex.quote(glob)} --as {catalogue}"
    return f"sayso map {shlex.quote(tool)} --risk R"
