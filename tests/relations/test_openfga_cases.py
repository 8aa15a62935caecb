"""OpenFGA's own test cases (Apache-2.0), read from the shared data."""

import re
from collections import Counter
from functools import cache

import pytest

from sayso.base.errors import EvaluationError, InputError
from sayso.base.reading import parse_yaml
from sayso.relations.language import parse_model
from sayso.relations.listing import list_objects, list_users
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


def listed(graph, assertion):
    asked, context = assertion["request"], assertion.get("context")
    try:
        graph = graph.overlay(rows(assertion.get("contextualTuples")))
        if "filters" in asked:
            (form,) = asked["filters"]
            found = list_users(graph, asked["object"], asked["relation"], form, context)
            names = [entry.user for entry in found.entries]
        else:
            found = list_objects(graph, asked["user"], asked["relation"], asked["type"], context)
            names = [entry.object for entry in found.entries]
    except (EvaluationError, InputError):
        return "error"
    return "error" if found.unchecked else names


def why_it_differs(test, graph, assertion, theirs, ours):
    """A listing holds exactly what our check allows, which in three ways OpenFGA's does not."""
    asked, context = assertion["request"], assertion.get("context")

    def allows(user):
        return graph.check(user, asked["relation"], asked["object"], context)

    if ours == "error" or not all(map(allows, ours)):
        return None
    if test in ANSWERED_ON_PURPOSE:
        return "it gives up after 25 steps"
    if theirs == "error" and ours:
        return "it fails on a condition, though another path proves the relation"
    # Such as `folder:x#viewer` for `viewer from parent`. The users in it are listed either way.
    passed_through = "#" in asked["filters"][0] and (
        theirs == "error" or not any(map(allows, set(theirs) - set(ours)))
    )
    return "it counts usersets that no relationship names" if passed_through else None


@pytest.mark.parametrize(
    ("kind", "counts"),
    [
        ("listObjectsAssertions", {"same": 345}),
        (
            "listUsersAssertions",
            {
                "same": 362,
                "it counts usersets that no relationship names": 21,
                "it fails on a condition, though another path proves the relation": 2,
                "it gives up after 25 steps": 1,
            },
        ),
    ],
)
def test_list_assertions(kind, counts):
    seen = Counter()
    for test in cases("consolidated_1_1_tests.yaml")["tests"] + cases("abac_tests.yaml")["tests"]:
        stored = []
        for stage in test["stages"]:
            stored += rows(stage.get("tuples"))
            graph = graph_of(parse_model(stage["model"], test["name"]), stored)
            for each in stage.get(kind) or ():
                theirs = "error" if "errorCode" in each else sorted(each.get("expectation") or ())
                ours = listed(graph, each)
                why = "same" if ours == theirs else None
                why = why or why_it_differs(test["name"], graph, each, theirs, ours)
                assert why, (test["name"], each, ours)
                seen[why] += 1
    assert seen == counts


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
