"""`cleanup: own-files`: deleting what the run itself made is a plain write."""

import pytest

MAKE = "cat <<'EOF' > try.py\nprint(1)\nEOF"


@pytest.fixture
def run(coding):
    coding.extend_policy("mode: auto\ncleanup: own-files\n")
    return coding.run()


def act(coding, run, command, text="print(1)\n"):
    """Stands in for the tool: the command is never run."""
    decision = run.authorize("shell.execute", {"command": command})
    assert decision.allowed
    coding.write("try.py", text)
    run.finish(decision)


def risk(run, command="rm try.py"):
    return run.check("shell.execute", {"command": command}).risk


def test_its_own_file_even_after_its_own_edits(coding, run):
    act(coding, run, MAKE)
    assert risk(run) == "write"
    act(coding, run, "sed -i s/1/2/ try.py", "print(2)\n")
    assert risk(run) == "write"
    assert risk(run, "rm try.py README.md") == "destructive"
    assert risk(coding.run()) == "destructive"


def test_a_write_whose_content_is_known_needs_no_result(coding, run):
    run.authorize("filesystem.write", {"path": "try.py", "content": "print(1)\n"})
    coding.write("try.py", "print(1)\n")
    assert risk(run) == "write"


def test_only_where_the_policy_says_so(coding, run):
    act(coding, run, MAKE)
    coding.edit_policy("cleanup: own-files\n", "")
    assert risk(run) == "destructive"


def test_not_a_file_that_was_there_before(coding, run):
    coding.write("try.py", "precious")
    act(coding, run, MAKE)
    assert risk(run) == "destructive"


def test_not_once_somebody_else_has_changed_it(coding, run):
    act(coding, run, MAKE)
    coding.write("try.py", "precious")
    assert risk(run) == "destructive"
    act(coding, run, "echo more >> try.py", "precious\nmore\n")
    assert risk(run) == "destructive"


def test_not_once_git_tracks_it(coding, run):
    act(coding, run, MAKE)
    coding.git("add", "try.py")
    assert risk(run) == "destructive"


def test_moving_a_file_does_not_make_it_the_runs_own(coding, run):
    act(coding, run, MAKE)
    assert risk(run, "mv README.md try.py && rm try.py") == "destructive"
    (coding.folder / "try.py").unlink()
    act(coding, run, "mv README.md try.py", "# App\n")
    assert risk(run) == "destructive"


def test_a_file_tool_may_delete_it_too(coding, run):
    act(coding, run, MAKE)
    assert run.check("filesystem.delete", {"path": "try.py"}).risk == "write"
