"""Random policies, rules and calls, weighted so that many calls reach the last step."""

from tests.reference.answers import LASTS
from tests.reference.decision import CONDITIONS, MODES, PATHS, compact
from tests.reference.random_graphs import RELATIONS, USERS, model_text
from tests.workspace import PERSON

AGENTS = ["main", "sub"]
PERMISSIONS = ["p:one", "p:two", "q:one"]
OPERATIONS = ["doc.x", "doc.y", "misc.z", "file.w"]

_NAMED = {f"c{at}": source for at, source in enumerate(CONDITIONS)}
_INPUT = {
    "type": "object",
    "required": ["n"],
    "properties": {
        "n": {"type": "integer"},
        "id": {},
        "team": {},
        "path": {},
        "to": {},
        "note": {},
    },
}


def some(rng, items, chance):
    return [item for item in items if rng.random() < chance]


def maybe(rng, chance, **fields):
    return fields if rng.random() < chance else {}


def random_policy(rng, model):
    members = ["user:*", "user:*", "user:*", "user:ann", "user:bob", "team:1#a", "team:2#b"]
    return {
        "version": 1,
        "mode": rng.choice(MODES),
        "max_mode": rng.choice([*MODES[1:], "auto", "auto", "auto"]),
        "unmapped": rng.choice(["deny", "ask"]),
        "model": model_text(model),
        "roles": {
            "wide": {"members": rng.sample(members, 3), "permissions": PERMISSIONS},
            "judges": {"members": [f"user:{PERSON.name}"], "permissions": []},
            "narrow": {
                "members": rng.sample(members, 1),
                "permissions": rng.sample(PERMISSIONS, 1),
            },
        },
        "agents": {
            name: {"scope": some(rng, PERMISSIONS, 0.92), "lifetime": f"{rng.choice([1, 4, 8])}h"}
            for name in AGENTS
        },
        "vars": {"odd": [1, 3]},
        "conditions": _NAMED,
        "operations": {name: _operation(rng, name, at) for at, name in enumerate(OPERATIONS)},
        "deny": [_matcher(rng, 0.9) for _ in range(rng.choice([0, 0, 1, 2]))],
        "exceptions": {f"kind-{at}": _exception(rng) for at in range(rng.choice([0, 1, 2, 3]))},
        "limits": {f"cap-{at}": _limit(rng) for at in range(rng.choice([0, 1, 2, 3]))},
        **maybe(rng, 0.4, lookups={rng.choice(["doc", "team"]): {}}),
    }


def _operation(rng, name, at):
    def target(source, type):
        return {"from": source, "type": type, "relation": rng.choice(RELATIONS)}

    def file(source):
        return {"from": source, "access": rng.choice(["read", "write", "write", "delete"])}

    if name.startswith("doc"):
        about = {"target": [target("id", "doc"), *some(rng, [target("team", "team")], 0.2)]}
    elif name.startswith("file"):
        about = {"files": [file("path"), *some(rng, [file("to")], 0.4)]}
    else:
        about = {"target": "none"}
    risk = rng.choice(["read", "write", "write", "execute", "destructive"])
    return {
        "tools": [f"alias{at}_*"],
        "permission": PERMISSIONS[at % len(PERMISSIONS)],
        "remember": rng.choice(["arguments", "arguments", "targets", "targets", "never"]),
        **about,
        **maybe(rng, 0.3 if "files" in about else 0.9, risk=risk),
        **maybe(rng, 0.4, input=_INPUT),
        **maybe(rng, 0.1, approvers="judges"),
        **maybe(rng, 0.25, when=rng.sample(list(_NAMED), rng.choice([1, 1, 2]))),
    }


def _matcher(rng, conditional):
    names = rng.sample([*OPERATIONS, "doc.*", "*"], 2)
    matcher = rng.choice([{"operations": names}] * 3 + [{"paths": ["docs/*", "*.pem"]}, {}])
    when = rng.sample([*_NAMED, *CONDITIONS], rng.choice([1, 1, 2]))
    return matcher | maybe(rng, conditional if matcher else 1, when=when)


def _exception(rng):
    tier = rng.choice(["low", "medium", "medium", "high"])
    lasts = maybe(rng, 0 if tier == "high" else 0.6, lasts=f"{LASTS}s")
    return {"tier": tier, **_matcher(rng, 0.6), **lasts}


def _limit(rng):
    kind = rng.choice([{}, {"sum": "args.n"}, {"distinct": "targets"}])
    whose = ["run", "user", "agent", *["target"] * ("distinct" not in kind)]
    per = rng.sample(whose, rng.choice([1, 1, 2]))
    needs_targets = "target" in per or "distinct" in kind
    return {
        "operations": OPERATIONS[:2] if needs_targets else rng.sample(OPERATIONS, 3),
        "per": per,
        "max": rng.choice([1, 2] if "distinct" in kind else [1, 2, 3, 5]),
        "then": rng.choice(["deny", "ask"]),
        **kind,
        **maybe(rng, 0.5 if "run" in per else 1, window=rng.choice(["600s", "1800s"])),
    }


def random_call(rng):
    odd_ids = [None, [], "*", "1#a", "", True, 1.5, {"id": 1}, [1, "*"], 9, "01"]
    args = {
        "n": rng.choice([1, 1, 1, 2, 2, 3, 4]),
        "id": rng.choice(odd_ids if rng.random() < 0.1 else [1, 2, 3, "1", "3", [1, 2], [3, 3]]),
        "team": rng.choice([1, 2]),
        "path": rng.choice([*PATHS, "a.txt", "docs/b.md"]),
        "to": rng.choice([*PATHS, "a.txt", "docs/b.md", None]),
    }
    args = {name: args[name] for name in some(rng, args, 0.96)} | maybe(rng, 0.1, note="approved")
    args |= maybe(rng, 0.05, unlisted=1)
    tool = rng.choice([*OPERATIONS * 3, "alias0_a", "alias2_b", "alias3_c", "doc.other", "DOC.X"])
    return {"tool": tool, "args": args, "mode": None, "host_mode": None}


def random_rules(rng, calls, now):
    """As a person might write them by hand, with no regard for what may be remembered."""
    rules = []
    for call in some(rng, calls * 2, 0.4):
        path = PATHS.get(call["args"].get("path"), "a.txt")
        operation, match = rng.choice(
            [
                (call["tool"], compact(call["args"])),
                (call["tool"], rng.choice(["*", "doc:1", "doc:3"])),
                (f"filesystem.{rng.choice(['read', 'write', 'delete'])}", path),
            ]
        )
        rules.append(
            {"operation": operation, "match": match}
            | maybe(rng, 0.1, project="elsewhere")
            | maybe(rng, 0.2, user=rng.choice(USERS))
            | maybe(rng, 0.2, agent=rng.choice(AGENTS))
            | maybe(rng, 0.2, expires=now + rng.choice([0, 600]))
        )
    return rules
