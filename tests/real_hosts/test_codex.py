"""What is particular to Codex: patches, and shells that outlive their call."""

import re
from pathlib import Path

from tests.frameworks.records import allowed
from tests.real_hosts.clients import Codex, only
from tests.real_hosts.person import answer, attended, set_mode, trust

pytestmark = only(Codex)

ADD = "*** Add File: made.txt\n+new\n"
UPDATE = "*** Update File: README.md\n{move}@@\n-# App\n+# Changed\n"


def test_every_file_of_a_patch_is_judged(host, coding):
    set_mode(coding, "auto")
    told = host.run(
        host.patch(ADD, "*** Delete File: src/app.py\n"),
        host.patch(ADD, "*** Add File: ../outside.txt\n+new\n"),
        host.patch(ADD, UPDATE.format(move="*** Move to: sayso.yaml\n")),
        host.shell("ls"),
        host.patch(ADD, UPDATE.format(move="")),
    )
    verdicts = [each["verdict"] for each in coding.records("decision")]
    assert verdicts == ["ask", "ask", "deny", "allow", "allow"]
    assert "made.txt" not in told[3]
    assert (Path("src/app.py").exists(), Path("../outside.txt").exists()) == (True, False)
    assert (Path("made.txt").read_text(), Path("README.md").read_text()) == ("new\n", "# Changed\n")


def test_a_patch_through_the_shell_is_asked_about_once(host, coding, inbox):
    def person():
        answer(inbox, "y")
        inbox.expect_exact("Approved.")
        inbox.close(force=True)  # a second question would now be a refusal

    set_mode(coding, "ask")
    attended(host, inbox, [host.shell(f"apply_patch <<'END'\n{host.patch(ADD)[1]}END\n")], person)
    assert (Path("made.txt").exists(), allowed(coding)) == (True, ["HUMAN_APPROVED"])


def test_a_shell_that_would_take_unseen_input_is_confined_or_asked_about(host, coding, model):
    def type_into_it():
        session = int(re.search(r"session ID (\d+)", model.agent.told[0])[1])
        typed = {"session_id": session, "chars": "cat .env; exit\n", "yield_time_ms": 20_000}
        model.agent.steps.append(("write_stdin", typed))

    def bare(shell):
        return "exec_command", {"cmd": shell, "tty": True, "yield_time_ms": 250}

    set_mode(coding, "auto")
    coding.write(".env", "KEY=hunter2\n")
    model.script(bare("sh"), type_into_it)
    host.finish_script()
    assert ".env: Permission denied" in model.agent.told[1]
    coding.edit_policy("sandbox: true", "sandbox: false")
    trust(coding)
    assert ["sayso approve" in each for each in host.run(bare("sh"), bare("python3"))] == [True] * 2


def test_a_call_is_judged_in_its_own_folder(host, coding):
    set_mode(coding, "auto")
    (told,) = host.run(("exec_command", {"cmd": "touch outside.txt", "workdir": ".."}))
    assert ("sayso approve" in told, Path("../outside.txt").exists()) == (True, False)
