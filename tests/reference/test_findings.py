"""Each difference that the reference has found, as a case of its own."""

import pytest

from sayso.core.call import Call
from sayso.gate.backend import RunSpec
from sayso.gate.engine.engine import Engine

WRITE = {"employeeId": 100, "period": "2026-H1", "comment": "good"}


@pytest.fixture
def rewrites(hr):
    hr.extend_policy("  rewrite-1: {tier: medium, operations: [evaluation.write], lasts: 1m}\n")
    return hr


@pytest.mark.parametrize("hidden", ["write", "medium", "rewrite", "1", "100"])
def test_a_redacted_value_does_not_change_what_is_asked(rewrites, hidden):
    run = rewrites.run()
    asked = run.authorize("evaluation.write", WRITE | {"comment": hidden})
    assert (asked.verdict, asked.tier) == ("ask", "medium")
    rewrites.approve(asked.request)
    assert run.exception_is_open("rewrite-1", "employee:100")


def test_a_plain_yes_does_not_open_an_exception_that_has_closed_since(rewrites):
    project = rewrites.project()
    engine = Engine(project)
    run = engine.start(RunSpec(user="dana", agent="assistant"))
    rewrites.approve(engine.authorize(run, Call("evaluation.write", WRITE)).request)
    other = Call("evaluation.write", WRITE | {"comment": "bad"})
    while_open = engine.authorize(run, other)
    assert while_open.tier == "plain"
    rewrites.approve(while_open.request)

    later = project.clock() + 120
    project.clock = lambda: later
    decision = engine.authorize(run, other)
    assert (decision.verdict, decision.tier) == ("ask", "medium")
