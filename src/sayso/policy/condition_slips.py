"""Finds conditions that compile, but compare with something that no call can have."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from sayso.base.cel_tree import Node, path_of
from sayso.base.errors import InputError
from sayso.base.spelling import choices
from sayso.base.typography import check_as_typed
from sayso.base.warn import warn
from sayso.policy.company_data import Sql
from sayso.policy.compiled import Operation
from sayso.policy.schema_slips import check_steps_listed
from sayso.policy.spec import PolicySpec

if TYPE_CHECKING:
    from sayso.policy.conditions import PolicyCondition


def check_names(condition: PolicyCondition, spec: PolicySpec) -> None:
    for variable, *keys in condition.reads:
        if variable == "vars" and keys and keys[0] not in spec.vars:
            fix = choices(keys[0], spec.vars, "define it under `vars`")
            raise InputError(f"`vars.{keys[0]}` is not defined", fix)
    for name in _compared_with("user", condition, prefixes=True):
        _check_bare("user", name)
        if "#" in name and ":" in name:
            raise InputError(f"`user` is one name, never a group such as `{name}`", "use a role")
    for name in _compared_with("agent", condition):
        if name not in spec.agents:
            _check_bare("agent", name)
            if "*" not in spec.agents:
                fix = choices(name, spec.agents, "declare it under `agents`")
                raise InputError(f"the agent `{name}` is not declared", fix)
            _warn_of_near_miss(name, [*spec.agents, "claude", "codex", "gemini"])


def check_arguments(condition: PolicyCondition, inputs: Sequence[Any]) -> None:
    """Each argument that it reads must be possible under one of these `input` schemas."""
    for variable, *keys in condition.reads:
        if variable == "args" and keys and inputs:
            slips = [slip for schema in inputs if (slip := _unlisted(keys, schema))]
            if len(slips) == len(inputs):
                slip = max(slips, key=lambda each: each.fix.startswith("did you mean"))
                raise InputError(f"in `{condition.source}`, {slip.cause}", slip.fix)


def check_targets(condition: PolicyCondition, operations: Sequence[Operation]) -> None:
    """Where every target is an object, it is written `type:id`."""
    _check_tables(condition, operations)
    if not all(op.named and not (op.files or op.command or op.url) for op in operations):
        return
    types = {target.type for operation in operations for target in operation.subjects}
    for name in _compared_with("target", condition):
        type_name, colon, object_id = name.partition(":")
        if name and (not colon or type_name not in types):
            example = f"{min(types)}:{object_id if colon else name}"
            raise InputError(f"no target here can be `{name}`", f"write it like `{example}`")


def _check_tables(condition: PolicyCondition, operations: Sequence[Operation]) -> None:
    subjects = [each for operation in operations for each in operation.subjects]
    for name in _compared_with("target", condition):
        type_name, _, table = name.partition(":")
        of_type = [each for each in subjects if each.type == type_name]
        schemas = [each.analyser.schema for each in of_type if isinstance(each, Sql)]
        tables = {each for schema in schemas for each in schema.tables}
        if schemas and len(schemas) == len(of_type) and table not in tables:
            raise InputError(f"the schema has no table `{table}`", choices(table, tables))


def asks_if_present(condition: PolicyCondition) -> bool:
    return any(node.kind == "has" for node in condition.tree.walk())


def _warn_of_near_miss(name: str, known: list[str]) -> None:
    """Under "*" any name may be meant, so this cannot stop the load."""
    import difflib

    near = difflib.get_close_matches(name.lower(), known, n=1, cutoff=0.82)
    if near and not name.startswith(near[0]):
        warn(f"a condition names the agent `{name}`. Did you mean `{near[0]}`? If not, declare it")


def _unlisted(keys: list[str], schema: Any) -> InputError | None:
    try:
        check_steps_listed(keys, ".".join(keys), schema)
    except InputError as error:
        return error
    return None


def _check_bare(variable: str, name: str) -> None:
    check_as_typed(name)
    if name.startswith(f"{variable}:"):
        bare = name.removeprefix(f"{variable}:")
        fix = f"write '{bare}'" if bare.strip("*") else "leave this comparison out"
        raise InputError(f"`{variable}` is a bare name, so it is never `{name}`", fix)
    if "*" in name:
        fix = f"write it like {variable}.startsWith('{name.partition('*')[0]}')"
        raise InputError(f"`{name}` is compared as it is, not as a glob", fix)


def _compared_with(
    variable: str, condition: PolicyCondition, *, prefixes: bool = False
) -> Iterator[str]:
    """The texts that the variable is held against, whether written out or kept in `vars`."""
    for node in condition.tree.walk() if variable in condition.variables else ():
        if node.kind != "call" or len(node.children) != 2:
            continue
        left, right = node.children
        if node.name in ("_==_", "_!=_") and path_of(right) == (variable,):
            left, right = right, left
        if node.name == "_[_]":  # `vars.limits[agent]`
            left, right = right, left
        compares = node.name in ("_==_", "_!=_", "@in", "_[_]")
        if path_of(left) == (variable,) and (compares or (prefixes and node.name == "startsWith")):
            yield from _texts(right, condition.vars)


def _texts(node: Node, policy_vars: dict[str, Any]) -> list[str]:
    if node.kind in ("text", "list", "map"):
        members = node.children[:: 2 if node.kind == "map" else 1] or (node,)
        return [each.name for each in members if each.kind == "text"]
    value: Any = {"vars": policy_vars}
    for key in path_of(node) or ("",):
        value = value.get(key) if isinstance(value, dict) else None
    return [
        each for each in (value if isinstance(value, list | dict) else [value]) if type(each) is str
    ]
