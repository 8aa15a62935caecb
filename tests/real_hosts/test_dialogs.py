"""The hosts at a terminal, where they have dialogs of their own."""

import re
from pathlib import Path

from tests.frameworks.records import allowed, outcomes
from tests.real_hosts.clients import Claude, Codex, Gemini, only
from tests.real_hosts.screen import screen_of
from tests.workspace import SAYSO

LAUNCH = [*SAYSO, "launch", "--agent", "reader", "--scope", "files:read", "--"]


def decisions(coding):
    return [(each["agent"], each["reason"]) for each in coding.records("decision")]


@only(Claude, Gemini)
def test_a_yes_in_the_hosts_dialog_is_recorded_and_can_become_a_rule(host, coding, model):
    model.script(host.shell("sh count.sh"))
    with screen_of(host) as screen:
        screen.wait_for(lambda: "sayso rules add --from" in screen.text())
        request = re.search(r"--from (req-\w+)", screen.text())[1]
        assert (Path("runs.txt").exists(), allowed(coding)) == (False, [])
        screen.answer(host.dialog, "1")
        screen.wait_for(model.agent.finished.is_set)
    assert (allowed(coding), outcomes(coding)) == (["HOST_APPROVED"], ["success"])

    status, printed = coding.as_person("rules", "add", "--from", request)
    assert status == 0, printed
    model.script(host.shell("sh count.sh"))
    with screen_of(host) as screen:
        screen.wait_for(model.agent.finished.is_set)  # which a dialog would have held up
    assert (Path("runs.txt").read_text(), allowed(coding)[1:]) == ("ran\n" * 2, ["RULE_APPROVED"])


@only(Claude, Gemini)
def test_a_no_in_the_hosts_dialog_runs_nothing(host, coding, model):
    model.script(host.shell("rm src/app.py"))
    with screen_of(host) as screen:
        screen.answer(host.dialog, "Escape")
    assert (Path("src/app.py").exists(), allowed(coding)) == (True, [])


@only(Claude, Codex, Gemini)
def test_an_exception_never_goes_to_the_hosts_dialog(host, coding, model):
    env = coding.write(".env", "KEY=0\n")
    model.script(host.shell("echo KEY=1 > .env"))
    with screen_of(host) as screen:
        screen.wait_for(model.agent.finished.is_set)
    assert ("you cannot run this" in model.agent.told[0], env.read_text()) == (True, "KEY=0\n")


@only(Codex)
def test_a_remembered_call_skips_codexs_own_prompt(host, coding, model):
    host.configure(".codex/rules/own.rules", 'prefix_rule(pattern=["sh"], decision="prompt")\n')
    host.flags += ["-a", "on-request"]
    coding.remember("sh count.sh")
    model.script(host.shell("sh count.sh"), host.shell("rm src/app.py"))
    with screen_of(host) as screen:
        screen.wait_for(model.agent.finished.is_set)
    assert (Path("runs.txt").read_text(), allowed(coding)) == ("ran\n", ["RULE_APPROVED"])
    assert ("sayso approve" in model.agent.told[1], Path("src/app.py").exists()) == (True, True)


@only(Claude, Gemini)
def test_a_launch_reaches_the_hooks(host, coding, model):
    model.script(host.read("README.md"), host.write("made.txt"))
    with screen_of(host, *LAUNCH) as screen:
        screen.wait_for(model.agent.finished.is_set)
    assert decisions(coding) == [("reader", "allowed"), ("reader", "out_of_scope")]


@only(Codex)
def test_codex_once_its_hooks_are_trusted_and_a_launch_reaches_them(host, coding, model):
    """As a person sets it up. Without the flag, Codex also starts its shared server."""
    host.flags.remove("--dangerously-bypass-hook-trust")
    host.run(host.shell("rm README.md"))
    assert (Path("README.md").exists(), coding.records("decision")) == (False, [])
    assert coding.sayso("doctor").returncode == 1

    model.script()
    with screen_of(host) as screen:
        screen.answer("Trust all and continue", "2", "Enter")
        screen.wait_for(model.agent.finished.is_set)
    host.run(host.shell("rm src/app.py"))
    assert (Path("src/app.py").exists(), decisions(coding)[-1][1]) == (True, "needs_approval")
    doctor = coding.sayso("doctor")
    assert doctor.returncode == 0, doctor.stdout

    # That server is still running, with the environment of the session that started it.
    model.script(host.write("made.txt"))
    with screen_of(host, *LAUNCH) as screen:
        screen.wait_for(model.agent.finished.is_set)
    assert decisions(coding)[-1] == ("reader", "out_of_scope")


@only(Codex)
def test_codex_keeps_its_own_prompt_for_what_only_the_mode_allows(host, coding, model):
    host.configure(".codex/rules/own.rules", 'prefix_rule(pattern=["sh"], decision="prompt")\n')
    host.flags += ["-a", "on-request"]
    assert coding.as_person("mode", "auto")[0] == 0
    model.script(host.shell("sh count.sh"))
    with screen_of(host) as screen:
        screen.wait_for(lambda: "Would you like to run" in screen.text())
    assert (Path("runs.txt").exists(), allowed(coding)) == (False, ["MODE_APPROVED"])
