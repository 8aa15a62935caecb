"""The shape of `sayso.yaml`. The JSON Schema for editors is made from these structs."""

from typing import Annotated, Any, Literal, TypeVar

from msgspec import Meta, Struct, field

from sayso.base.documents import Document
from sayso.base.errors import InputError, as_policy_error
from sayso.base.shapes import fit
from sayso.base.terms import Access, Effect, Mode, Risk
from sayso.policy.company_data import LimitSpec, LookupSpec, SqlSpec
from sayso.policy.network import NetworkSpec
from sayso.policy.results import ResultSpecs
from sayso.policy.sandbox import SandboxSpec

T = TypeVar("T")
Names = Annotated[list[str], Meta(min_length=1)]


class Spec(Struct, forbid_unknown_fields=True):
    pass


class RoleSpec(Spec):
    """Who holds which permissions. A member is `user:dana`, `user:*` or `org:hr#manager`."""

    members: list[str]
    permissions: list[str]


class AgentSpec(Spec):
    """The most that a user can delegate to this agent, and for how long."""

    scope: list[str]
    lifetime: str = "1h"
    leader: bool = False


class TargetSpec(Spec):
    """Where the arguments name a target, and the relation that the user needs to it."""

    source: str = field(name="from")
    type: str
    relation: str


class FileSpec(Spec):
    """An argument that holds a path, or a list of paths."""

    source: str = field(name="from")
    access: Access
    optional: bool = False


class ApproversSpec(Spec):
    """Who answers: members of a role, or people with a relation to every target."""

    role: str | None = None
    relation: str | None = None
    own: bool = field(name="self", default=False)
    count: Annotated[int, Meta(ge=1, le=10)] = 1


class OperationSpec(Spec):
    """Something that an agent can do. It needs `target`, `files`, `command`, `url` or `sql`."""

    permission: str
    description: str = ""
    tools: list[str] = []
    resources: list[str] = []
    prompts: list[str] = []
    risk: Risk | None = None
    input: dict[str, Any] | None = None
    target: (
        TargetSpec | Annotated[list[TargetSpec], Meta(min_length=1)] | Literal["none"] | None
    ) = None
    files: Annotated[list[FileSpec], Meta(min_length=1)] | None = None
    command: str | None = None
    url: str | None = None
    sql: SqlSpec | None = None
    when: list[str] | str = []
    remember: Literal["arguments", "targets", "never"] = "arguments"
    redact: list[str] = []
    approvers: ApproversSpec | str | None = None
    results: ResultSpecs | None = None


class ServerSpec(Spec):
    """The catalogue of an MCP server's tools, and the permission that they need."""

    catalogue: str = field(name="as")
    permission: str = "tools:use"


class MatcherSpec(Spec, kw_only=True):
    operations: Names | None = None
    commands: Names | None = None
    paths: Names | None = None
    destinations: Names | None = None
    effects: Annotated[list[Effect], Meta(min_length=1)] | None = None
    when: Names | str | None = None


class DenySpec(MatcherSpec):
    """Refuses the calls that fit all of the keys given."""

    reason: str = "the policy forbids it"


class ExceptionSpec(MatcherSpec):
    """Something that only a person opens. With no matcher, it is requested by name."""

    tier: Literal["low", "medium", "high"]
    description: str = ""
    lasts: str | None = None
    irreversible: bool = False
    person_only: bool = False
    approvers: ApproversSpec | str | None = None


class ShellSpec(Spec):
    """`allow` is a whitelist of programs; `programs` adds to the catalogue."""

    allow: list[str] | None = None
    programs: dict[str, Any] = {}


class PathsSpec(Spec):
    """Further folders that may be read, and folders where deleting is a plain write."""

    read: list[str] = []
    scratch: list[str] = []


class BranchesSpec(Spec):
    """A write to one of these branches, or globs, has the effect `protected-branch`."""

    protected: list[str] = []


class ApprovalsSpec(Spec):
    """How long a request and its approval live, and whether a host's dialog may answer."""

    expires: str = "15m"
    host_dialog: bool = True


class GrantsSpec(Spec):
    """The longest that a grant may last."""

    max: str = "24h"


class PolicySpec(Spec):
    """A Sayso policy."""

    version: Literal[1]
    extends: list[str] | str | None = None
    project: str | None = None
    mode: Mode = Mode.ASK
    max_mode: Mode = Mode.AUTO
    unmapped: Literal["deny", "ask"] = "deny"
    cleanup: Literal["own-files", "ask"] = "ask"
    model: str | None = None
    model_file: str | None = None
    lookups: dict[str, LookupSpec] = {}
    roles: dict[str, RoleSpec] = {}
    admins: list[str] = []
    auditors: list[str] = []
    agents: dict[str, AgentSpec] = {}
    vars: dict[str, Any] = {}
    conditions: dict[str, str] = {}
    operations: dict[str, OperationSpec] = {}
    servers: dict[str, ServerSpec | str] = {}
    pins: Names | str | None = None
    deny: list[DenySpec] = []
    limits: dict[str, LimitSpec] = {}
    exceptions: dict[str, ExceptionSpec] = {}
    shell: ShellSpec = field(default_factory=ShellSpec)
    paths: PathsSpec = field(default_factory=PathsSpec)
    network: NetworkSpec = field(default_factory=NetworkSpec)
    sandbox: SandboxSpec | bool = False
    branches: BranchesSpec = field(default_factory=BranchesSpec)
    approvals: ApprovalsSpec = field(default_factory=ApprovalsSpec)
    grants: GrantsSpec = field(default_factory=GrantsSpec)


class ProgramsSpec(Spec):
    programs: dict[str, Any] = {}


class PersonalSpec(Spec):
    """A person's own policy, which only maps tools and programs, and lists paths."""

    version: Literal[1] = 1
    operations: dict[str, OperationSpec] = {}
    servers: dict[str, ServerSpec | str] = {}
    shell: ProgramsSpec = field(default_factory=ProgramsSpec)
    paths: PathsSpec = field(default_factory=PathsSpec)


def fitted(document: Document, shape: type[T]) -> T:
    try:
        return fit(document, shape)
    except InputError as error:
        raise as_policy_error(error) from None


def json_schema() -> dict[str, Any]:
    import msgspec.json

    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return dialect | msgspec.json.schema(PolicySpec)
