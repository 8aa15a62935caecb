"""The SDK's real agent loop. It starts the Claude Code that it bundles, so it is isolated too."""

import asyncio
import json
import runpy

import pytest
from claude_agent_sdk import (
    ClaudeAgentOptions,
    HookMatcher,
    PermissionResultAllow,
    PermissionResultDeny,
    create_sdk_mcp_server,
    query,
    tool,
)

from sayso import Answer
from sayso.claude_agent_sdk import guard, request_of
from sayso.gate.admin.relationships import remove_rows
from sayso.relations.relationship import Relationship
from tests.frameworks.drivers import hr_tools
from tests.frameworks.records import allowed, answers, outcomes
from tests.frameworks.test_examples import EXAMPLES
from tests.real_hosts.clients import Claude, claude_variables

pytestmark = pytest.mark.filterwarnings("ignore::claude_agent_sdk.CanUseToolShadowedWarning")

WRITE = ("mcp__hr__write_evaluation", {"employeeId": 100, "comment": "good"})
WRITTEN = [("write", 100, "good")]
YES = PermissionResultAllow()


def read(employee, period="2026-H1"):
    return "mcp__hr__read_evaluation", {"employeeId": employee, "period": period}


def search(readable):
    return "mcp__hr__search_evaluations", {"readable": readable}


class App:
    def __init__(self, gate, model, folder):
        self.gate, self.model, self.folder = gate, model, folder
        self.ran, self.asked = [], []

    def go(self, *steps, person=None, subagent=(), **options):
        """`person` is given Sayso's request, and stands behind `can_use_tool`."""

        async def can_use_tool(name, args, context):
            self.asked.append(context.title or context.display_name)
            return person(request_of(context))

        async def session():
            async for _ in query(prompt="go", options=guard(self.gate, settings)):
                pass

        settings = ClaudeAgentOptions(
            cwd=self.folder,
            env=claude_variables(self.model),
            mcp_servers={"hr": create_sdk_mcp_server("hr", tools=self.tools())},
            can_use_tool=person and can_use_tool,
            **options,
        )
        self.model.script(*steps, subagent=subagent)
        asyncio.run(asyncio.wait_for(session(), 180))
        return self.model.agent.told

    def tools(self):
        def served(function):
            async def handle(args):
                return {"content": [{"type": "text", "text": json.dumps(function(**args))}]}

            types = {k: v for k, v in function.__annotations__.items() if k != "return"}
            return tool(function.__name__, function.__doc__, types)(handle)

        return [served(function) for function in hr_tools(self.ran)]


@pytest.fixture
def app(hr, model):
    hr.edit_policy("evaluation.search:\n", "evaluation.search:\n    tools: [search_evaluations]\n")
    for name in ("read_evaluation", "write_evaluation", "search_evaluations"):
        hr.edit_policy(f"[{name}]", f"[mcp__hr__{name}]")
    with hr.gate() as gate, gate.start(user="dana", agent="assistant"):
        yield App(gate, model, hr.folder)


@pytest.mark.parametrize("mode", ["default", "bypassPermissions"])
def test_allow_deny_and_an_ask_with_nobody_there(app, hr, mode):
    told = app.go(read(100), read(200), WRITE, permission_mode=mode)
    assert app.ran == [("read", 100, "2026-H1")]
    assert "meets expectations" in told[0]
    assert "the user has no access" in told[1]
    assert "sayso approve req-" in told[2]
    assert (allowed(hr), outcomes(hr)) == (["MODE_APPROVED"], ["success"])


def test_a_retry_spends_an_approval_from_the_inbox_once(app, hr):
    def approve():
        hr.approve(hr.records("decision")[-1]["request"])

    app.go(WRITE, approve, WRITE, WRITE)
    assert (app.ran, allowed(hr)) == (WRITTEN, ["HUMAN_APPROVED"])


def test_ask_then_approve(app, hr):
    app.go(read(100), WRITE, person=lambda _: YES, allowed_tools=[WRITE[0]])
    assert (app.ran[1:], len(app.asked)) == (WRITTEN, 1)
    assert app.asked[0].startswith("evaluation.write employee:100")
    assert (allowed(hr), outcomes(hr)) == (["MODE_APPROVED", "HUMAN_APPROVED"], ["success"] * 2)


def test_ask_then_reject(app, hr):
    (told,) = app.go(WRITE, person=lambda _: PermissionResultDeny(message="Not this year."))
    assert "a person said no. Not this year." in told
    assert (app.ran, answers(hr)) == ([], [("rejected", "approver")])


def test_a_no_can_stop_the_agent(app):
    app.go(WRITE, read(100), person=lambda _: PermissionResultDeny(interrupt=True))
    assert (app.ran, len(app.asked)) == ([], 1)


@pytest.mark.parametrize("reply", [lambda _: True, lambda _: 1 / 0], ids=["unclear", "crash"])
def test_only_a_clear_yes_runs_the_call(app, hr, reply):
    assert len(app.go(WRITE, person=reply, permission_mode="bypassPermissions")) == 1
    assert (app.ran, allowed(hr), len(app.asked)) == ([], [], 1)


def test_a_right_revoked_during_the_pause(app, hr):
    def person(_):
        remove_rows(hr.project(), [Relationship("user:dana", "head", "org:eng")], "test")
        return YES

    assert "the user has no access" in app.go(WRITE, person=person)[0]
    assert app.ran == []


def test_a_no_in_the_inbox_stays_a_no(app, hr):
    def person(request):
        hr.approve(request, Answer.no())
        hr.edit_policy("mode: ask", "mode: auto")
        return YES

    assert "a person said no" in app.go(WRITE, person=person)[0]
    assert app.ran == []


def test_a_yes_is_no_phrase(app):
    assert "sayso approve req-" in app.go(read(100, "2025-H2"), person=lambda _: YES)[0]
    assert app.ran == []


def test_edited_arguments_are_decided_again(app):
    edits = iter({"employeeId": each, "comment": "edited"} for each in (200, 100))
    app.go(WRITE, WRITE, person=lambda _: PermissionResultAllow(updated_input=next(edits)))
    assert app.ran == [("write", 100, "edited")]


def hook(event, **output):
    async def answer(*_):
        return {"hookSpecificOutput": {"hookEventName": event, **output}}

    return {event: [HookMatcher(hooks=[answer])]}


def test_another_hook_cannot_answer_for_the_person(app):
    hooks = hook("PermissionRequest", decision={"behavior": "allow"})
    app.go(WRITE, person=lambda _: PermissionResultDeny(), hooks=hooks)
    assert (app.ran, len(app.asked)) == ([], 1)


def test_another_hook_cannot_change_a_call(app):
    hooks = hook("PreToolUse", permissionDecision="allow", updatedInput=read(200)[1])
    assert "changed it after it was checked" in app.go(read(100), hooks=hooks)[0]
    assert app.ran == []


def test_claudes_own_question_cannot_change_a_call(app, hr):
    replies = iter([PermissionResultAllow(updated_input=read(200)[1]), YES])
    hooks = hook("PreToolUse", permissionDecision="ask")
    told = app.go(read(100), read(100), person=lambda _: next(replies), hooks=hooks)
    assert "changed it after it was checked" in told[0]
    assert (app.ran, outcomes(hr)) == ([("read", 100, "2026-H1")], ["failure", "success"])


def test_results_are_filtered_or_withheld(app):
    kept, withheld = app.go(search(True), search(False))
    assert ("100" in kept, "200" in kept, "total" in kept) == (True, False, False)
    assert ("withheld" in withheld, "200" in withheld) == (True, False)


def test_a_built_in_tool_whose_result_needs_filtering_does_not_run(app, hr):
    hr.edit_policy("[mcp__hr__search_evaluations]", "[shell.execute]")
    (told,) = app.go(("Bash", {"command": "touch made.txt"}), permission_mode="bypassPermissions")
    assert ("only the results of MCP" in told, (hr.folder / "made.txt").exists()) == (True, False)


def test_a_failure_is_recorded(app, hr):
    app.go((WRITE[0], {"employeeId": 100, "comment": "crash"}), person=lambda _: YES)
    assert outcomes(hr) == ["failure"]


def test_nothing_runs_outside_a_run(app, hr):
    app.gate = hr.gate()
    assert "no run is active" in app.go(read(100), permission_mode="bypassPermissions")[0]
    assert app.ran == []


def test_built_in_tools_under_the_coding_preset(coding, model):
    claude, replies = Claude(coding, model), iter([YES, PermissionResultDeny()])
    with coding.run() as run:
        app = App(run, model, coding.folder)
        told = app.go(
            claude.read("README.md"),
            claude.write("made.txt"),
            claude.shell("rm src/app.py"),
            claude.shell("echo 'mode: auto' >> sayso.yaml"),
            person=lambda _: next(replies),
            permission_mode="bypassPermissions",
        )
    assert ("# App" in told[0], "only a person changes" in told[3]) == (True, True)
    assert [(coding.folder / name).exists() for name in ("made.txt", "src/app.py")] == [True, True]
    assert allowed(coding) == ["MODE_APPROVED", "HUMAN_APPROVED"]


def test_a_search_that_could_print_a_secret_is_held(coding):
    coding.write(".env", "KEY=hunter2\n")
    event = {"session_id": "s", "hook_event_name": "PreToolUse", "cwd": str(coding.folder)}
    event |= {"tool_name": "Grep", "tool_input": {"pattern": "KEY", "output_mode": "content"}}
    with coding.run() as run:
        (before,) = guard(run).hooks["PreToolUse"][-1].hooks
        asyncio.run(before(event, "1", None))
    assert [each["verdict"] for each in coding.records("decision")] == ["ask"]


def test_a_subagent_is_guarded(coding, model):
    claude = Claude(coding, model)
    with coding.run() as run:
        App(run, model, coding.folder).go(
            claude.delegate(), subagent=[claude.write("made.txt")], permission_mode="acceptEdits"
        )
    assert "sayso approve req-" in model.subagent.told[0]
    assert not (coding.folder / "made.txt").exists()


def test_the_users_reply_to_a_question_gets_through(coding, model):
    choices = [{"label": each, "description": each} for each in ("red", "blue")]
    question = {"question": "Which?", "header": "Colour", "options": choices, "multiSelect": False}
    reply = {"questions": [question], "answers": {"Which?": "blue"}}
    with coding.run() as run:
        (told,) = App(run, model, coding.folder).go(
            ("AskUserQuestion", {"questions": [question]}),
            person=lambda _: PermissionResultAllow(updated_input=reply),
        )
    assert "blue" in told


@pytest.mark.parametrize("typed", ["y", "n"])
def test_the_example(typed, workspace, model, monkeypatch, capsys):
    for name, value in claude_variables(model).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("builtins.input", lambda _: typed)
    model.script(("mcp__shop__refund", {"order": "A-17", "amount": 40}))
    runpy.run_path(str(EXAMPLES / "with_claude_agent_sdk.py"))
    assert capsys.readouterr().out == "Refunded 40 on A-17.\n" * (typed == "y") + "Done.\n"
