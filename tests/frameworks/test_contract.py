"""What holds in every framework."""

import os
import pickle
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import pytest
from pydantic import AfterValidator

from sayso import Answer
from sayso.gate.admin.relationships import remove_rows
from sayso.relations.relationship import Relationship
from tests.frameworks.drivers import DRIVERS, LangChain, LangChainAsync, OpenAIAgents, PydanticAI
from tests.frameworks.records import allowed, answers, outcomes
from tests.server.serving import serving

WRITE = ("write_evaluation", {"employeeId": 100, "comment": "good"})
WRITTEN = [("write", 100, "good")]
OLD_PERIOD = ("read_evaluation", {"employeeId": 100, "period": "2025-H2"})
NO_ACCESS = "Sayso refused this call: the user has no access to what it names."
can_edit = pytest.mark.parametrize("framework", [LangChain, LangChainAsync, PydanticAI])


def test_an_allowed_call_runs_and_is_recorded_once(app, hr):
    done = app.start(("read_evaluation", {"employeeId": 100, "period": "2026-H2"}))
    assert (app.ran, done.told) == ([("read", 100, "2026-H2")], ["meets expectations"])
    assert (allowed(hr), outcomes(hr)) == (["MODE_APPROVED"], ["success"])


def test_a_denial_reaches_the_model(app, hr):
    done = app.start(("read_evaluation", {"employeeId": 200, "period": "2026-H1"}))
    assert (app.ran, done.requests, done.told) == ([], [], [NO_ACCESS])
    assert [each["reason"] for each in hr.records("decision")] == ["not_related"]


def test_arguments_are_checked_as_the_tool_gets_them(app, hr):
    app.start(("read_evaluation", {"employeeId": "0100"}))
    assert app.ran == [("read", 100, "2026-H1")]
    assert hr.records("decision")[0]["targets"] == ["employee:100"]


def test_a_validator_cannot_change_the_target_after_the_check(app):
    def read_evaluation(employeeId: Annotated[int, AfterValidator(lambda n: n + 100)], period: str):
        """Reads the next department's evaluation."""
        app.ran.append(employeeId)

    app.tools = [read_evaluation]
    done = app.start(("read_evaluation", {"employeeId": 100, "period": "2026-H1"}))
    assert (app.ran, done.told) == ([], [NO_ACCESS])


def test_arguments_that_do_not_fit_the_tool_run_nothing(app, hr):
    done = app.start(("write_evaluation", {"employeeId": "mina"}))
    assert (app.ran, done.requests, len(done.told), allowed(hr)) == ([], [], 1, [])


def test_nothing_runs_outside_a_run(framework, gate):
    app = framework(gate)
    assert "no run is active" in app.start(WRITE).told[0]
    assert app.ran == []


def test_a_run_can_stand_in_for_the_gate(framework, gate):
    app = framework(gate.start(user="mina", agent="assistant"))
    assert app.start(("read_evaluation", {"employeeId": 100})).told == ["meets expectations"]


def test_ask_then_approve(app, hr):
    paused = app.start(WRITE)
    assert (app.ran, len(paused.requests)) == ([], 1)
    assert app.resume(paused.saved, "approve").told == ["saved"]
    assert (app.ran, allowed(hr), outcomes(hr)) == (WRITTEN, ["HUMAN_APPROVED"], ["success"])
    assert answers(hr) == [("approved", "approver")]


def test_an_approval_is_spent_once(app):
    paused = app.start(WRITE)
    app.resume(paused.saved, "approve")
    assert "holding this call" in app.resume(paused.saved, "approve").told[0]
    assert app.ran == WRITTEN


def test_ask_then_reject(app, hr):
    paused = app.start(WRITE)
    assert len(app.resume(paused.saved, "reject").told) == 1
    assert answers(hr) == [("rejected", "approver")]
    assert hr.records("decision")[-1]["reason"] == "rejected"
    assert "a person said no" in app.resume(paused.saved, "approve").told[0]
    assert app.ran == []


def test_a_right_revoked_during_the_pause(app, hr):
    paused = app.start(WRITE)
    remove_rows(hr.project(), [Relationship("user:dana", "head", "org:eng")], "test")
    assert (app.resume(paused.saved, "approve").told, app.ran) == ([NO_ACCESS], [])


@pytest.mark.parametrize("where", ["framework", "inbox"])
def test_a_no_stays_a_no_when_the_question_has_gone(app, hr, where):
    paused = app.start(WRITE)
    if where == "inbox":
        hr.approve(paused.requests[0], Answer.no())
    hr.edit_policy("mode: ask", "mode: auto")
    app.resume(paused.saved, "approve" if where == "inbox" else "reject")
    assert (app.ran, hr.records("decision")[-1]["reason"]) == ([], "rejected")
    app.start(WRITE)
    assert app.ran == WRITTEN


def test_a_no_in_the_framework_voids_a_yes_in_the_inbox(app, hr):
    paused = app.start(WRITE)
    hr.approve(paused.requests[0])
    app.resume(paused.saved, "reject")
    assert (len(app.start(WRITE).requests), app.ran) == (1, [])


def test_a_yes_in_the_framework_is_no_phrase(app, hr):
    paused = app.start(OLD_PERIOD)
    assert f"sayso approve {paused.requests[0]}" in app.resume(paused.saved, "approve").told[0]
    assert (app.ran, answers(hr)) == ([], [])


def test_a_phrase_in_the_inbox_lets_the_resume_pass(app, hr):
    paused = app.start(OLD_PERIOD)
    hr.approve(paused.requests[0])
    app.resume(paused.saved, "approve")
    assert (app.ran, allowed(hr)) == ([("read", 100, "2025-H2")], ["HUMAN_APPROVED"])


def test_the_user_cannot_answer_for_a_named_approver(app, hr):
    hr.edit_policy("redact: [comment]", "approvers: {relation: account}")
    assert "holding this call" in app.resume(app.start(WRITE).saved, "approve").told[0]
    assert app.ran == []


def test_each_call_of_a_turn_runs_once(app):
    other = ("write_evaluation", {"employeeId": 100, "comment": "fine"})
    paused = app.start(WRITE, ("read_evaluation", {"employeeId": 100}), other)
    assert (len(set(paused.requests)), app.ran) == (2, [("read", 100, "2026-H1")])
    app.resume(paused.saved, "approve")
    assert sorted(app.ran) == [("read", 100, "2026-H1"), ("write", 100, "fine"), *WRITTEN]


@can_edit
@pytest.mark.parametrize(("employee", "ran"), [(100, [("write", 100, "edited")]), (200, [])])
def test_edited_arguments_are_decided_again(app, hr, employee, ran):
    paused = app.start(WRITE)
    for _ in range(2):
        app.resume(paused.saved, {"employeeId": employee, "comment": "edited"})
        assert app.ran == ran
    assert answers(hr)[0] == ("rejected", "approver")


@can_edit
def test_an_edit_does_not_get_round_a_no(app, hr):
    paused = app.start(WRITE)
    hr.approve(paused.requests[0], Answer.no())
    done = app.resume(paused.saved, {"employeeId": 100, "comment": "edited"})
    assert (app.ran, "a person said no" in done.told[0]) == ([], True)


def test_an_approver_answers_without_a_pause(framework, hr):
    app = framework(hr.run(approver=lambda request: True))
    assert (app.start(WRITE).requests, app.ran, allowed(hr)) == ([], WRITTEN, ["HUMAN_APPROVED"])


def test_results_are_filtered(app):
    (told,) = app.start(("search_evaluations", {"readable": True})).told
    assert ("100" in told, "200" in told, "total" in told) == (True, False, False)


def test_a_result_that_cannot_be_filtered_is_withheld(app):
    told = app.start(("search_evaluations", {"readable": False})).told
    assert told == ["Sayso withheld the result, because it could not check it."]


def test_the_text_of_a_filtered_tools_error_is_withheld(app):
    from langchain_core.tools import StructuredTool, ToolException
    from pydantic_ai import ModelRetry

    def search_evaluations() -> str:
        """Fails in the way that the framework passes on to the model."""
        raise (ModelRetry if isinstance(app, PydanticAI) else ToolException)("row 200 is broken")

    app.tools = [search_evaluations]
    if isinstance(app, LangChain):
        app.tools = [StructuredTool.from_function(search_evaluations, handle_tool_error=True)]
    (told,) = app.start(("search_evaluations", {})).told
    assert "withheld" in told and "200" not in told


def test_a_failure_is_recorded(app, hr):
    hr.edit_policy("mode: ask", "mode: auto")
    with suppress(RuntimeError):  # whether it reaches the application is the framework's choice
        app.start(("write_evaluation", {"employeeId": 100, "comment": "crash"}))
    assert [each["error"] for each in hr.records("result")] == ["RuntimeError"]


def test_with_a_server_only_its_inbox_can_say_yes(hr):
    with serving(hr) as server, server.gate() as gate, gate.start("dana", "assistant") as run:
        for framework in DRIVERS:
            app = framework(gate)
            paused = app.start(WRITE)
            assert "holding this call" in app.resume(paused.saved, "approve").told[0]
            assert (app.ran, run.wait(paused.requests[0])) == ([], False)
            hr.approve(paused.requests[0])
            assert run.wait(paused.requests[0])
            assert (app.resume(paused.saved, "approve").told, app.ran) == (["saved"], WRITTEN)


RESUME = """
import pickle, sys
from sayso import Gate
framework, policy, saved = pickle.load(sys.stdin.buffer)
app = framework(Gate.open(policy).start(user="dana", agent="assistant"))
app.resume(saved, "approve")
print(app.ran)
"""


@pytest.mark.parametrize("framework", [OpenAIAgents, LangChain, PydanticAI])
def test_another_process_resumes(app, framework, hr):
    given = pickle.dumps((framework, hr.policy, app.start(WRITE).saved))
    env = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    printed = subprocess.check_output([sys.executable, "-c", RESUME], input=given, env=env)
    assert (printed.decode().strip(), allowed(hr)) == (str(WRITTEN), ["HUMAN_APPROVED"])
