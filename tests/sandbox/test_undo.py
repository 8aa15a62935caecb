"""Snapshots, and `sayso undo`."""

import os
import shutil

import pytest

from sayso.base.errors import RefusedError
from sayso.sandbox import snapshots as module
from sayso.sandbox.programs import SandboxError
from sayso.sandbox.snapshots import Snapshots
from sayso.sandbox.undo import Undo
from tests.workspace import finish, shell


def files(folder):
    paths = (p for p in folder.rglob("*") if ".git" not in p.relative_to(folder).parts)
    return {
        str(path.relative_to(folder)): (
            os.readlink(path)
            if path.is_symlink()
            else (path.read_bytes(), os.access(path, os.X_OK))
        )
        for path in paths
        if path.is_symlink() or path.is_file()
    }


@pytest.fixture
def snapshots(project):
    return Snapshots(str(project.home), str(project.folder))


@pytest.fixture
def command(project, snapshots):
    """Stands for a confined command, which the function that it is given plays."""

    def command(id, act):
        snapshots.take(id, "a command", [str(project.folder)])
        act()
        snapshots.note_outcome(id)

    return command


def test_a_person_brings_back_what_a_script_deleted_and_can_reverse_that(project, run):
    project.write("examples/untracked.txt", "never committed\n")
    project.write("src/app.py", "print('uncommitted')\n")
    project.write("clean.pl", "system 'rm -r examples; echo > src/app.py; touch junk'")
    before = files(project.folder)
    run.execute("perl clean.pl")
    run.execute("perl -e 1")
    run.end()
    after = files(project.folder)

    terminal = project.terminal("undo")
    for line in ("perl clean.pl", "restore examples/untracked.txt", "remove  junk", "Go back?"):
        terminal.expect_exact(line)
    assert files(project.folder) == after != before
    terminal.sendline("y")
    terminal.expect(r"`sayso undo (\S+)` reverses")
    back = terminal.match[1]
    assert (finish(terminal)[0], files(project.folder)) == (0, before)

    terminal = project.terminal("undo", back)
    terminal.expect_exact("Go back?")
    terminal.sendline("y")
    assert (finish(terminal)[0], files(project.folder)) == (0, after)


def test_only_a_person_undoes(project):
    assert "needs a person" in project.sayso("undo", input="y\n").stderr
    assert project.run().check(*shell("sayso undo"), sandbox=True).reason == "policy_denied"


def test_files_come_back_byte_for_byte_and_the_repository_is_not_touched(
    project, snapshots, command
):
    folder = project.folder
    project.write(".gitattributes", "* text=auto eol=lf filter=loud\n")
    project.git("config", "filter.loud.clean", "touch filter-ran; cat")
    (folder / "windows.txt").write_bytes(b"a\r\nb\r\n")
    (folder / os.fsdecode(b"-odd \xff\n*")).write_bytes(b"\0\1")
    project.write("run.sh", "").chmod(0o755)
    project.write("ignored/but-tracked", "kept\n")
    project.git("-c", "filter.loud.clean=cat", "add", "-f", "ignored/but-tracked")
    project.write("vendor/lib/work.c", "int x;\n")
    project.git("init", "-q", "vendor/lib")
    (folder / "link").symlink_to("src")
    before, repository = files(folder), files(folder / ".git")

    def wreck():
        for name in before.keys() - {".env", ".gitignore"}:
            (folder / name).unlink()
        project.write("run.sh/inside", "a folder now")
        shutil.rmtree(folder / "src")
        (folder / "src").symlink_to(folder.parent / "home")

    command("dec-1", wreck)
    Undo(snapshots, None).apply()
    assert (files(folder), files(folder / ".git")) == (before, repository)
    assert not list((folder.parent / "home").iterdir())


def test_what_is_not_covered_is_left_as_it_is(project, snapshots, command, monkeypatch):
    monkeypatch.setattr(module, "LARGEST_FILE", 100)
    for name, text in (("ignored/data", "x"), ("large", "x" * 101), ("api/.env.local", "secret")):
        project.write(name, text)
    before = files(project.folder)
    command("dec-1", lambda: project.write(".gitignore", ""))
    Undo(snapshots, None).apply()
    assert files(project.folder) == before
    kept = snapshots.git("/", "ls-tree", "-r", *snapshots.kept()[0].trees.values()).decode()
    assert "src/app.py" in kept
    assert not any(name in kept for name in ("ignored/", "large", ".env"))


def test_the_default_is_the_last_command_that_changed_a_file(project, snapshots, command):
    command("dec-1", lambda: project.write("a", "1"))
    command("dec-2", lambda: project.write("a", "2"))
    command("dec-3", lambda: None)
    project.write("b", "the agent's own edit")
    assert Undo(snapshots, None).snapshot.id == "dec-2"
    assert [(c.action, c.name) for c in Undo(snapshots, "dec-1").changes] == [
        ("remove", "a"),
        ("remove", "b"),
    ]
    with pytest.raises(RefusedError, match="no snapshot for dec-9"):
        Undo(snapshots, "dec-9")


def test_later_edits_are_marked_and_come_first(project, snapshots, command):
    command("dec-1", lambda: project.write("a", "1"))
    project.write("z", "a person's work")
    changes = Undo(snapshots, None).changes
    assert [(each.name, each.edited_since) for each in changes] == [("z", True), ("a", False)]


@pytest.mark.parametrize(
    "name, text",
    [("data/rows", "x" * 101), ("data/rows/.env", "x"), ("data", "x" * 101)],
    ids=["grown", "in a folder of that name", "in place of its folder"],
)
def test_what_no_snapshot_covers_is_never_overwritten(
    project, snapshots, command, monkeypatch, name, text
):
    monkeypatch.setattr(module, "LARGEST_FILE", 100)
    project.write("data/rows", "few")
    command("dec-1", lambda: shutil.rmtree(project.folder / "data"))
    made = project.write(name, text)
    with pytest.raises(RefusedError, match=f"would destroy {made}"):
        Undo(snapshots, "dec-1")
    made.rename(project.folder.parent / "away")
    Undo(snapshots, "dec-1").apply()
    assert (project.folder / "data/rows").read_text() == "few"


def test_the_files_of_a_deleted_repository_come_back(project, snapshots, command):
    project.write("vendor/lib/work.c", "int x;\n")
    project.git("init", "-q", "vendor/lib")
    command("dec-1", lambda: shutil.rmtree(project.folder / "vendor"))
    back = Undo(snapshots, None).apply()
    assert (project.folder / "vendor/lib/work.c").read_text() == "int x;\n"
    Undo(snapshots, back).apply()
    assert not (project.folder / "vendor").exists()


def test_a_private_file_stays_private(project, snapshots, command):
    (notes := project.write("notes", "1")).chmod(0o600)
    command("dec-1", lambda: notes.write_text("2"))
    Undo(snapshots, None).apply()
    assert (notes.read_text(), notes.stat().st_mode & 0o777) == ("1", 0o600)


def test_a_yes_covers_only_the_changes_that_were_shown(project, snapshots, command):
    command("dec-1", lambda: project.write("a", "1"))
    undo = Undo(snapshots, None)
    project.write("b", "made meanwhile")
    with pytest.raises(RefusedError, match="nothing was undone"):
        undo.apply()
    assert (project.folder / "a").exists()


def test_a_folder_that_is_no_repository_is_covered_too(project, snapshots, command):
    shutil.rmtree(project.folder / ".git")
    command("dec-1", (project.folder / "README.md").unlink)
    Undo(snapshots, None).apply()
    assert (project.folder / "README.md").read_text() == "# App\n"


def test_old_snapshots_go_with_their_files(project, snapshots, command, monkeypatch):
    monkeypatch.setattr(module, "MOST_KEPT", 2)
    monkeypatch.setattr(module, "_TIDY_EVERY", 1)
    for number in range(4):
        command(f"dec-{number}", lambda n=number: project.write("a", f"text {n}"))
    assert [each.id for each in snapshots.kept()] == ["dec-2", "dec-3"]
    stored = snapshots.git("/", "cat-file", "--batch-all-objects", "--batch")
    assert b"text 0" not in stored
    Undo(snapshots, "dec-2").apply()
    assert (project.folder / "a").read_text() == "text 1"


def test_too_much_data_is_refused_at_once_with_the_way_out(project, command, monkeypatch):
    monkeypatch.setattr(module, "MOST_NEW_BYTES", 1000)
    project.write("data/rows", "x" * 1000)
    with pytest.raises(SandboxError, match="gitignore"):
        command("dec-1", lambda: None)
    project.write(".gitignore", "data/\n")
    command("dec-2", lambda: None)


def test_p11_a_command_does_not_run_without_its_snapshot(project, run):
    project.write("../state/sandbox/snapshots", "in the way")
    done = run.execute("perl -e 'open F, q(>ran)'")
    assert (done.returncode, (project.folder / "ran").exists()) == (125, False)
