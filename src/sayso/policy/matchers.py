"""Compiles the matcher of a `deny` entry or an exception, and refuses one that can fit no call."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from sayso.base.errors import InputError
from sayso.base.spelling import choices
from sayso.base.terms import Effect
from sayso.base.typography import alternatives, as_typed
from sayso.policy.compiled import Matcher, Operation, tool_key
from sayso.policy.condition_slips import check_arguments, check_targets
from sayso.policy.context import Context
from sayso.policy.network import DestinationPattern
from sayso.policy.patterns import NameSet, is_glob
from sayso.policy.readings import command_patterns, matched_paths
from sayso.policy.spec import DenySpec, MatcherSpec

T = TypeVar("T")

FILE_OPERATIONS = ("filesystem.read", "filesystem.write", "filesystem.delete")


def compile_matcher(
    context: Context, spec: MatcherSpec, operations: dict[str, Operation], *here: str | int
) -> Matcher | None:
    if not any(getattr(spec, key) for key in MatcherSpec.__struct_fields__):
        return None

    def each(key: str, read: Callable[[str], Iterable[T]]) -> tuple[T, ...]:
        return context.read_each(getattr(spec, key) or (), read, *here, key)

    names = each("operations", lambda text: _operation_names(context, operations, text))
    with context.at(*here, "when"):
        conditions = tuple(condition for _, condition in context.when(spec.when))
    matcher = Matcher(
        operations=NameSet(names) if names else None,
        commands=each("commands", command_patterns),
        paths=each("paths", matched_paths),
        destinations=each("destinations", _destinations),
        effects=frozenset(spec.effects or ()),
        conditions=conditions,
    )
    if isinstance(spec, DenySpec):
        with context.at(*here, "effects"):
            _check_effects(context, matcher)
    if (fitting := _may_fit(context, matcher, operations)) is None:
        return matcher
    with context.at(*here):
        if matcher.operations and not fitting:
            cause = f"no call of `{'`, `'.join(names)}` has all that this entry asks for"
            raise InputError(cause, "remove `operations`, or give each key an entry of its own")
    with context.at(*here, "when"):
        for condition in conditions if fitting else ():
            check_arguments(condition, [context.input_of(one.name) for one in fitting])
            if not (matcher.effects or matcher.destinations) or all(op.sql for op in fitting):
                check_targets(condition, fitting)
    return matcher


def operations_named(
    context: Context, operations: dict[str, Operation], text: str
) -> list[Operation]:
    """Those that an operation's name, a tool's name or a glob stands for. Never none."""
    names = NameSet(_operation_names(context, operations, text))
    found = [
        op for name, op in operations.items() if name in names or _called(context, name, names)
    ]
    if not found:
        raise InputError(f"`{text}` fits no operation", choices(text, operations))
    return found


def _destinations(text: str) -> list[DestinationPattern]:
    return [*map(DestinationPattern, alternatives(as_typed(text)))]


def _operation_names(context: Context, operations: dict[str, Operation], text: str) -> list[str]:
    """An operation's name, or that of a tool which means one."""
    names = alternatives(as_typed(text))
    known = {*operations, *FILE_OPERATIONS}
    for name in [*names]:
        if served := [op for server in context.servers for op in server.named_by(NameSet([name]))]:
            names += served
        elif name in known or any(_called(context, op, NameSet([name])) for op in operations):
            continue
        elif not is_glob(name):
            raise InputError(f"the operation `{name}` is not defined", choices(name, known))
        elif not (_may_be_unmapped(context, name) or any(map(NameSet([name]).__contains__, known))):
            raise InputError(f"`{name}` fits no operation", choices(name, known))
    return [*dict.fromkeys([text, *names])]


def _may_be_unmapped(context: Context, name: str) -> bool:
    """Operations have dots in their names and a host's tools have none, which tells a slip."""
    if tool_key(name).startswith(context.catalogued_prefixes):
        return False
    if context.spec.unmapped != "ask":
        return False
    return is_glob(name) and "." not in name


def _called(context: Context, operation: str, names: NameSet) -> bool:
    spec = context.spec.operations.get(operation)
    tools = (*spec.tools, *spec.prompts) if spec else ()
    return any(
        tool in names or (is_glob(tool) and any(name in NameSet([tool]) for name in names.patterns))
        for tool in tools
    )


def _check_effects(context: Context, matcher: Matcher) -> None:
    if matcher.effects == {Effect.PROTECTED_BRANCH} and not context.spec.branches.protected:
        raise InputError("no branch is protected", "list some under `branches.protected`")


def _may_fit(
    context: Context, matcher: Matcher, operations: dict[str, Operation]
) -> list[Operation] | None:
    """The operations whose calls it could match. None if that includes tools of any kind."""
    names = matcher.operations
    if names is None:
        narrowed = matcher.commands or matcher.paths or matcher.effects or matcher.destinations
        if context.spec.unmapped == "ask" and not narrowed:
            return None
    elif any(_may_be_unmapped(context, name) for name in names.patterns):
        return None

    fitting = [
        operation
        for operation in operations.values()
        if _is_named(context, matcher, operation) and _has_such_parts(matcher, operation)
    ]
    # `filesystem.read` may be named before the policy has any operation with files.
    names_one = names is not None and not operations.keys().isdisjoint(names.patterns)
    return fitting if fitting or names_one else None


def _is_named(context: Context, matcher: Matcher, operation: Operation) -> bool:
    names = matcher.operations
    if names is None or operation.name in names or _called(context, operation.name, names):
        return True
    # Without `paths`, a command pattern is held against a command's own part, never its files.
    on_files = bool(matcher.paths) or not matcher.commands
    return on_files and _has_files(operation) and any(name in names for name in FILE_OPERATIONS)


def _has_such_parts(matcher: Matcher, operation: Operation) -> bool:
    if matcher.commands and not operation.command:
        return False
    if operation.sql and not (matcher.paths or matcher.destinations):
        return not matcher.effects or Effect.DATABASE_DESTROY in matcher.effects
    if (matcher.paths or matcher.effects) and not _has_files(operation):
        return False
    reaches_out = operation.command or operation.url or operation.server_tool
    return bool(reaches_out) or not matcher.destinations


def _has_files(operation: Operation) -> bool:
    return bool(operation.files or operation.command or operation.server_tool)
