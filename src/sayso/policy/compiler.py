"""Checks a whole policy and turns it into the form that the decision reads."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import msgspec

from sayso.base.clock import seconds
from sayso.base.documents import Document
from sayso.base.errors import InputError
from sayso.base.spelling import choices
from sayso.base.terms import Tier
from sayso.base.typography import check_as_typed
from sayso.policy.compiled import Agent, Denial, ExceptionKind, Operation, Policy, Role
from sayso.policy.context import Context
from sayso.policy.layers import Layers
from sayso.policy.matchers import compile_matcher, operations_named
from sayso.policy.network import compile_network
from sayso.policy.operations import compile_operation
from sayso.policy.patterns import NameSet, PathPattern, is_glob
from sayso.policy.readings import branch_globs, listed_folders, program_name
from sayso.policy.sandbox import compile_sandbox
from sayso.policy.spec import PersonalSpec, PolicySpec, fitted
from sayso.policy.tool_names import add_server, name_tables

if TYPE_CHECKING:
    from sayso.shell.catalogue.lookup import Catalogue


_NAMED_EXCEPTION_LASTS = 3600.0


def compile_policy(
    document: Document,
    model_file: tuple[str, str] | None = None,
    other_files: Iterable[str] = (),
    personal: Document | None = None,
    modules: tuple[tuple[str, str], ...] = (),
    attached: Sequence[tuple[str, str, str]] = (),
) -> Policy:
    """`document` has all that it extends merged in. `model_file` is a path and a text.

    `attached` has the use, the path and the text of each further file that the policy names.
    """
    spec = projects_own = fitted(document, PolicySpec)
    files = [*dict.fromkeys([document.file, *other_files])]
    if personal:
        fitted(personal, PersonalSpec)
        document = Layers([document, _usable_part(personal, spec)])
        spec = fitted(document, PolicySpec)
        files.append(personal.file)
    context = Context(document, spec, attached)
    _compile_model(context, model_file, modules)
    _check_vars(context)
    for name, source in spec.conditions.items():
        with context.at("conditions", name):
            context.conditions[name] = context.compile_condition(source)
    roles = [_role(context, name) for name in spec.roles]
    operations = {name: compile_operation(context, name, roles) for name in spec.operations}
    for glob in sorted(spec.servers, key=lambda g: (g not in projects_own.servers, -len(g))):
        add_server(context, glob, roles, operations, personal=glob not in projects_own.servers)
    texts = [model_file and model_file[1], *modules, *(text for _, _, text in attached)]
    content = msgspec.json.encode([document.data, *texts], order="sorted")
    return Policy(
        digest=hashlib.sha256(content).hexdigest(),
        files=tuple(files),
        project=spec.project,
        mode=spec.mode,
        max_mode=spec.max_mode,
        asks_about_unmapped=spec.unmapped == "ask",
        cleans_own_files=spec.cleanup == "own-files",
        model=context.model,
        roles={role.name: role for role in roles},
        admins=_office(context, "admins"),
        auditors=_office(context, "auditors"),
        agents={name: _agent(context, name) for name in spec.agents},
        vars=spec.vars,
        operations=operations,
        **name_tables(context, {name: operations[name] for name in projects_own.operations}),
        servers=tuple(context.servers),
        personal_tools=tuple(
            (NameSet([name, *each.tools]), operations[name])
            for name, each in spec.operations.items()
            if name not in projects_own.operations
        ),
        denials=tuple(_denial(context, operations, at) for at in range(len(spec.deny))),
        exceptions={name: _exception(context, operations, name) for name in spec.exceptions},
        shell_allow=_allowed_programs(context),
        catalogue=_catalogue(context),
        readable=_folders(context, "read"),
        scratch=_folders(context, "scratch"),
        network=compile_network(context, spec.network),
        sandbox=compile_sandbox(context, spec.sandbox),
        protected_branches=NameSet(
            context.read_each(spec.branches.protected, branch_globs, "branches", "protected")
        ),
        approval_lifetime=_duration(context, spec.approvals.expires, "approvals", "expires"),
        host_dialog=spec.approvals.host_dialog,
        longest_grant=_duration(context, spec.grants.max, "grants", "max"),
        **_company_data(context, operations),
    )


def _company_data(context: Context, operations: dict[str, Operation]) -> dict[str, Any]:
    spec = context.spec
    if not (spec.lookups or spec.limits or spec.pins is not None):
        return {}
    from sayso.policy.limits import compile_limits
    from sayso.policy.lookups import compile_lookups
    from sayso.policy.pins import compile_pins

    limits = compile_limits(context, partial(operations_named, context, operations))
    return {"lookups": compile_lookups(context), "limits": limits, "pins": compile_pins(context)}


def _usable_part(personal: Document, spec: PolicySpec) -> Document:
    """Where the project refuses the tools that it does not list, a person's maps add none."""
    left_out = ("operations", "servers") if spec.unmapped == "deny" else ()
    data = {key: value for key, value in personal.data.items() if key not in left_out}
    return Document(data, personal.file, personal.lines)


def _compile_model(
    context: Context, model_file: tuple[str, str] | None, modules: tuple[tuple[str, str], ...]
) -> None:
    text, document = context.spec.model, context.document
    if text is None and model_file is None:
        return
    from sayso.relations.language import parse_model
    from sayso.relations.modules import parse_model_file

    with context.at("model"):
        if model_file and text is not None:
            raise InputError("there is both a `model` and a `model_file`", "keep one of them")
        if model_file:
            context.model = parse_model_file(*model_file, modules)
        elif text is not None:
            file, line = document.place(["model"])
            context.model = parse_model(text, file, line + 1)


def _check_vars(context: Context) -> None:
    if context.spec.vars:
        from sayso.base.cel import holds_nul

        with context.at("vars"):
            if holds_nul(context.spec.vars):
                raise InputError("`vars` holds a NUL character", "remove it")


def _role(context: Context, name: str) -> Role:
    spec = context.spec.roles[name]
    members = _members(context, spec.members, "roles", name, "members")
    return Role(name, NameSet(spec.permissions), *members)


def _office(context: Context, name: str) -> Role:
    members = getattr(context.spec, name)
    if "user:*" in members:
        with context.at(name, members.index("user:*")):
            raise InputError(f"everybody cannot be among the {name}", "name people, or a group")
    users, groups = _members(context, members, name)
    with context.at(name):
        context.check_not_looked_up((group.partition(":")[0] for _, group in groups), f"`{name}`")
    return Role(name, NameSet([]), users, groups)


def _members(
    context: Context, members: list[str], *place: str
) -> tuple[frozenset[str], tuple[tuple[str, str], ...]]:
    users, groups = set(), []
    for at, member in enumerate(members):
        with context.at(*place, at):
            check_as_typed(member)
            if group := re.fullmatch(r"(([^:#]+):[^#*]+)#(.+)", member):
                context.check_relation(group[2], group[3])
                groups.append((group[3], group[1]))
            elif user := re.fullmatch(r"user:(\*|[^#*\s][^#*]*)", member):
                users.add(user[1])
            else:
                raise InputError(
                    f"`{member}` is not a member", "write it like user:dana, user:* or org:hr#head"
                )
    return frozenset(users), tuple(groups)


def _agent(context: Context, name: str) -> Agent:
    spec = context.spec.agents[name]
    with context.at("agents", name):
        if name.strip().lower() == "human":
            raise InputError("no agent is named `human`", "give it another name")
        if name == "*" and spec.leader:
            raise InputError("a leader must be named", "remove `leader` from `*`")
    known = {operation.permission for operation in context.spec.operations.values()}
    known.update(*(role.permissions for role in context.spec.roles.values()))
    for at, permission in enumerate(spec.scope):
        with context.at("agents", name, "scope", at):
            if not is_glob(permission) and permission not in known:
                raise InputError(
                    f"no role or operation has the permission `{permission}`",
                    choices(permission, known, "give it to a role"),
                )
    lifetime = _duration(context, spec.lifetime, "agents", name, "lifetime")
    return Agent(NameSet(spec.scope), lifetime, spec.leader)


def _denial(context: Context, operations: dict[str, Operation], at: int) -> Denial:
    spec = context.spec.deny[at]
    with context.at("deny", at):
        if (matcher := compile_matcher(context, spec, operations, "deny", at)) is None:
            raise InputError(
                "this `deny` entry does not say what it denies",
                "give it `operations`, `commands`, `paths`, `destinations`, `effects` or `when`",
            )
    return Denial(matcher, spec.reason)


def _exception(context: Context, operations: dict[str, Operation], name: str) -> ExceptionKind:
    spec = context.spec.exceptions[name]
    here = ("exceptions", name)
    matcher = compile_matcher(context, spec, operations, *here)
    lasts = None if matcher or spec.tier == "high" else _NAMED_EXCEPTION_LASTS
    with context.at(*here):
        if not re.fullmatch(r"\w[\w.-]*", name):
            raise InputError(f"`{name}` cannot go in a phrase", "use letters, digits and hyphens")
        if spec.lasts is not None and spec.tier == "high":
            raise InputError("the high tier never lasts", "remove `lasts`")
        if spec.person_only and spec.tier != "high":
            raise InputError("`person_only` belongs to the high tier", "write `tier: high`")
        approvers = context.approvers(spec.approvers, context.model.types)
    return ExceptionKind(
        name=name,
        tier=Tier(spec.tier),
        matcher=matcher,
        lasts=lasts if spec.lasts is None else _duration(context, spec.lasts, *here, "lasts"),
        irreversible=spec.irreversible,
        person_only=spec.person_only,
        approvers=approvers,
        description=spec.description,
    )


def _catalogue(context: Context) -> Catalogue | None:
    if not any(operation.command for operation in context.spec.operations.values()):
        return None
    from sayso.shell.catalogue.lookup import Catalogue

    with context.at("shell", "programs"):
        return Catalogue(context.spec.shell.programs)


def _folders(context: Context, key: str) -> tuple[PathPattern, ...]:
    folder = os.path.dirname(context.document.file)
    texts = getattr(context.spec.paths, key)
    return context.read_each(texts, lambda text: listed_folders(text, folder), "paths", key)


def _allowed_programs(context: Context) -> frozenset[str] | None:
    if (names := context.spec.shell.allow) is None:
        return None
    return frozenset(context.read_each(names, lambda n: (n, program_name(n)), "shell", "allow"))


def _duration(context: Context, text: str, *place: str) -> float:
    with context.at(*place):
        return seconds(text)
