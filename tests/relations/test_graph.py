"""Proof paths, cycles, limits and conditions of the relation check."""

import gc
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from sayso.base.errors import EvaluationError
from sayso.relations import graph as graph_module
from sayso.relations.graph import Graph
from sayso.relations.language import parse_model
from sayso.relations.listing import list_objects
from sayso.relations.solver import MAX_DEPTH, Solver
from sayso.relations.source import MemorySource
from tests.relations.support import HEADER, HR, graph_of, row

DOCS = f"""{HEADER}type user
type team
  relations
    define member: [user, user:*, team#member]
type doc
  relations
    define parent: [doc]
    define owner: [user, team#member]
    define cleared: [user]
    define blocked: [user, team#member, doc#reader, user with after]
    define guest: [user with before]
    define viewer: owner or guest or viewer from parent
    define editor: owner and cleared
    define reader: viewer but not blocked
    define strict: (owner or strict from parent) but not blocked
    define twice: owner or (twice from parent and also from parent)
    define also: twice
condition before(now: timestamp, deadline: timestamp) {{ now < deadline }}
condition after(hour: int) {{ hour > 18 }}
"""
ANN_OWNS = "user:ann owner doc:1"

# The rows, the relation that ann is asked about on doc:1, and the path that proves it.
CASES = {
    "direct": ([ANN_OWNS], "owner", [ANN_OWNS]),
    "somebody else": (["user:bob owner doc:1"], "owner", None),
    "ids keep their case": (["user:Ann owner doc:1"], "owner", None),
    "computed": ([ANN_OWNS], "viewer", [ANN_OWNS]),
    "from": (rows := ["doc:2 parent doc:1", "user:ann owner doc:2"], "viewer", rows),
    "from goes one way": (["doc:1 parent doc:2", "user:ann owner doc:2"], "viewer", None),
    "userset": (rows := ["team:a#member owner doc:1", "user:ann member team:a"], "owner", rows),
    "wildcard": (rows := ["team:a#member owner doc:1", "user:* member team:a"], "owner", rows),
    "the nearest": (["doc:2 parent doc:1", "user:ann owner doc:2", ANN_OWNS], "viewer", [ANN_OWNS]),
    "and, both sides": (rows := [ANN_OWNS, "user:ann cleared doc:1"], "editor", rows),
    "and, one side": ([ANN_OWNS], "editor", None),
    "but not, another": ([ANN_OWNS, "user:bob blocked doc:1"], "reader", [ANN_OWNS]),
    "but not, her": ([ANN_OWNS, "user:ann blocked doc:1"], "reader", None),
    "cycle": (["doc:2 parent doc:1", "doc:1 parent doc:2"], "viewer", None),
    "cycle with a way out": (
        ["doc:2 parent doc:1", "doc:1 parent doc:2", "user:ann owner doc:2"],
        "viewer",
        ["doc:2 parent doc:1", "user:ann owner doc:2"],
    ),
    "blocked unless blocked": ([ANN_OWNS, "doc:1#reader blocked doc:1"], "reader", None),
    "cycle under but not": (
        [
            ANN_OWNS,
            "team:a#member blocked doc:1",
            "team:b#member member team:a",
            "team:a#member member team:b",
        ],
        "reader",
        None,
    ),
    "a row that the model no longer takes": (["user:* owner doc:1"], "owner", None),
}


@pytest.mark.parametrize("name", CASES)
def test_path_whether_or_not_its_rows_are_cached(name):
    rows, relation, path = CASES[name]
    graph = graph_of(DOCS, rows)
    for _ in range(2):
        assert graph.check("user:ann", relation, "doc:1") == (path and tuple(path))


def organisation(levels):
    chain = [f"org:{level + 1} parent org:{level}" for level in range(1, levels)]
    return ["org:1 org employee:1", *chain, f"user:ceo head org:{levels}"]


@pytest.mark.parametrize("levels", [50, MAX_DEPTH - 1])
def test_a_deep_organisation_fits(levels):
    graph = graph_of(HR, organisation(levels))
    assert graph.check("user:other", "evaluation_viewer", "employee:1") is None
    assert graph.check("user:ceo", "evaluation_viewer", "employee:1") == tuple(organisation(levels))
    assert graph.check("user:other", "evaluation_viewer", "employee:1") is None


def test_a_cached_team_with_two_parents_is_managed_from_both():
    rows = ["org:a parent org:c", "org:b parent org:c", "user:a head org:a", "user:b head org:b"]
    graph = graph_of(HR, rows)
    assert graph.check("user:other", "manager", "org:c") is None
    assert graph.check("user:a", "manager", "org:c") == (rows[0], rows[2])
    assert graph.check("user:b", "manager", "org:c") == (rows[1], rows[3])


def test_fifty_levels_fit_with_an_exclusion_on_each():
    rows = [*(f"doc:{n + 1} parent doc:{n}" for n in range(1, 50)), "user:ann owner doc:50"]
    assert graph_of(DOCS, rows).check("user:ann", "strict", "doc:1") == tuple(rows)
    blocked = graph_of(DOCS, [*rows, "user:ann blocked doc:25"])
    assert blocked.check("user:ann", "strict", "doc:1") is None


def test_past_the_depth_limit_is_an_error_unless_the_answer_is_nearer():
    graph = graph_of(HR, [*organisation(MAX_DEPTH), "user:near head org:3"])
    with pytest.raises(EvaluationError, match="deeper than the limit of 1,000"):
        graph.check("user:ceo", "evaluation_viewer", "employee:1")
    assert graph.check("user:near", "evaluation_viewer", "employee:1")


def test_a_block_past_the_depth_limit_never_allows():
    nested = [f"team:{n + 1}#member member team:{n}" for n in range(MAX_DEPTH)]
    rows = [ANN_OWNS, "team:0#member blocked doc:1", *nested]
    with pytest.raises(EvaluationError, match="deeper"):
        graph_of(DOCS, rows).check("user:ann", "reader", "doc:1")


def test_width_is_not_depth():
    rows = [f"team:{n}#member owner doc:1" for n in range(5 * MAX_DEPTH)]
    last = f"user:ann member team:{len(rows) - 1}"
    graph = graph_of(DOCS, [*rows, last])
    assert graph.check("user:ann", "reader", "doc:1") == (rows[-1], last)
    assert graph.check("user:bob", "viewer", "doc:1") is None


@pytest.mark.parametrize("relation", ["viewer", "strict", "twice"])
def test_diamonds_are_walked_once(relation, monkeypatch):
    """There are 2 ** 60 ways from top to bottom."""
    pairs = [(n, upper, lower) for n in range(60) for upper in "ab" for lower in "ab"]
    rows = [f"doc:{n + 1}{upper} parent doc:{n}{lower}" for n, upper, lower in pairs]
    graph = graph_of(DOCS, [*rows, "user:ann owner doc:60b"])
    visited, visit = [], Solver._visit
    monkeypatch.setattr(Solver, "_visit", lambda *both: visited.append(both[1]) or visit(*both))
    path = graph.check("user:ann", relation, "doc:0a")
    assert 61 <= len(path) <= len(rows)
    assert graph.check("user:bob", relation, "doc:0a") is None
    assert len(visited) < 10 * len(rows)


def test_only_the_objects_on_the_way_are_loaded_and_each_once():
    rows, loaded = [*map(row, organisation(3)), row("user:x head org:elsewhere")], []

    class Noting(MemorySource):
        def load(self, objects):
            loaded.extend(objects)
            return super().load(objects)

    graph = Graph.over(parse_model(HR), Noting(rows))
    for user in ("user:ceo", "user:x"):
        graph.check(user, "evaluation_viewer", "employee:1")
    assert loaded == ["employee:1", "org:1", "org:2", "org:3"]


def test_threads_agree_while_the_cache_is_replaced(monkeypatch):
    monkeypatch.setattr(graph_module, "MAX_CACHED", 20)
    graph, users = graph_of(HR, organisation(40)), ["user:ceo", "user:other"] * 100
    with ThreadPoolExecutor(8) as pool:
        paths = pool.map(lambda user: graph.check(user, "evaluation_viewer", "employee:1"), users)
    assert list(paths) == [tuple(organisation(40)), None] * 100


GUEST = row("user:ann guest doc:1", "before", {"deadline": "2026-06-01T00:00:00Z"})


@pytest.mark.parametrize(
    ("context", "allowed"),
    [
        ({"now": "2026-05-31T23:59:59Z"}, True),
        ({"now": "2026-06-01T09:00:00+09:00"}, False),
        ({"now": "2026-07-01T00:00:00Z", "deadline": "2030-01-01T00:00:00Z"}, False),
    ],
)
def test_a_condition_takes_the_rows_values_before_the_callers(context, allowed):
    assert bool(graph_of(DOCS, [GUEST]).check("user:ann", "viewer", "doc:1", context)) is allowed


@pytest.mark.parametrize("context", [{}, {"hour": "late"}, {"hour": True}, {"hour": 2**70}])
def test_a_block_whose_condition_fails_never_allows(context):
    graph = graph_of(DOCS, [ANN_OWNS, row("user:ann blocked doc:1", "after")])
    with pytest.raises(EvaluationError, match="`hour`"):
        graph.check("user:ann", "reader", "doc:1", context)
    assert graph.check("user:ann", "reader", "doc:1", {"hour": 9})


@pytest.mark.parametrize(
    ("question", "cause"),
    [
        ("ann owner doc:1", "not a user"),
        ("user:ann owner doc:*", "not an object"),
        ("user:ann owner doc:1#owner", "not an object"),
        ("user:ann owns doc:1", "no relation `owns`"),
        ("user:ann owner file:1", "no type `file`"),
    ],
)
def test_a_malformed_question_is_an_error(question, cause):
    with pytest.raises(EvaluationError, match=cause):
        graph_of(DOCS, [ANN_OWNS]).check(*question.split())


def test_an_objects_rows_can_come_from_a_lookup_instead_of_the_store():
    stored = graph_of(HR, ["user:ann head org:a", "user:old account employee:1"])
    asked = []

    def lookup(name):
        asked.append(name)
        return [row(f"org:a org {name}")]

    graph = stored.overlay(lookups={"employee": lookup})
    path = graph.check("user:ann", "evaluation_viewer", "employee:1")
    assert path == ("org:a org employee:1", "user:ann head org:a")
    assert graph.check("user:old", "evaluation_viewer", "employee:1") is None
    assert asked == ["employee:1"]
    assert stored.check("user:ann", "evaluation_viewer", "employee:1") is None
    with pytest.raises(EvaluationError, match="none can be listed"):
        list_objects(graph, "user:ann", "evaluation_viewer", "employee")


@pytest.mark.parametrize("answer", ["user:eve head org:a", "user:eve owner employee:1"])
def test_a_lookup_speaks_only_of_its_own_object_and_in_the_models_terms(answer):
    graph = graph_of(HR, []).overlay(lookups={"employee": lambda _: [row(answer)]})
    with pytest.raises(EvaluationError, match="the lookup of `employee:1` does not fit"):
        graph.check("user:eve", "evaluation_viewer", "employee:1")


@pytest.mark.parametrize("how", ["cleared", "let go"])
def test_a_cache_whose_rows_form_a_cycle_is_freed(how):
    model = parse_model(HR)
    rule = model.rules["org"]["manager"]
    gc.collect()
    before = sys.getrefcount(rule)  # each node holds one
    graph = graph_of(model, ["org:a parent org:b", "org:b parent org:a"])
    assert graph.check("user:ann", "manager", "org:a") is None
    assert sys.getrefcount(rule) == before + 2
    if how == "cleared":
        graph.rows.clear()
    else:
        del graph
        gc.collect()
    assert sys.getrefcount(rule) == before
