"""Works out which operation each tool, prompt and resource means."""

from typing import Any

from sayso.base.errors import InputError
from sayso.base.typography import check_as_typed
from sayso.policy.compiled import Operation, Role, tool_key
from sayso.policy.context import Context
from sayso.policy.patterns import NameSet, UriTemplate, is_glob


def name_tables(context: Context, operations: dict[str, Operation]) -> dict[str, Any]:
    """The names by which tools, prompts and resources reach each operation."""
    tools, tool_globs, prompts = dict(operations), [], []
    resources: list[tuple[UriTemplate, Operation]] = []
    for name, operation in operations.items():
        spec = context.spec.operations[name]
        for at, tool in enumerate(spec.tools):
            with context.at("operations", name, "tools", at):
                check_as_typed(tool)
                if is_glob(tool):
                    tool_globs.append((NameSet([tool]), operation))
                elif (other := tools.setdefault(tool, operation)) is not operation:
                    raise InputError(
                        f"the tool `{tool}` already means `{other.name}`",
                        "list it under one operation",
                    )
        if spec.prompts:
            prompts.append((NameSet(spec.prompts), operation))
        with context.at("operations", name, "resources"):
            resources += [(UriTemplate(uri), operation) for uri in spec.resources]
    return {
        "tools": tools,
        "tool_globs": tuple(tool_globs),
        "prompts": tuple(prompts),
        "resources": tuple(resources),
    }


def add_server(
    context: Context,
    glob: str,
    roles: list[Role],
    operations: dict[str, Operation],
    *,
    personal: bool,
) -> None:
    from sayso.policy.servers import compile_server

    with context.at("servers", glob):
        server = compile_server(glob, context.spec.servers[glob], roles)
        added = {each.name: each for each in (*server.operations.values(), server.unlisted)}
        twin = any(
            (s.name, s.catalogue) == (server.name, server.catalogue) for s in context.servers
        )
        # Rules are kept under these names, so each must mean one thing.
        if taken := next((name for name in added if name in operations and not twin), None):
            if personal:
                return
            fix = "rename that operation, or map this server only once"
            raise InputError(f"`{glob}` brings the operation `{taken}`, which exists already", fix)
    operations.update(added)
    context.servers.append(server)
    if not personal:
        context.catalogued_prefixes += tuple(map(tool_key, filter(None, server.prefixes)))
