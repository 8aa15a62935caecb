"""The real relation check against the reference, on random models and rows."""

from collections import Counter
from itertools import product
from random import Random

from sayso.base.errors import EvaluationError
from sayso.relations.graph import Graph
from sayso.relations.language import parse_model
from sayso.relations.relationship import Relationship
from tests.reference.random_graphs import (
    CONTEXTS,
    OBJECTS,
    RELATIONS,
    USERS,
    model_text,
    random_model,
    random_rows,
)
from tests.reference.relations import BROKEN, CIRCULAR, NO, YES, check
from tests.reference.seeds import seeds

ASKERS = [*(f"user:{name}" for name in USERS), "user:stranger", "team:1", "team:1#a"]
QUESTIONS = list(product(ASKERS, RELATIONS, [*OBJECTS["team"], *OBJECTS["doc"]]))


def graph_of(model, rows):
    return Graph.of(parse_model(model_text(model)), [Relationship(*row) for row in rows])


def test_answers_agree():
    seen = Counter()
    for seed in seeds(300):
        rng = Random(seed)
        model = random_model(rng)
        rows = random_rows(rng, model, rng.randint(4, 24))
        kept = rng.choice([len(rows), len(rows) // 2])
        # One graph for every question, so that anything wrongly kept between checks shows.
        graph, extra = graph_of(model, rows[:kept]), [Relationship(*row) for row in rows[kept:]]
        for question in rng.sample(QUESTIONS, 30):
            context, with_extra = rng.choice(CONTEXTS), rng.random() < 0.5
            expected = check(model, rows if with_extra else rows[:kept], *question, context)
            try:
                found = YES if graph.check(*question, context, extra * with_extra) else NO
            except EvaluationError:
                found = BROKEN
            assert found == (NO if expected == CIRCULAR else expected), (seed, question, context)
            seen[expected] += 1
    assert min(seen[answer] for answer in (YES, NO, CIRCULAR, BROKEN)) >= 20, seen


def test_the_rows_of_a_path_are_enough_to_prove_it():
    """Without `but not`, which a missing row satisfies and so no row can prove."""
    lengths = Counter()
    for seed in seeds(150):
        rng = Random(seed)
        model = random_model(rng, operators=("or", "and"))
        rows = random_rows(rng, model, 24)
        graph, by_text = graph_of(model, rows), {" ".join(row[:3]): row for row in rows}
        for question in QUESTIONS:
            if path := graph.check(*question, {"level": 2}):
                proof = [by_text[text] for text in path]
                assert check(model, proof, *question, {"level": 2}) == YES, (seed, question)
                lengths[len(path)] += 1
    assert lengths.keys() >= {1, 2, 3, 4}
