"""Filtering against a reference: item by item and field by field, with the reference check."""

import json
from collections import Counter
from random import Random
from types import SimpleNamespace

from sayso.base.errors import EvaluationError
from sayso.core.results import filter_for
from sayso.policy.loading import PolicyText
from tests.reference.random_graphs import (
    CONTEXTS,
    RELATIONS,
    USERS,
    model_text,
    random_model,
    random_rows,
)
from tests.reference.relations import BROKEN, YES, check
from tests.reference.seeds import seeds
from tests.reference.test_relations import graph_of

IDS = [1, 2, 3, "1", "2", 9, None, "", "*", True, [1, 2], []]
LISTS = {"docs": "doc", "teams": "team"}


def reference(entries, result, held, related):
    """What is left, and the targets that it shows. `related` raises for a broken check."""
    left, shown = {key: result[key] for entry in entries for key in entry["keep"]}, set()

    def may(entry, relation, item):
        ids = item["id"] if type(item["id"]) is list else [item["id"]]
        if not ids or any(type(id) not in (int, str) or id in ("", "*") for id in ids):
            return []
        names = [f"{entry['type']}:{id}" for id in ids]
        return names if all([related(relation, n) and n != held for n in names]) else []  # noqa: C419

    for entry in entries:
        left[entry["items"]] = []
        for item in result[entry["items"]]:
            if names := may(entry, entry["relation"], item):
                gone = [f for f, needed in entry["fields"].items() if not may(entry, needed, item)]
                left[entry["items"]].append({k: v for k, v in item.items() if k not in gone})
                shown.update(names)
    return left, shown


def random_entry(rng, items):
    fields = {name: rng.choice(RELATIONS) for name in rng.sample("xy", rng.randint(0, 2))}
    about = {"items": items, "id": "id", "type": LISTS[items], "relation": rng.choice(RELATIONS)}
    return about | {"fields": fields, "keep": rng.choice([[], ["cursor"]])}


def policy_of(model, entries, held):
    search = {"permission": "p", "risk": "read", "target": "none", "results": entries}
    policy = {
        "version": 1,
        "model": model_text(model),
        "roles": {"all": {"members": ["user:*"], "permissions": ["p"]}},
        "agents": {"agent": {"scope": ["p"]}},
        "operations": {"search": search},
        "deny": [{"when": f"target == '{held}'"}],
    }
    return PolicyText("sayso.yaml", json.dumps(policy)).compile()


def test_what_is_left_agrees():
    seen = Counter()
    for seed in seeds(60):
        rng = Random(seed)
        model, held = random_model(rng), rng.choice(["doc:1", "team:2", "doc:9"])
        rows = random_rows(rng, model, 26)
        entries = [random_entry(rng, items) for items in rng.sample([*LISTS], rng.randint(1, 2))]
        policy, graph = policy_of(model, entries, held), graph_of(model, rows)
        for user in USERS:
            context = rng.choice(CONTEXTS)
            result = {"cursor": "c", "total": 5} | {
                key: [{"id": id, "x": 1, "y": 2} for id in rng.sample(IDS, 8)] for key in LISTS
            }

            def related(relation, name):
                answer = check(model, rows, f"user:{user}", relation, name, context)  # noqa: B023
                if answer == BROKEN:
                    raise EvaluationError
                return answer == YES

            run = SimpleNamespace(
                id="r", user=user, agents=["agent"], context=context, relationships=()
            )
            run.live = lambda now: True
            record = {"run": "r", "operation": "search", "verdict": "allow"}
            try:
                expected = reference(entries, result, held, related)
            except EvaluationError:
                expected = None
            try:
                facts = SimpleNamespace(graph=graph, now=0, looked_up=None)
                got = filter_for(policy, run, record, result, facts)
                assert (got.result, set(got.targets)) == expected, (seed, user)
                seen.update(kept=got.kept, dropped=got.dropped, hidden=sum(got.hidden.values()))
            except EvaluationError:
                assert expected is None, (seed, user)
                seen["withheld"] += 1
    assert min(seen[each] for each in ("kept", "dropped", "hidden", "withheld")) >= 5, seen
