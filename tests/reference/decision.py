"""The whole decision, written to be obviously right. It shares no code with the real one.

The policy is the plain data of a `sayso.yaml`. Conditions and paths come from the two tables here,
which say what each one means. Shell commands and grants are not modelled.
"""

import json
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from tests.reference.limits import goes_past, uses_of
from tests.reference.relations import BROKEN, YES, any_of, check

MODES = ["read-only", "ask-all", "ask", "accept-edits", "auto"]
TABLE = {
    "read": ["run", "ask", "run", "run", "run"],
    "write": ["deny", "ask", "ask", "run, for files", "run"],
    "execute": ["deny", "ask", "ask", "ask", "run"],
    "unknown": ["deny", "ask", "ask", "ask", "ask"],
    "destructive": ["deny", "ask", "ask", "ask", "ask"],
}
RISKS = list(TABLE)
TIERS = ["plain", "low", "medium", "high"]

# A KeyError here stands for a CEL error.
CONDITIONS = {
    "args.n < 3": lambda args, run, target: args["n"] < 3,
    "args.n in vars.odd": lambda args, run, target: args["n"] in (1, 3),
    "user != 'cy'": lambda args, run, target: run.user != "cy",
    "agent == 'main'": lambda args, run, target: run.agent == "main",
    "target != 'doc:2'": lambda args, run, target: target != "doc:2",
    "target == 'doc:1'": lambda args, run, target: target == "doc:1",
    "context.level > 1": lambda args, run, target: run.context["level"] > 1,
    "has(args.note)": lambda args, run, target: "note" in args,
}

# Each path as it is given, and where it leads from the project. `link` leads to `../outside`.
PATHS = {
    "a.txt": "a.txt",
    "docs/../a.txt": "a.txt",
    "docs/b.md": "docs/b.md",
    ".env": ".env",
    "key.pem": "key.pem",
    ".git/config": ".git/config",
    "../outside/c.txt": "../outside/c.txt",
    "link/c.txt": "../outside/c.txt",
}


class Refused(Exception):
    """Its argument is the reason."""


@dataclass
class Run:
    user: str
    agent: str
    scope: list | None
    context: dict
    expires: float
    parent: "Run | None" = None
    ended: bool = False

    def lineage(self):
        return [self, *self.parent.lineage()] if self.parent else [self]

    def holder(self):
        if not self.parent:
            return self.agent
        renamed = self.agent != self.parent.agent
        return f"{self.parent.holder()}/{self.agent}" if renamed else self.parent.holder()


@dataclass
class Part:
    risk: str
    operation: str
    targets: list
    rule: tuple  # the operation and the match of a rule that would cover it
    path: str | None = None
    sensitive: bool = False
    exceptions: list = field(default_factory=list)  # kind and target of each that is not open
    limits: list = field(default_factory=list)  # those that the call goes past, and that ask


@dataclass
class Question:
    """What is left for a person, once the policy and the mode have let a call through."""

    risk: str
    tier: str | None  # None when nobody need be asked
    exceptions: list
    rules: list  # what "always" would save
    matched: bool  # it matched an exception, open or not
    approval: str  # who approves it when nobody need be asked
    limits: list
    uses: list  # what it spends if it is allowed


@dataclass
class World:
    policy: dict
    model: dict
    rows: list
    rules: list
    now: float
    mode: str | None = None  # set by a person
    open_until: dict = field(default_factory=dict)  # by user, agent, kind and target
    spent: list = field(default_factory=list)


def question(world, run, call, dry_run):
    """Raises `Refused`, or returns the `Question`."""
    try:
        name, operation = find_operation(world.policy, call["tool"])
        check_input(operation, call["args"])
        check_permission(world, run, operation)
        check_delegation(world, run, operation)
        targets = check_targets(world, run, operation, call["args"])
        parts = split(name, operation, call["args"], targets)
        for condition in operation.get("when", []):
            for target in targets or [""]:
                for each in run.lineage():
                    held = holds(world, condition, call["args"], each, target)
                    require(held, "condition_failed")
        for part in parts:
            for entry in world.policy["deny"]:
                require(not matches(world, entry, name, part, call["args"], run), "policy_denied")
        mode = mode_of(world, call, dry_run)
        require(all(action(part, mode) != "deny" for part in parts), "mode_denied")
        uses, parts[0].limits = check_limits(world, run, name, call["args"], targets)
        return what_is_left(world, run, name, operation, call["args"], parts, mode, uses)
    except KeyError:
        raise Refused("error") from None


def require(passes, reason):
    if not passes:
        raise Refused(reason)


def require_yes(answer, reason):
    require(answer == YES, "error" if answer == BROKEN else reason)


def find_operation(policy, tool):
    for name, operation in policy["operations"].items():
        if tool == name or any(fnmatchcase(tool, other) for other in operation["tools"]):
            return name, operation
    require(policy["unmapped"] == "ask", "unmapped_tool")
    return tool, {}


def check_input(operation, args):
    """Every schema here requires the whole number `n`."""
    if "input" in operation:
        listed = args.keys() <= operation["input"]["properties"].keys()
        require(type(args.get("n")) is int and listed, "invalid_arguments")


def related(world, run, relation, object):
    return check(world.model, world.rows, f"user:{run.user}", relation, object, run.context)


def check_permission(world, run, operation):
    def is_member(member):
        if "#" in member:
            object, relation = member.split("#")
            return related(world, run, relation, object)
        return YES if member in ("user:*", f"user:{run.user}") else None

    if operation:
        roles = world.policy["roles"].values()
        holding = [role for role in roles if operation["permission"] in role["permissions"]]
        answers = [is_member(member) for role in holding for member in role["members"]]
        require_yes(any_of(answers), "no_permission")


def check_delegation(world, run, operation):
    require(all(not r.ended and world.now < r.expires for r in run.lineage()), "run_ended")
    for each in run.lineage():
        if not operation:  # no scope can name an unmapped tool
            require(each.scope is None, "out_of_scope")
            continue
        wanted = operation["permission"]
        require(wanted in world.policy["agents"][each.agent]["scope"], "out_of_scope")
        narrowed = ["*"] if each.scope is None else each.scope
        require(any(fnmatchcase(wanted, pattern) for pattern in narrowed), "out_of_scope")


def check_targets(world, run, operation, args):
    wanted = []
    for target in operation["target"] if isinstance(operation.get("target"), list) else []:
        value = args.get(target["from"])
        ids = value if isinstance(value, list) else [value]
        require(ids and all(map(is_id, ids)), "no_target")
        wanted += [(target["relation"], f"{target['type']}:{id}") for id in ids]
    for relation, object in wanted:
        require_yes(related(world, run, relation, object), "not_related")
    return list(dict.fromkeys(object for _, object in wanted))


def check_limits(world, run, operation, args, targets):
    uses, asking = [], []
    for name, limit in world.policy["limits"].items():
        if operation in limit["operations"]:
            require("sum" not in limit or "n" in args, "invalid_arguments")
            amount = args["n"] if "sum" in limit else 1
            own = uses_of(name, limit, world.now, run, amount, targets)
            if any(goes_past(limit, use, world.spent) for use in own):
                require(limit["then"] == "ask", "limit_reached")
                asking.append(name)
            uses += own
    return uses, asking


def is_id(value):
    return type(value) is int or (
        type(value) is str and value not in ("", "*") and "#" not in value
    )


def split(name, operation, args, targets):
    if operation.get("remember") == "targets":
        match = compact(targets) if len(targets) > 1 else targets[0] if targets else "*"
    else:
        match = compact(args)
    own = Part(operation.get("risk", "unknown"), name, targets or [name], (name, match))
    if "files" not in operation:
        return [own]
    parts = [file_part(args.get(file["from"]), file["access"]) for file in operation["files"]]
    riskier = "risk" in operation and RISKS.index(own.risk) > RISKS.index(worst_risk(parts))
    return [own, *parts] if riskier else parts


def file_part(given, access):
    require(given in PATHS, "no_target")
    path, operation = PATHS[given], f"filesystem.{access}"
    risk = "destructive" if access == "delete" or (access, path) == ("write", ".env") else access
    runs_code = path == ".git/config" and access != "read"
    sensitive = path.startswith("../") or path in (".env", "key.pem") or runs_code
    return Part(risk, operation, [path], (operation, path), path, sensitive)


def compact(value):
    return json.dumps(value, sort_keys=True, separators=(",", ":"))


def worst_risk(parts):
    return max((part.risk for part in parts), key=RISKS.index)


def holds(world, condition, args, run, target):
    source = world.policy["conditions"].get(condition, condition)
    return CONDITIONS[source](args, run, target)


def matches(world, entry, name, part, args, run):
    """The targets on which the part fits every key of a `deny` entry or an exception."""
    names = entry.get("operations", ["*"])
    if not any(fnmatchcase(each, wanted) for each in (name, part.operation) for wanted in names):
        return []
    if "paths" in entry and not any(fnmatchcase(part.path or "", p) for p in entry["paths"]):
        return []
    when = entry.get("when", [])
    return [
        target
        for target in part.targets
        if any(all(holds(world, c, args, each, target) for c in when) for each in run.lineage())
    ]


def mode_of(world, call, dry_run):
    mode = world.mode or call["host_mode"] or world.policy["mode"]
    if call["host_mode"] == "read-only":
        mode = "read-only"
    if call["mode"]:
        mode = call["mode"] if dry_run else min(mode, call["mode"], key=MODES.index)
    return min(mode, world.policy["max_mode"], key=MODES.index)


def action(part, mode):
    cell = TABLE[part.risk][MODES.index(mode)]
    if cell == "run, for files":
        cell = "run" if part.path else "ask"
    return "ask" if cell == "run" and (part.sensitive or part.exceptions or part.limits) else cell


def what_is_left(world, run, name, operation, args, parts, mode, uses):
    kinds, risk = world.policy["exceptions"], worst_risk(parts)
    matched = opened = False
    for part in parts:
        for kind, entry in kinds.items():
            for target in matches(world, entry, name, part, args, run):
                matched = True
                until = world.open_until.get((run.user, run.holder(), kind, target), 0)
                if world.now < until and risk != "destructive":
                    opened = True
                else:
                    part.exceptions.append((kind, target))

    def may_be_rule(part):
        never = operation.get("remember") == "never" or "approvers" in operation or part.limits
        return not (never or part.exceptions or part.risk in ("destructive", "unknown"))

    def has_rule(part):
        return may_be_rule(part) and any(
            (rule["operation"], rule["match"]) == part.rule
            and rule.get("project", "here") == "here"
            and rule.get("user", run.user) == run.user
            and rule.get("agent", run.holder()) == run.holder()
            and world.now < rule.get("expires", float("inf"))
            for rule in world.rules
        )

    not_run = [part for part in parts if action(part, mode) == "ask" or "approvers" in operation]
    asked = [part for part in not_run if not has_rule(part)]
    exceptions = [each for part in asked for each in part.exceptions]
    tiers = [kinds[kind]["tier"] for kind, _ in exceptions]
    return Question(
        risk=risk,
        tier=max(["plain", *tiers], key=TIERS.index) if asked else None,
        exceptions=exceptions,
        rules=[part.rule for part in asked] if all(map(may_be_rule, asked)) else [],
        matched=matched,
        approval="HUMAN_APPROVED" if opened else "RULE_APPROVED" if not_run else "MODE_APPROVED",
        limits=parts[0].limits,
        uses=uses,
    )
