"""OpenFGA's own test cases (Apache-2.0), read from the shared data."""

import re
from functools import cache

import pytest

from sayso.base.errors import EvaluationError, InputError
from sayso.base.reading import parse_yaml
from sayso.relations.language import parse_model
from sayso.relations.parser import Parser
from sayso.relations.relationship import Relationship
from tests.relations.support import graph_of
from tests.shared_data import SHARED_DATA, needs_shared_data

pytestmark = needs_shared_data

# OpenFGA gives up after 25 steps. A 50-level organisation has to fit, so we answer.
ANSWERED_ON_PURPOSE = {"resolution_too_complex_throws_error": True}

# OpenFGA points at the first definition of a repeated type; we point at the repeat.
OTHER_LINE_ON_PURPOSE = {
    "duplicate types": [4],
    "duplicate in type name": [15],
    "handle single name duplicated type and unused condition": [7],
}


@cache
def cases(name):
    return parse_yaml((SHARED_DATA / "openfga" / name).read_text()).data


def rows(items):
    return [
        Relationship(
            item["user"],
            item["relation"],
            item["object"],
            item.get("condition", {}).get("name"),
            item.get("condition", {}).get("context"),
        )
        for item in items or ()
    ]


def answer(graph, assertion):
    asked = assertion["tuple"]
    extra = rows(assertion.get("contextualTuples"))
    try:
        path = graph.check(
            asked["user"], asked["relation"], asked["object"], assertion.get("context"), extra
        )
    except EvaluationError:
        return "error"
    return path is not None


@pytest.mark.parametrize(
    ("file", "count"), [("consolidated_1_1_tests.yaml", 360), ("abac_tests.yaml", 125)]
)
def test_check_assertions(file, count):
    results = []
    for test in cases(file)["tests"]:
        stored = []  # rows outlive the model of their stage
        for stage in test["stages"]:
            stored += rows(stage.get("tuples"))
            if not stage.get("checkAssertions"):
                continue
            graph = graph_of(parse_model(stage["model"], test["name"]), stored)
            for each in stage["checkAssertions"]:
                expected = "error" if each.get("errorCode") else each.get("expectation", False)
                expected = ANSWERED_ON_PURPOSE.get(test["name"], expected)
                results.append((test["name"], each["tuple"], expected, answer(graph, each)))
    assert [result for result in results if result[2] != result[3]] == []
    assert len(results) == count


@pytest.mark.parametrize(
    ("file", "read", "count"),
    [
        ("dsl-syntax-validation-cases.yaml", lambda text: Parser(text).parse(), 78),
        ("dsl-semantic-validation-cases.yaml", parse_model, 82),
    ],
)
def test_validation_cases(file, read, count):
    results = []
    for case in cases(file):
        is_module = re.match(r"\s*module\b", case["dsl"])
        if case.get("skip") or is_module:  # OpenFGA itself skips the former
            continue
        # Their lines count from 0. They list every error, and we stop at the first.
        lines = [error["line"]["start"] + 1 for error in case.get("expected_errors") or ()]
        try:
            read(case["dsl"])
            line = None
        except InputError as error:
            line = error.line
            assert error.fix
        results.append((case["name"], line, OTHER_LINE_ON_PURPOSE.get(case["name"], lines)))
    assert [each for each in results if each[1] not in (each[2] or [None])] == []
    assert len(results) == count
