"""One long-lived cache against the reference, while its rows change between and during checks."""

from collections import Counter
from random import Random

from sayso.base.errors import EvaluationError
from sayso.relations.graph import Graph
from sayso.relations.language import parse_model
from sayso.relations.relationship import Relationship
from sayso.relations.source import MemorySource
from tests.reference.random_graphs import CONTEXTS, OBJECTS, model_text, random_model, random_rows
from tests.reference.relations import BROKEN, CIRCULAR, NO, YES, check
from tests.reference.seeds import seeds
from tests.reference.test_relations import QUESTIONS


class Changing:
    """A source that may change before any read, and calls an object crowded at three rows."""

    def __init__(self, rng, model):
        self.rng, self.pool = rng, random_rows(rng, model, 26)
        self.states, self.restless = [self.pool[::2]], 0.0

    def change(self):
        row, rows = self.rng.choice(self.pool), self.states[-1]
        self.states.append([r for r in rows if r is not row] if row in rows else [*rows, row])

    @property
    def stamp(self):
        return len(self.states) - 1

    def _now(self):
        if self.rng.random() < self.restless:
            self.change()
        return MemorySource(Relationship(*row) for row in self.states[-1])

    def load(self, objects):
        found = self._now().load(objects)[1]
        return self.stamp, {name: rows if len(rows) < 3 else None for name, rows in found.items()}

    def select(self, *arguments):
        rows = self._now().select(*arguments)[1]
        return self.stamp, rows

    def changes(self, since):
        self._now()
        steps = zip(self.states[since:], self.states[since + 1 :], strict=False)
        touched = {row[2] for a, b in steps for row in (*a, *b) if (row in a) != (row in b)}
        return self.stamp, touched if self.rng.random() < 0.9 else None


def answer(graph, question, context):
    try:
        return YES if graph.check(*question, context) else NO
    except EvaluationError:
        return BROKEN


def expected(model, rows, question, context):
    found = check(model, rows, *question, context)
    return NO if found == CIRCULAR else found


def test_each_check_sees_one_recent_state_and_a_view_that_stands_saw_the_last():
    seen = Counter()
    for seed in seeds(60):
        rng = Random(seed)
        model = random_model(rng)
        source = Changing(rng, model)
        shared = Graph.over(parse_model(model_text(model)), source, 0)
        for _ in range(25):
            source.change()
            source.restless, first = rng.choice([0, 0.3]), source.stamp
            view = shared.at(first)
            for _ in range(rng.choice([0, 0, 1, 2])):
                view = view.watched()
            context, questions = rng.choice(CONTEXTS), rng.sample(QUESTIONS, 3)
            if rng.random() < 0.3:
                view.preload(*questions[0][:2], "doc", OBJECTS["doc"])
            answers = [answer(view, question, context) for question in questions]
            for question, found in zip(questions, answers, strict=True):
                states = source.states[first:]
                assert any(found == expected(model, s, question, context) for s in states), seed
            source.restless = 0
            if rng.random() < 0.5:
                source.change()
            if stands := view.stands(source.stamp):
                last = source.states[-1]
                assert answers == [expected(model, last, q, context) for q in questions], seed
            seen[stands, source.stamp > first] += 1
    assert min(seen[True, True], seen[False, True], seen[True, False]) > 50, seen
