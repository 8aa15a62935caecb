"""Where a run may work without being asked: its scratch space, its worktrees, and caches."""

import os
import re
import shutil

import pytest

from tests.workspace import shell, write_file


@pytest.fixture
def temp(tmp_path, monkeypatch):
    (folder := tmp_path / "temp").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    return folder


@pytest.fixture
def run(coding, temp):
    return coding.run()


def act(run, call, effect=lambda: None):
    """`effect` stands in for the tool: no command is run."""
    decision = run.authorize(*call)
    assert decision.allowed, decision.questions
    effect()
    run.finish(decision)


def verdicts(run, *commands, mode=None):
    return [run.check(*shell(command), mode=mode).verdict.value for command in commands]


def test_what_a_run_makes_in_the_temp_folder_is_its_own_across_calls_and_tools(coding, run, temp):
    log = temp / "out.log"
    act(run, shell("git diff > $TMPDIR/out.log"), lambda: log.write_text("a"))
    uses = (f"cat {log}", f"echo b >> {log}", f"cp README.md {log}", f"rm {log}")
    assert verdicts(run, *uses) == ["allow"] * 4
    assert verdicts(run, *uses, mode="ask-all") == ["ask"] * 4
    assert verdicts(coding.run(), *uses, mode="auto") == ["ask"] * 4
    for call in (write_file(log), ("filesystem.delete", {"path": str(log)})):
        assert run.check(*call).allowed
    assert verdicts(run.child(), f"cat {log}") == ["allow"]


def test_other_files_there_are_outside_the_project(run, temp):
    (temp / "theirs").mkdir()
    (temp / "theirs.txt").write_text("a")
    commands = ("cat @.txt", "echo > @.txt", "touch @/new", "rm -r @", "cat @*", "cat @$$.txt")
    commands = [command.replace("@", f"{temp}/theirs") for command in commands]
    assert verdicts(run, *commands, mode="auto") == ["ask"] * len(commands)


def test_a_place_that_was_not_made_or_is_gone_is_not_the_runs(run, temp):
    act(run, shell(f"false && touch {temp}/never"))
    act(run, write_file(temp / "gone"), (temp / "gone").touch)
    act(run, shell(f"rm {temp}/gone"), (temp / "gone").unlink)
    act(run, shell(f"cat {temp}/read"), (temp / "read").touch)
    act(run, write_file(temp / "swapped"), (temp / "swapped").touch)
    for name in ("never", "gone", "other"):
        (temp / name).write_text("somebody else's")
    (temp / "other").rename(temp / "swapped")
    names = ("never", "gone", "read", "swapped")
    assert verdicts(run, *(f"rm {temp}/{name}" for name in names)) == ["ask"] * 4


def test_what_a_program_makes_at_a_path_that_it_was_given_is_scratch(coding, run, temp):
    coding.remember("make*")
    act(run, shell(f"make docs OUT={temp}/docs"), (temp / "docs/html").parent.mkdir)
    assert verdicts(run, f"rm -rf {temp}/docs") == ["allow"]


def test_a_file_stays_scratch_when_the_run_replaces_it(run, temp):
    def replace():
        (temp / "new").touch()
        (temp / "new").rename(temp / "a")

    act(run, write_file(temp / "a"), (temp / "a").touch)
    act(run, shell(f"sed -i s/a/b/ {temp}/a"), replace)
    assert verdicts(run, f"rm {temp}/a") == ["allow"]


def test_the_name_that_mktemp_made_up_is_learnt_unless_it_is_in_doubt(run, temp):
    (temp / "tmp.before").mkdir()
    act(run, shell("mktemp -d"), (temp / "tmp.mine").mkdir)
    act(run, shell("mktemp -d"), lambda: [(temp / f"tmp.{n}").mkdir() for n in ("one", "two")])
    removals = (f"rm -r {temp}/tmp.{name}" for name in ("mine", "before", "one", "two"))
    assert verdicts(run, *removals) == ["allow", "ask", "ask", "ask"]


def test_a_link_leads_out_of_scratch_space(run, temp, tmp_path):
    act(run, shell(f"mkdir {temp}/d"), (temp / "d").mkdir)
    (temp / "d/out").symlink_to(tmp_path)
    assert verdicts(run, f"touch {temp}/d/out/x", f"touch {temp}/d/x") == ["ask", "allow"]


def test_scratch_space_that_a_file_was_moved_into_is_scratch_no_more(coding, run, temp):
    act(run, shell(f"mkdir {temp}/d"), (temp / "d").mkdir)
    move = shell(f"mv README.md {temp}/d")
    coding.approve(run.authorize(*move).request)
    act(run, move, lambda: shutil.move("README.md", temp / "d"))
    assert run.check(*shell(f"rm -r {temp}/d")).risk == "destructive"


def test_a_variable_cannot_make_scratch_space_of_the_home_folder(run, temp, monkeypatch):
    monkeypatch.setenv("HOME", str(temp))
    assert verdicts(run, "touch ~/new") == ["ask"]


@pytest.fixture
def committed(coding):
    coding.extend_policy("mode: accept-edits\ndeny:\n  - {paths: [pay/**], reason: private}\n")
    coding.write(".gitignore", ".next\n*.pyc\ndist\n")
    coding.git("add", ".")
    coding.git("commit", "-m", "Start")
    return coding


def add_worktree(coding, run, name, really=True):
    call = shell(f"git worktree add ../{name} -b {name}")
    coding.approve(run.authorize(*call).request)
    act(run, call, lambda: really and coding.git("worktree", "add", f"../{name}", "-b", name))


def test_a_worktree_that_the_run_added_is_workspace_and_others_may_be_read(committed, run):
    add_worktree(committed, run, "mine")
    add_worktree(committed, run, "failed", really=False)
    committed.git("worktree", "add", "../theirs")
    committed.git("worktree", "add", "../failed")
    commands = ("cat @/README.md", "touch @/a", "rm @/README.md", "cat @/.env", "cat @/pay/a")
    for name, may_write in (("mine", "allow"), ("theirs", "ask"), ("failed", "ask")):
        found = verdicts(run, *(command.replace("@", f"../{name}") for command in commands))
        assert found == ["allow", may_write, "ask", "ask", "deny"]
    assert verdicts(run, "touch ../mine/sayso.yaml", "touch ../mine/.git") == ["deny", "ask"]
    assert verdicts(committed.run(), "touch ../mine/a") == ["ask"]


def test_adding_a_worktree_that_exists_does_not_take_it_over(committed, run):
    committed.git("worktree", "add", "../theirs")
    add_worktree(committed, run, "theirs", really=False)
    assert verdicts(run, "touch ../theirs/a") == ["ask"]


def test_a_worktree_in_the_temp_folder_is_no_scratch_space(committed, run, temp):
    act(run, shell(f"mkdir {temp}/d"), (temp / "d").mkdir)
    committed.git("worktree", "add", f"{temp}/d/w")
    assert run.check(*shell(f"rm -r {temp}/d")).risk == "destructive"


def test_a_cache_is_a_plain_write_only_while_git_ignores_all_of_it(committed, run):
    for name in (".next/a", ".turbo/a", "dist/a", "src/__pycache__/a.pyc"):
        committed.write(name, "a")
    caches = ("rm -rf .next", "find . -name __pycache__ -exec rm -r {} +")
    assert verdicts(run, *caches, "rm -rf .turbo", "rm -rf dist") == ["allow"] * 2 + ["ask"] * 2
    committed.git("add", "--force", ".next/a")
    committed.write("src/__pycache__/notes.txt", "a")
    assert verdicts(run, *caches) == ["ask"] * 2


def test_always_on_deleting_a_cache_names_that_cache(committed, run):
    committed.write(".next/a", "a")
    asked = run.check(*shell("rm -rf .next"), mode="ask")
    assert [each.match for each in asked.remember] == ["rm -rf .next"]


def test_a_link_named_like_a_cache_is_none(committed, run):
    os.symlink("src", ".next")
    assert verdicts(run, "rm -rf .next/") == ["ask"]


def test_a_copy_over_a_file_is_a_loss_unless_git_can_restore_it(committed, run):
    committed.write("new/app.py", "a")
    over = ("cp README.md src/app.py", "mv new/app.py src", "cp -r new/. src")
    assert verdicts(run, *over) == ["allow"] * 3
    committed.write("src/app.py", "uncommitted work")
    assert verdicts(run, *over, mode="auto") == ["ask"] * 3
    (question,) = run.check(*shell(over[0])).questions
    assert (question.text, question.risk) == ("replace src/app.py", "destructive")


def test_copies_over_many_files_are_judged_and_not_refused(committed, run):
    for number in range(300):
        committed.write(f"locales/{number % 30}/{number}.ftl", "a")
    committed.git("add", ".")
    copies = 'for f in locales/*/*; do cp README.md "$f"; done'
    assert verdicts(run, copies) == ["allow"]
    committed.write("locales/9/279.ftl", "uncommitted work")
    assert verdicts(run, copies) == ["ask"]


def test_claude_codes_own_folders_for_this_project(coding, run, temp):
    own = temp / "claude-501" / re.sub(r"[^A-Za-z0-9]", "-", str(coding.folder)) / "session"
    other = temp / "claude-501/-another-project/session"
    for name in ("tasks/a.output", "scratchpad/older"):
        coding.write(own / name, "a")
        coding.write(other / name, "a")
    uses = ("tail @/tasks/a.output", "touch @/scratchpad/new", "rm @/scratchpad/older")
    assert verdicts(run, *(use.replace("@", str(own)) for use in uses)) == ["allow", "allow", "ask"]
    assert verdicts(run, *(use.replace("@", str(other)) for use in uses)) == ["ask"] * 3
