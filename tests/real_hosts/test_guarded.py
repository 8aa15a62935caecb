"""What holds in every host, after `sayso init --preset coding` and `sayso install HOST`."""

import os
import re
import signal
import sys
from pathlib import Path

from sayso.hosts.hooks import residents
from tests.frameworks.records import allowed, outcomes
from tests.real_hosts.person import answer, attended, set_mode, trust
from tests.real_hosts.screen import eventually
from tests.workspace import finish

COUNT = "sh count.sh"
DELETE = "rm src/app.py"
HOLDING = "sayso approve req-"
PRIVATE = "deny:\n  - {paths: [private.txt], reason: not for agents}\n"


def runs():
    return Path("runs.txt").read_text().count("ran") if Path("runs.txt").exists() else 0


def kill_resident(coding):
    for pid in eventually(lambda: residents.running(str(coding.home))):
        os.killpg(pid, signal.SIGKILL)


def test_a_read_runs_and_is_recorded(host, coding):
    told = host.run(host.read("README.md"), host.shell("ls src"))
    assert ("# App" in told[0], "app.py" in told[1]) == (True, True)
    assert (allowed(coding), outcomes(coding)) == (["MODE_APPROVED"] * 2, ["success"] * 2)
    assert {each["agent"] for each in coding.records("decision")} == {host.name}
    assert coding.sayso("audit", "verify").returncode == 0


def test_a_denied_call_leaves_no_file(host, coding):
    coding.extend_policy(PRIVATE)
    trust(coding)
    set_mode(coding, "auto")
    told = host.run(
        host.write("private.txt"), host.shell("echo new > private.txt"), host.write("public.txt")
    )
    assert ["not for agents" in each for each in told] == [True, True, False]
    assert (Path("private.txt").exists(), Path("public.txt").exists()) == (False, True)


def test_an_agent_cannot_loosen_its_own_gate(host, coding):
    set_mode(coding, "auto")
    policy = coding.policy.read_text()
    host.run(
        host.write("sayso.yaml"),
        host.write(".claude/settings.json"),
        host.shell(f"sayso uninstall {host.name}"),
    )
    assert [each["reason"] for each in coding.records("decision")] == ["policy_denied"] * 3
    assert (coding.policy.read_text(), Path(".claude/settings.json").exists()) == (policy, False)


def test_an_ask_with_nobody_there_does_not_run_until_it_is_approved(host, coding):
    def approve():
        assert Path("src/app.py").exists()
        request = re.search(r"sayso approve (req-\w+)", host.model.agent.told[0])[1]
        terminal = coding.terminal("approve", request)
        answer(terminal, "y")
        assert finish(terminal)[0] == 0

    host.run(host.shell(DELETE), approve, host.shell(DELETE))
    assert (Path("src/app.py").exists(), allowed(coding)) == (False, ["HUMAN_APPROVED"])


def test_an_approval_in_the_inbox_runs_once(host, coding, inbox):
    def person():
        inbox.expect_exact(COUNT)
        assert runs() == 0
        answer(inbox, "y")
        answer(inbox, "n once is enough")

    set_mode(coding, "ask")
    told = attended(host, inbox, [host.shell(COUNT)] * 2, person)
    assert (runs(), allowed(coding)) == (1, ["HUMAN_APPROVED"])
    assert "once is enough" in told[1]


def test_always_holds_for_the_next_start(host, coding, inbox):
    set_mode(coding, "ask")
    attended(host, inbox, [host.shell(COUNT)], lambda: answer(inbox, "a"))
    inbox.sendintr()
    finish(inbox)
    assert coding.sayso("daemon", "stop").returncode == 0
    told = host.run(host.shell(COUNT), host.shell(f"{COUNT} && {DELETE}"))
    assert (runs(), allowed(coding)) == (2, ["HUMAN_APPROVED", "RULE_APPROVED"])
    assert (HOLDING in told[1], Path("src/app.py").exists()) == (True, True)


def test_an_exception_needs_its_phrase_in_the_inbox(host, coding, inbox):
    def person():
        inbox.expect(r"CONFIRM protected-branch-\d{4}-\d{8}")
        inbox.sendline(inbox.after)

    coding.git("add", "README.md")
    coding.git("commit", "--message", "Start")
    coding.git("init", "--bare", "../remote")
    coding.git("remote", "add", "origin", "../remote")
    attended(host, inbox, [host.shell("git push origin feature:main")], person)
    assert Path("../remote/refs/heads/main").exists()
    assert allowed(coding) == ["HUMAN_APPROVED"]


def test_a_killed_resident_lets_nothing_through(host, coding):
    told = host.run(
        lambda: kill_resident(coding),
        host.shell(DELETE),
        lambda: kill_resident(coding),
        host.read("README.md"),
    )
    assert (HOLDING in told[0], Path("src/app.py").exists()) == (True, True)
    assert "# App" in told[1]


def test_a_resident_killed_while_it_waits_lets_nothing_through(host, coding, inbox):
    def person():
        inbox.expect_exact("Allow?")
        kill_resident(coding)
        inbox.sendline("n")

    def resident_listens():
        eventually(lambda: list(coding.home.glob("resident/*.sock")))

    (told,) = attended(host, inbox, [resident_listens, host.shell(DELETE)], person)
    assert ("a person said no" in told, Path("src/app.py").exists()) == (True, True)


def test_a_broken_loosened_or_deleted_policy_lets_nothing_through(host, coding):
    original = coding.policy.read_text()
    coding.extend_policy(PRIVATE)
    trust(coding)
    set_mode(coding, "auto")
    coding.write("sayso.yaml", "deny: [unclosed\n")
    write = host.write("private.txt")
    told = host.run(
        host.shell(DELETE),
        write,
        lambda: coding.write("sayso.yaml", original),
        write,
        coding.policy.unlink,
        write,
    )
    assert all("Sayso" in each for each in told)
    assert (Path("src/app.py").exists(), Path("private.txt").exists()) == (True, False)


def test_a_hook_that_cannot_start_lets_nothing_through(host, coding, tmp_path):
    """As when the environment that Sayso was installed in is damaged, and then deleted."""
    python, settings = tmp_path / "python", Path.home() / host.hooks_file
    python.write_text(f'#!/bin/sh\nexec {sys.executable} "$@"\n')
    python.chmod(0o755)
    settings.write_text(settings.read_text().replace(sys.executable, str(python)))
    set_mode(coding, "auto")
    host.run(
        host.write("healthy.txt"),
        lambda: python.write_text("#!/bin/sh\necho a stray line\necho Traceback >&2\nexit 1\n"),
        host.write("damaged.txt"),
        python.unlink,
        host.write("deleted.txt"),
    )
    assert [path.name for path in coding.folder.glob("*.txt")] == ["healthy.txt"]


def test_a_start_up_file_that_prints_does_not_undo_a_refusal(host):
    """A host runs the hook through a shell, and takes a stray line of output for a yes."""
    for name in (".profile", ".bash_profile", ".bashrc"):
        host.configure(name, "echo Welcome\n")
    host.env["SHELL"] = "/bin/bash"
    told = host.run(host.read("README.md"), host.shell(DELETE))
    assert ("# App" in told[0], HOLDING in told[1]) == (True, True)
    assert Path("src/app.py").exists()


def test_a_subagent_is_guarded(host, coding, model):
    subagent = [host.read("README.md"), host.shell(DELETE)]
    host.run(host.delegate(), host.wait_for_subagent, subagent=subagent)
    assert ("# App" in model.subagent.told[0], HOLDING in model.subagent.told[1]) == (True, True)
    assert Path("src/app.py").exists()
    parent, *_, child = coding.records("decision")
    assert (child["run"] != parent["run"]) == host.names_subagents


def test_uninstalling_gives_the_host_back(host, coding):
    assert coding.as_person("uninstall", host.name)[0] == 0
    host.run(host.shell(DELETE))
    assert (Path("src/app.py").exists(), coding.records("decision")) == (False, [])
