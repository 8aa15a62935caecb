"""On random models and rows, a listing holds exactly what the reference allows."""

from collections import Counter
from itertools import product
from random import Random

from sayso.relations.graph import Graph
from sayso.relations.language import parse_model
from sayso.relations.listing import Page, list_objects, list_users
from sayso.relations.relationship import Relationship
from tests.reference.random_graphs import CONTEXTS, OBJECTS, RELATIONS, model_text, random_model
from tests.reference.relations import BROKEN, YES, check
from tests.reference.seeds import seeds
from tests.reference.test_relation_cache import Changing
from tests.reference.test_relations import ASKERS

OPERATORS = ("or", "or", "and", "but not")
FORMS = {
    "user": [name for name in ASKERS if name.startswith("user:")],
    "team": OBJECTS["team"],
    "team#a": [f"{team}#a" for team in OBJECTS["team"]],
}


def cases(count):
    for seed in seeds(count):
        rng = Random(seed)
        model = random_model(rng, operators=("or", "and") if seed % 3 == 0 else OPERATORS)
        if seed % 3 == 1:  # everybody but a few, which chance seldom makes
            model["doc"]["banned"] = ("direct", ["user", "user with cleared"])
            model["doc"]["c"] = ("but not", ("direct", ["user:*"]), ("computed", "banned"))
        source = Changing(rng, model)
        rows = source.states[0]
        graph = Graph.over(parse_model(model_text(model)), source, 0)
        if rng.random() < 0.3:  # as a signed-on user's groups are added
            graph = graph.overlay([Relationship(*row) for row in source.pool[1::2]])
            rows = source.pool
        yield seed, rng, model, rows, graph, rng.choice(CONTEXTS)


def paged(listing, *question, limit):
    entries, unchecked, after = [], {}, None
    while True:
        page = listing(*question, Page(after, limit))
        assert len(page.entries) <= (limit or len(page.entries))
        entries, unchecked = entries + page.entries, unchecked | page.unchecked
        if (after := page.next) is None:
            return entries, unchecked
        assert after == page.entries[-1].user or after == page.entries[-1].object


def assert_proves(entry, relation, model, rows, context):
    by_text = {" ".join(row[:3]): row for row in rows}
    proof = [by_text[text] for text in entry.path]
    if "but not" not in model_text(model):  # which a missing row satisfies
        assert check(model, proof, entry.user, relation, entry.object, context) == YES


def test_objects():
    seen = Counter()
    for seed, rng, model, rows, graph, context in cases(45):
        for user, relation, type in rng.sample(list(product(ASKERS, RELATIONS, OBJECTS)), 12):
            question, limit = (graph, user, relation, type, context), rng.choice([None, 1, 2])
            entries, unchecked = paged(list_objects, *question, limit=limit)
            answers = {o: check(model, rows, user, relation, o, context) for o in OBJECTS[type]}
            assert [e.object for e in entries] == [o for o in answers if answers[o] == YES], seed
            assert all(answers[name] == BROKEN for name in unchecked), seed
            for entry in entries:
                assert_proves(entry, relation, model, rows, context)
            seen.update(entries=len(entries), unchecked=len(unchecked))
    assert seen["entries"] > 100 and seen["unchecked"] > 0, seen


def test_users():
    seen, objects = Counter(), [*OBJECTS["team"], *OBJECTS["doc"]]
    for seed, rng, model, rows, graph, context in cases(45):
        for object, relation, form in rng.sample(list(product(objects, RELATIONS, FORMS)), 12):
            question, limit = (graph, object, relation, form, context), rng.choice([None, 1, 2])
            entries, _ = paged(list_users, *question, limit=limit)
            listed = {entry.user: entry for entry in entries}
            assert len(listed) == len(entries)
            for user in FORMS[form]:
                covered = "user:*" in listed and user not in listed["user:*"].excluded
                allowed = check(model, rows, user, relation, object, context) == YES
                assert (user in listed or covered) == allowed, (seed, user, relation, object)
            for entry in entries:
                assert_proves(entry, relation, model, rows, context)
                seen.update([form], excluded=len(entry.excluded))
    assert min(seen[each] for each in (*FORMS, "excluded")) >= 5, seen


def test_what_is_listed_while_rows_change_was_allowed_at_some_moment():
    listed = 0
    for seed in seeds(40):
        rng = Random(seed)
        model = random_model(rng, operators=("or",))
        source = Changing(rng, model)
        graph, source.restless = Graph.over(parse_model(model_text(model)), source, 0), 0.5
        for user, relation in product(ASKERS[:2], RELATIONS):
            first = source.stamp
            for entry in list_objects(graph.at(first), user, relation, "doc").entries:
                states = source.states[first:]
                assert any(check(model, s, user, relation, entry.object, {}) == YES for s in states)
                listed += 1
    assert listed > 30
