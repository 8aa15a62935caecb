"""A limit holds when a host's own dialog answers."""

import pytest

from tests.hooks.support import InProcess, decisions, trust


@pytest.fixture
def claude(coding):
    coding.extend_policy("limits: {cap: {operations: [shell.execute], per: run, max: 2}}\n")
    trust(coding)
    return InProcess("claude", coding)


def test_a_yes_in_the_dialog_is_spent(claude):
    for _ in range(2):
        assert claude.shell("npm run build").verdict == "ask"
        claude.then()
    claude.event("UserPromptSubmit", prompt="go on")
    assert not claude.shell("ls").runs
    assert decisions(claude.workspace)[-1]["reason"] == "limit_reached"


def test_an_open_dialog_keeps_its_room_until_the_turn_is_over(claude):
    verdicts = [claude.shell(f"npm run {name}").verdict for name in ("a", "b", "c")]
    assert verdicts == ["ask", "ask", "deny"]
    claude.event("UserPromptSubmit", prompt="no, none of these")
    assert [claude.shell("ls").runs for _ in range(3)] == [True, True, False]
