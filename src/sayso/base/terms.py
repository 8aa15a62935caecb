"""The words that decisions are made of. Each value is part of the public contract.

Reading a member from its class is slow in Python 3.11, so code that every call runs keeps its own
names for the members that it needs.
"""

from enum import StrEnum


class Verdict(StrEnum):
    ALLOW = "allow"
    ASK = "ask"
    DENY = "deny"


class Risk(StrEnum):
    """Listed from mildest to worst."""

    READ = "read"
    WRITE = "write"
    EXECUTE = "execute"
    UNKNOWN = "unknown"
    DESTRUCTIVE = "destructive"


class Mode(StrEnum):
    """Listed from tightest to loosest."""

    READ_ONLY = "read-only"
    ASK_ALL = "ask-all"
    ASK = "ask"
    ACCEPT_EDITS = "accept-edits"
    AUTO = "auto"


class Tier(StrEnum):
    """Listed from easiest to hardest to undo."""

    PLAIN = "plain"
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"


class Access(StrEnum):
    LIST = "list"  # names and sizes, never contents
    READ = "read"
    WRITE = "write"
    DELETE = "delete"


class Approval(StrEnum):
    MODE = "MODE_APPROVED"
    RULE = "RULE_APPROVED"
    HUMAN = "HUMAN_APPROVED"
    GRANT = "GRANT_APPROVED"
    HOST = "HOST_APPROVED"


class Reason(StrEnum):
    ALLOWED = "allowed"
    UNMAPPED_TOOL = "unmapped_tool"
    INVALID_ARGUMENTS = "invalid_arguments"
    NO_PERMISSION = "no_permission"
    OUT_OF_SCOPE = "out_of_scope"
    RUN_ENDED = "run_ended"
    STOPPED = "stopped"
    NO_TARGET = "no_target"
    NOT_RELATED = "not_related"
    CONDITION_FAILED = "condition_failed"
    POLICY_DENIED = "policy_denied"
    MODE_DENIED = "mode_denied"
    LIMIT_REACHED = "limit_reached"
    TOOL_CHANGED = "tool_changed"
    NEEDS_APPROVAL = "needs_approval"
    REJECTED = "rejected"
    APPROVAL_EXPIRED = "approval_expired"
    PERSON_MUST_RUN = "person_must_run"
    ERROR = "error"


class Effect(StrEnum):
    """What a call does beyond its risk, for `deny` entries and exceptions to match."""

    FORCE_PUSH = "force-push"
    DATABASE_DESTROY = "database-destroy"
    EXTERNAL_CHANGE = "external-change"
    BULK_DEPENDENCIES = "bulk-dependencies"
    BRANCH_WRITE = "branch-write"
    PROTECTED_BRANCH = "protected-branch"
    SHARED_BRANCH = "shared-branch"
    ENV_EDIT = "env-edit"
    SAYSO_ADMIN = "sayso-admin"
    HOOKS_OFF = "hooks-off"


# Members compare as text, so `max` and `min` need these keys.
RISK_ORDER = {risk: rank for rank, risk in enumerate(Risk)}.__getitem__
MODE_ORDER = {mode: rank for rank, mode in enumerate(Mode)}.__getitem__
TIER_ORDER = {tier: rank for rank, tier in enumerate(Tier)}.__getitem__
