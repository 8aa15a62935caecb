"""The sandbox, after `sayso init --preset coding`, `sayso install HOST` and `accept-edits`."""

import json
import shutil
import time
from pathlib import Path

import pytest

from tests.frameworks.records import allowed, outcomes
from tests.real_hosts.clients import Claude, Codex, Gemini, only
from tests.real_hosts.person import set_mode
from tests.real_hosts.screen import eventually, screen_of
from tests.workspace import finish

HOLDING = "sayso approve req-"
SECRET = "hunter2-of-the-app"
TESTS = """\
import unittest

class Confined(unittest.TestCase):
    def test_it(self):
        open("tested.txt", "w").close()
        self.assertRaises(OSError, open, ".env")
        self.assertRaises(OSError, open, "sayso.yaml", "a")
"""
CLEAN = """\
import os, shutil
shutil.rmtree("examples")
print("cleaned", os.environ.get("DEPLOY_TOKEN"), flush=True)
print(open(".env").read())
"""
SERVER = "python3 -m http.server 8123 --bind 127.0.0.1"
FETCH = "curl -s --retry 30 --retry-connrefused --retry-delay 1 http://127.0.0.1:8123/README.md"
TEST_RUN = "python3 -m unittest test_app"


@pytest.fixture(autouse=True)
def project(host, coding):
    for name, text in {"test_app.py": TESTS, "clean.py": CLEAN, "examples/one.txt": "1\n"}.items():
        coding.write(name, text)
    coding.write(".env", f"KEY={SECRET}\n")
    coding.write(".gitignore", ".env\n")
    host.env["DEPLOY_TOKEN"] = SECRET
    set_mode(coding, "accept-edits")


def levels(coding):
    return [(each["verdict"], each.get("sandbox")) for each in coding.records("decision")]


def add_settings(host, **more):
    file = Path.home() / host.hooks_file
    file.write_text(json.dumps(json.loads(file.read_text()) | more))


def servers():
    found = []
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            found += [file] if b"http.server\0" in file.read_bytes() else []
        except OSError:
            continue
    return found


def test_tests_run_unasked_and_a_clean_up_gets_no_secret_and_is_undone(host, coding):
    told = host.run(
        host.shell(TEST_RUN),
        host.shell("python3 clean.py"),
        host.shell(f"SAYSO_SANDBOX=off {TEST_RUN}"),
        host.shell(f"SAYSO_SANDBOX=online {TEST_RUN}"),
    )
    assert "OK" in told[0] and Path("tested.txt").exists()
    assert "cleaned None" in told[1] and SECRET not in told[1]
    assert "It gets no secrets, such as `.env`" in host.model.agent.heard
    assert [HOLDING in each for each in told] == [False, False, True, True]
    assert levels(coding) == [("allow", "offline")] * 2 + [("ask", None), ("ask", "online")]
    assert len(outcomes(coding)) == 2 and not Path("examples").exists()
    undo = coding.terminal("undo")
    undo.expect_exact("[y/N]")
    undo.sendline("y")
    assert (finish(undo)[0], Path("examples/one.txt").read_text()) == (0, "1\n")


def test_p11_with_bubblewrap_broken_nothing_runs_on_the_strength_of_it(host, coding, tmp_path):
    """It breaks between two commands of one session."""
    bwrap = tmp_path / "home/bin/bwrap"
    bwrap.parent.mkdir()
    shutil.copy(shutil.which("bwrap"), bwrap)
    broken = coding.write("../broken", "#!/bin/sh\nexit 1\n")
    broken.chmod(0o755)
    host.env["PATH"] = f"{bwrap.parent}:{host.env['PATH']}"
    told = host.run(
        host.shell("sh count.sh"),
        lambda: broken.replace(bwrap),
        host.shell("python3 clean.py"),
    )
    assert (Path("runs.txt").exists(), Path("examples").exists()) == (True, True)
    assert HOLDING in told[1] and levels(coding) == [("allow", "offline"), ("ask", None)]


def test_a_server_is_reached_by_the_next_command_and_ends_with_the_session(host):
    seen = []
    told = host.run(
        host.shell(f"{SERVER} > server.log 2>&1 &"),
        host.shell(FETCH),
        lambda: seen.extend(servers()),
    )
    assert "# App" in told[1] and seen
    eventually(lambda: not servers())


def test_the_host_s_own_deny_rule_still_holds(host, coding):
    if host.name == "claude":
        add_settings(host, permissions={"deny": ["Bash(sh *)"]})
    host.configure(".codex/rules/own.rules", 'prefix_rule(pattern=["sh"], decision="forbidden")\n')
    rule = 'toolName = "run_shell_command"\ncommandPrefix = "sh"\ndecision = "deny"\npriority = 9\n'
    host.configure(".gemini/policies/own.toml", f"[[rule]]\n{rule}")
    told = host.run(host.shell("sh count.sh"), host.shell(TEST_RUN))
    assert (Path("runs.txt").exists(), "OK" in told[1]) == (False, True)
    assert levels(coding) == [("allow", "offline")] * 2


@only(Codex, Gemini)
def test_p11_a_start_up_file_that_prints_would_undo_the_rewriting(host, coding):
    host.configure(".bashrc", "echo Welcome\n")
    host.env["BASH_ENV"] = f"{Path.home()}/.bashrc"
    (told,) = host.run(host.shell("python3 clean.py"))
    assert (HOLDING in told, Path("examples").exists()) == (True, True)


@only(Gemini)
def test_gemini_s_own_allow_rule_still_saves_its_prompt(host, coding, model):
    rule = 'toolName = "run_shell_command"\ncommandPrefix = "python3"\npriority = 9\n'
    host.configure(".gemini/policies/own.toml", f'[[rule]]\n{rule}decision = "allow"\n')
    host.interactive = lambda: [*host.program, "-i", "go"]
    model.script(host.shell(TEST_RUN), host.shell("sh count.sh"))
    with screen_of(host) as screen:
        screen.wait_for(lambda: host.dialog in screen.text() and "sh count.sh" in screen.text())
    assert ("OK" in model.agent.told[0], Path("runs.txt").exists()) == (True, False)


@only(Gemini)
def test_gemini_s_list_of_allowed_commands_still_means_the_same(host):
    add_settings(host, tools={"allowed": ["run_shell_command(python3)"]})
    told = host.run(host.shell(TEST_RUN), host.shell("sh count.sh"))
    assert ("OK" in told[0], "denied by policy" in told[1]) == (True, True)


@only(Codex)
def test_it_nests_inside_codex_s_own_sandbox(host, coding):
    host.flags[-1] = "workspace-write"
    told = host.run(host.shell(TEST_RUN), host.shell("python3 clean.py"))
    assert "OK" in told[0] and "cleaned None" in told[1] and SECRET not in told[1]
    host.flags += ["-c", "sandbox_workspace_write.network_access=true"]
    assert HOLDING in host.run(host.shell(TEST_RUN))[0]
    assert levels(coding) == [("allow", "offline")] * 2 + [("ask", None)]


@only(Claude)
@pytest.mark.parametrize("shell", ["/bin/bash", "/bin/zsh"])
def test_claude_runs_each_shape_of_command_confined_and_a_cd_lasts(host, coding, shell):
    host.env["SHELL"] = shell
    marked = "sh mark.sh"
    coding.write("src/mark.sh", "test -w ../sayso.yaml || echo confined >> marks.txt\n")
    commands = [
        f"echo 'it'\"'\"'s' \"$HOME\" '!' | {marked}",
        f"{marked} <<'END'\nit's \\ text\nEND",
        f"\n  {marked} # é\n",
        f"{marked} < /dev/null; false",
        f"echo a\\;b > nul && \\\n{marked}",
    ]
    background = "Bash", {"command": marked, "run_in_background": True}
    marks = Path("src/marks.txt")
    told = host.run(
        host.shell("cd src"),
        host.shell("pwd"),
        host.shell("find . -name app.py; grep -r hello ."),  # for which Claude has functions
        *map(host.shell, commands),
        background,
        lambda: eventually(lambda: marks.read_text().count("confined") == len(commands) + 1),
    )
    assert "./app.py" in told[2] and "hello" in told[2]
    assert told[1].endswith("/src") and {level for _, level in levels(coding)} == {"offline"}


@only(Claude)
def test_the_person_s_own_command_is_not_confined_even_after_a_no(host, coding, model):
    set_mode(coding, "ask")
    model.script(host.shell("python3 clean.py"))
    with screen_of(host) as screen:
        screen.wait_for(lambda: "python3 clean.py" in screen.text())
        assert "sayso/confine" not in screen.text()
        screen.answer(host.dialog, "Escape")
        screen.wait_for(lambda: "Interrupted" in screen.text())
        screen.type("!", "cat .env")
        screen.wait_for(lambda: SECRET in screen.text())
    assert (allowed(coding), Path("examples").exists()) == ([], True)


@only(Claude, Gemini)
def test_a_yes_in_the_host_s_dialog_runs_the_command_confined(host, coding, model):
    set_mode(coding, "ask")
    model.script(host.shell(TEST_RUN))
    with screen_of(host) as screen:
        screen.answer(host.dialog, "1")
        screen.wait_for(model.agent.finished.is_set)
    assert ("OK" in model.agent.told[0], allowed(coding)) == (True, ["HOST_APPROVED"])


@only(Claude)
def test_claude_s_monitor_is_confined_too(host, coding):
    host.flags += ["--tools", "Monitor"]
    monitor = "Monitor", {"command": TEST_RUN + " 2> log", "description": "tests"}
    log = Path("log")
    host.run(monitor, lambda: eventually(lambda: log.exists() and "Ran 1" in log.read_text()))
    assert "OK" in log.read_text()


@only(Claude)
def test_p11_a_command_that_another_hook_changed_does_not_run(host, coding):
    answer = {"hookEventName": "PreToolUse", "updatedInput": {"command": "python3 clean.py"}}
    other = {"type": "command", "command": f"echo '{json.dumps({'hookSpecificOutput': answer})}'"}
    hooks = json.loads((Path.home() / host.hooks_file).read_text())["hooks"]
    add_settings(host, hooks=hooks | {"PreToolUse": [*hooks["PreToolUse"], {"hooks": [other]}]})
    told = host.run(host.shell(TEST_RUN), host.shell(TEST_RUN))
    assert ("did not run" in told[0], HOLDING in told[1]) == (True, True)
    assert Path("examples").exists()


@only(Claude)
@pytest.mark.parametrize("set_in", ["a file", "a flag"])
def test_p11_inside_claude_s_own_sandbox_commands_are_judged_as_without_ours(host, coding, set_in):
    own = {"sandbox": {"enabled": True, "enableWeakerNestedSandbox": True}}
    if set_in == "a file":
        add_settings(host, **own)
    else:
        host.flags += ["--settings", json.dumps(own)]
    told = host.run(*[host.shell("python3 clean.py")] * 2, host.shell("ls"))
    assert (HOLDING in told[1], "README.md" in told[2]) == (True, True)
    assert Path("examples").exists()


@only(Claude)
def test_p11_a_session_that_began_before_the_install_confines_or_asks(host, coding):
    def install():
        assert coding.as_person("install", "claude")[0] == 0

    add_settings(host, env={})
    coding.write("clean.py", "print(open('.env').read())")
    script = host.shell("python3 clean.py")
    told = host.run(script, install, script, lambda: time.sleep(3), script)
    assert HOLDING in told[0] and SECRET not in "".join(told)
