"""A policy that has been checked, in the form that the decision reads."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from sayso.base.errors import InputError
from sayso.base.spelling import choices
from sayso.base.terms import Access, Effect, Mode, Risk, Tier
from sayso.policy.patterns import ArgumentPath, NameSet, PathPattern, UriTemplate

if TYPE_CHECKING:
    from sayso.policy.company_data import Limit, Lookup, Sql
    from sayso.policy.conditions import PolicyCondition
    from sayso.policy.joined import JoinedId
    from sayso.policy.network import DestinationPattern, Network
    from sayso.policy.results import ResultEntry, Results
    from sayso.policy.sandbox import SandboxSettings
    from sayso.policy.server_catalogues import ServerCatalogue, ToolEntry
    from sayso.relations.model import Model
    from sayso.shell.catalogue.lookup import Catalogue
    from sayso.shell.patterns import CommandPattern


class Role(Struct, frozen=True):
    name: str
    permissions: NameSet
    users: frozenset[str]
    """Names, or `*` for everybody."""
    groups: tuple[tuple[str, str], ...]
    """The relation and the object of each member such as `org:hr#manager`."""


class Agent(Struct, frozen=True):
    scope: NameSet
    lifetime: float
    leader: bool


class Target(Struct, frozen=True):
    source: ArgumentPath | JoinedId
    type: str
    relation: str


class FileArgument(Struct, frozen=True):
    source: ArgumentPath
    access: Access
    optional: bool


class Approvers(Struct, frozen=True):
    role: str | None
    relation: str | None
    own: bool
    count: int = 1


class ServerTool(Struct, frozen=True):
    server: str
    catalogue: ServerCatalogue
    entries: tuple[ToolEntry, ...]
    """None of them for a tool that the catalogue lacks."""


class Operation(Struct, frozen=True):
    name: str
    permission: str | None = None
    """None only for an unmapped tool under `unmapped: ask`."""
    roles: tuple[Role, ...] = ()
    """Those that hold the permission."""
    risk: Risk | None = None
    input_problem: Callable[[Any], str | None] | None = None
    listed: frozenset[str] = frozenset()
    """The arguments that `input` names."""
    targets: tuple[Target, ...] = ()
    files: tuple[FileArgument, ...] = ()
    command: ArgumentPath | None = None
    url: ArgumentPath | None = None
    sql: Sql | None = None
    conditions: tuple[tuple[str, PolicyCondition], ...] = ()
    remember: str = "never"
    redact: tuple[ArgumentPath, ...] = ()
    approvers: Approvers | None = None
    results: Results | None = None
    server_tool: ServerTool | None = None
    """What a catalogue says about it, if it is a tool of a mapped MCP server."""
    unsummarised: frozenset[str] = frozenset()
    """Arguments that a summary leaves out: they show as targets, or are redacted."""

    @property
    def target_paths(self) -> list[ArgumentPath]:
        """The arguments that its targets' ids are made of."""
        sources = [each.source for each in self.targets]
        return [p for s in sources for p in ((s,) if isinstance(s, ArgumentPath) else s.paths)]

    @property
    def named(self) -> tuple[Target | Sql, ...]:
        """The kinds of object that its calls name."""
        return (*self.targets, self.sql) if self.sql else self.targets

    @property
    def subjects(self) -> tuple[Target | Sql | ResultEntry, ...]:
        """What its calls are about, whether they name it or find it."""
        return (*self.named, *self.results.entries) if self.results else self.named


def tool_key(name: str) -> str:
    """Some hosts turn the hyphens of a server's or a tool's name into underscores."""
    return name.replace("-", "_")


class Server(Struct, frozen=True):
    name: str
    catalogue: str
    prefixes: tuple[str, ...]
    operations: dict[str, Operation]
    unlisted: Operation

    def operation_for(self, tool: str) -> Operation | None:
        key = tool_key(tool)
        rests = (key[len(each) :] for each in self.prefixes if key.startswith(tool_key(each)))
        return next((self.operations.get(rest, self.unlisted) for rest in rests), None)

    def named_by(self, names: NameSet) -> list[str]:
        """Its operations that one of the hosts would call by one of these names."""
        return [
            operation.name
            for operation in (*self.operations.values(), self.unlisted)
            for tool in [operation.name.removeprefix(f"{self.name}.")]
            if any(p + tool in names or tool_key(p + tool) in names for p in self.prefixes)
        ]


class Matcher(Struct, frozen=True):
    operations: NameSet | None
    commands: tuple[CommandPattern, ...]
    paths: tuple[PathPattern, ...]
    effects: frozenset[Effect]
    conditions: tuple[PolicyCondition, ...]
    destinations: tuple[DestinationPattern, ...] = ()


class Denial(Struct, frozen=True):
    matcher: Matcher
    reason: str


class ExceptionKind(Struct, frozen=True):
    name: str
    tier: Tier
    matcher: Matcher | None
    lasts: float | None
    irreversible: bool
    person_only: bool
    approvers: Approvers | None
    description: str

    @property
    def grantable(self) -> bool:
        several = self.approvers is not None and self.approvers.count > 1
        return not (self.tier is Tier.HIGH or self.irreversible or self.person_only or several)


class Policy(Struct, frozen=True):
    digest: str
    files: tuple[str, ...]
    """The policy file, then every other file that it was made from."""
    project: str | None
    mode: Mode
    max_mode: Mode
    asks_about_unmapped: bool
    cleans_own_files: bool
    model: Model
    roles: dict[str, Role]
    admins: Role
    auditors: Role
    agents: dict[str, Agent]
    vars: dict[str, Any]
    operations: dict[str, Operation]
    tools: dict[str, Operation]
    tool_globs: tuple[tuple[NameSet, Operation], ...]
    personal_tools: tuple[tuple[NameSet, Operation], ...]
    """A person's own maps, for the tools that the project's policy does not know."""
    servers: tuple[Server, ...]
    """The project's, with the longest prefix first, and then the person's."""
    prompts: tuple[tuple[NameSet, Operation], ...]
    resources: tuple[tuple[UriTemplate, Operation], ...]
    denials: tuple[Denial, ...]
    exceptions: dict[str, ExceptionKind]
    shell_allow: frozenset[str] | None
    catalogue: Catalogue | None
    """None when no operation has a `command`."""
    readable: tuple[PathPattern, ...]
    scratch: tuple[PathPattern, ...]
    network: Network
    sandbox: SandboxSettings | None
    """None when it is off."""
    protected_branches: NameSet
    approval_lifetime: float
    host_dialog: bool
    longest_grant: float
    lookups: dict[str, Lookup] = {}
    limits: dict[str, tuple[Limit, ...]] = {}
    """By operation."""
    pins: frozenset[tuple[str, str]] | None = None
    """The name and the digest of each MCP tool that a person has reviewed, if any must be."""
    unaccepted: tuple[tuple[str, Policy], ...] = ()
    """Policies that nobody has accepted, of which only the denials count.

    Each comes with its folder, relative to this policy's.
    """

    def agent(self, name: str) -> Agent | None:
        return self.agents.get(name) or self.agents.get("*")

    def known_exception(self, kind: str) -> ExceptionKind:
        if kind not in self.exceptions:
            fix = choices(kind, self.exceptions, "declare it under `exceptions`")
            raise InputError(f"the policy has no exception `{kind}`", fix)
        return self.exceptions[kind]

    def operations_for(self, kind: str, name: str) -> list[Operation]:
        """The operations that a tool, a prompt or a resource could mean."""
        if kind == "resource":
            found = [op for uri, op in self.resources if uri.arguments(name) is not None]
        elif kind == "prompt":
            found = [op for names, op in self.prompts if name in names]
        elif exact := self.tools.get(name):
            return [exact]
        else:
            found = [op for names, op in self.tool_globs if name in names]
            found = found or self._mapped_otherwise(name)
        return list({operation.name: operation for operation in found}.values())

    def _mapped_otherwise(self, tool: str) -> list[Operation]:
        served = [found for server in self.servers if (found := server.operation_for(tool))]
        listed = [each for each in served if each.server_tool and each.server_tool.entries]
        personal = [operation for names, operation in self.personal_tools if tool in names]
        return listed[:1] or personal or served[:1]

    def resource_arguments(self, uri: str) -> dict[str, str]:
        found = (template.arguments(uri) for template, _ in self.resources)
        return next(arguments for arguments in found if arguments is not None)
