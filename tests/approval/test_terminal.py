"""The prompt, in a real pseudo-terminal."""

import json
import re
import sys
import threading

import pytest

from sayso.approval.approver import Answer
from sayso.approval.requests import Person
from sayso.gate.approvals.inbox import Inbox
from sayso.store.people import Passkey, People
from tests.workspace import finish, shell, write_file

PROMPT = r"Allow\? \[([yNamv/]+)\]"


def asked(coding, call, *options):
    """The terminal at its prompt, and the run that waits."""
    run = coding.run()
    terminal = coding.terminal("approve", run.authorize(*call).request, *options)
    terminal.expect([PROMPT, r"\(Enter is no\)"])
    return terminal, run


def test_always_covers_that_file_and_not_its_neighbour(coding):
    terminal, run = asked(coding, write_file("report.md"))
    assert f"remembers filesystem.write {coding.folder}/report.md" in terminal.before
    terminal.sendline("a")
    assert finish(terminal)[0] == 0

    assert run.authorize(*write_file("report.md", "other text")).approval == "RULE_APPROVED"
    assert run.authorize(*write_file("report2.md")).verdict == "ask"
    (rule,) = json.loads(coding.rules_file.read_text())["rules"]
    assert (rule["user"], rule["agent"]) == ("dana", "assistant")
    assert coding.records("decision")[-2]["rules"] == [rule["id"]]
    assert coding.records("rule_added")[0]["by"] == rule["created_by"]


def test_the_main_line_is_what_will_happen(coding):
    terminal, _ = asked(coding, shell("rm -rf build/"))
    assert terminal.before.strip().splitlines()[0] == "$ rm -rf build/"
    assert "assistant, for dana" in terminal.before
    assert "It deletes `build`. What cannot be undone is asked about" in terminal.before
    assert terminal.match[1] == "y/N", "no `a` for a destructive call"
    terminal.sendline("a")
    assert finish(terminal)[0] == 1
    assert not coding.rules_file.exists()


def test_an_edit_shows_its_diff(coding):
    terminal, run = asked(coding, write_file("src/app.py", "print('bye')\n"))
    assert re.search(r"-print\('hello'\)\s+\| \+print\('bye'\)", terminal.before)
    terminal.sendline("y")
    finish(terminal)
    assert run.authorize(*write_file("src/app.py", "print('bye')\n")).approval == "HUMAN_APPROVED"


@pytest.mark.parametrize("how", ["enter", "end of input", "yes please not"])
def test_anything_but_a_yes_is_a_no(coding, how):
    terminal, run = asked(coding, shell("make"))
    if how == "end of input":
        terminal.sendeof()
    else:
        terminal.sendline("" if how == "enter" else how)
    assert finish(terminal)[0] == 1
    assert run.authorize(*shell("make")).reason == "rejected"


def test_a_time_out_is_not_a_person_s_no(coding):
    terminal, run = asked(coding, shell("make"), "--timeout", "1s")
    assert finish(terminal)[0] == 1
    told = run.authorize(*shell("make"))
    assert (told.reason, "nobody answered in time" in told.message) == ("approval_expired", True)
    assert [each["cause"] for each in coding.records("request_closed")] == ["timeout"]
    assert coding.records("request_answered") == []


def test_the_agent_gets_the_reason_for_a_no(coding):
    terminal, run = asked(coding, shell("make"))
    terminal.sendline("n use the Justfile")
    finish(terminal)
    assert "use the Justfile" in run.authorize(*shell("make")).message


def test_control_characters_and_bidi_marks_are_visible(coding):
    terminal, _ = asked(coding, shell("make '\x1b[2K\rls \u202etxt.exe'"))
    assert not re.search("\x1b\\[2K|\u202e|\r(?!\n)", terminal.before)
    assert "202e" in terminal.before.lower()
    terminal.close()


def test_nothing_is_cut_off_silently(coding):
    terminal, _ = asked(coding, write_file("long.txt", "line\n" * 500 + "the hidden end\n"))
    assert "more characters are not shown" in terminal.before
    terminal.sendline("v")
    terminal.expect(PROMPT)
    assert "the hidden end" in terminal.before
    terminal.close()


@pytest.mark.parametrize(("typed", "status"), [("y", 1), ("  {phrase} ", 0), ("{phrase}0", 1)])
def test_the_medium_tier_takes_its_phrase(coding, typed, status):
    call = shell("git push origin HEAD:main")
    terminal, run = asked(coding, call)
    phrase = re.search(r"CONFIRM protected-branch-\d{4}-\d{8}", terminal.before)[0]
    terminal.sendline(typed.format(phrase=phrase))
    assert finish(terminal)[0] == status
    assert run.authorize(*call).verdict == ("ask" if status else "allow")


def test_the_high_tier_shows_the_command_and_takes_no_answer(coding):
    run, call = coding.run(), shell("git push --force origin feature")
    status, shown = coding.as_person("approve", run.authorize(*call).request)
    assert (status, "$ git push --force origin feature" in shown) == (1, True)
    assert "sayso enrol dana" in shown
    assert run.authorize(*call).reason == "person_must_run"


def test_the_high_tier_waits_for_a_passkey_if_there_is_one(coding):
    project, run, call = coding.project(), coding.run(), shell("git push --force origin feature")
    people, request = People(project.store.database), run.authorize(*call).request
    with project.store.write():
        people.set_inbox_address("http://localhost:8600")
        people.save_passkey(Passkey("id", "dana", "key", 0, 0))
    terminal = coding.terminal("approve", request)
    terminal.expect("Waiting for your passkey")
    assert f"http://localhost:8600/requests/{request}" in terminal.before
    Inbox(project).answer(request, Person("dana", "web"), Answer.once(), {"verified": True})
    assert finish(terminal)[0] == 0
    assert run.authorize(*call).allowed


def test_a_waiting_call_takes_the_turn_of_a_stale_one_and_is_mapped(coding):
    coding.run().authorize(*shell("curl https://example.com/x"))
    inbox, decisions = coding.terminal("inbox"), []
    inbox.expect(PROMPT)
    assert re.search(r"Reaches +example.com", inbox.before)
    caller = threading.Thread(
        target=lambda: decisions.append(coding.run().authorize(*shell("frobnicate")))
    )
    caller.start()
    inbox.expect(PROMPT)
    assert ("$ frobnicate" in inbox.before, inbox.match[1]) == (True, "y/N/m")
    inbox.sendline("m")
    inbox.expect("Add which")
    inbox.sendline("1")
    caller.join(60)
    assert (decisions[0].approval, decisions[0].risk) == ("MODE_APPROVED", "read")
    inbox.expect(PROMPT)
    assert "$ curl" in inbox.before
    inbox.close()


def test_a_caller_waits_while_the_inbox_is_open(coding):
    inbox, decisions = coding.terminal("inbox"), []
    inbox.expect("Waiting for requests")
    caller = threading.Thread(
        target=lambda: decisions.append(coding.run().authorize(*shell("npm run test:unit")))
    )
    caller.start()
    inbox.expect(PROMPT)
    assert "\a" in inbox.before, "a bell, since the agent waits without a word"
    inbox.sendline("y")
    caller.join(60)
    assert decisions[0].approval == "HUMAN_APPROVED"
    inbox.sendintr()
    assert finish(inbox)[0] == 0
    assert coding.run().authorize(*shell("make")).verdict == "ask", "nobody is there any more"


def test_the_terminal_approver_ignores_standard_input(coding):
    program = coding.write(
        "agent.py",
        "from sayso import Gate, TerminalApprover\n"
        "run = Gate.open(approver=TerminalApprover()).start('dana', 'assistant')\n"
        "print(run.authorize('shell.execute', {'command': 'make'}).reason)\n",
    )
    terminal = coding.spawn("sh", "-c", f'echo y | "$0" {program}', sys.executable)
    terminal.expect(PROMPT)
    terminal.sendline("")
    assert "rejected" in finish(terminal)[1]


def test_a_rule_typed_without_quotes_is_told_the_fix(coding):
    status, shown = coding.as_person("rules", "add", "npm", "test")
    assert (status, "sayso rules add 'npm test'" in shown) == (2, True)


def test_a_server_s_requests_are_not_looked_for_here(coding):
    status, shown = coding.as_person("inbox", "--server", "http://127.0.0.1:9")
    assert (status, "not through a server" in shown) == (2, True)


def test_a_rule_from_a_child_s_call_is_not_for_another_agent_of_its_name(coding):
    child = coding.run().child("helper")
    assert coding.as_person("rules", "add", "--from", child.authorize(*shell("make")).id)[0] == 0
    assert child.authorize(*shell("make")).approval == "RULE_APPROVED"
    assert coding.gate().start("dana", "helper").authorize(*shell("make")).verdict == "ask"
